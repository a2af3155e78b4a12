// Users' own kernels, and the shared memory that they can take.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "buffer.hpp"
#include "pixweld/kernel.hpp"
#include "pixweld/shared_memory.hpp"

namespace pixweld::python {
namespace {

Bytes<std::uint8_t> shared_bytes(const SharedMemory& memory, const Shape& shape,
                                 std::string_view dtype) {
  return bytes_of(without_gil([&] { return memory.empty(shape, parse_dtype(dtype)); }));
}

Tensor borrow_shared(const SharedMemory& memory, nb::handle array, std::string_view dtype) {
  const Buffer buffer(array, PyBUF_ND);
  const WithoutGil unlocked;
  return memory.borrow(buffer.view(dtype));
}

void bind_shared_memory(nb::module_& module) {
  nb::enum_<Sharing>(module, "Sharing")
      .value("coarse", Sharing::kCoarse)
      .value("fine", Sharing::kFine)
      .value("atomic", Sharing::kAtomic);
  nb::class_<SharedMemory>(module, "SharedMemory")
      .def(
          "__init__",
          [](SharedMemory* self, const std::string& device, std::optional<Sharing> sharing) {
            new (self) SharedMemory({.device = device, .sharing = sharing});
          },
          nb::arg("device"), nb::arg("sharing").none(), ReleaseGil())
      .def_prop_ro("sharing", &SharedMemory::sharing)
      .def("empty_bytes", &shared_bytes)
      .def("borrow", &borrow_shared)
      .def("pointer",
           [](const SharedMemory& memory, std::uintptr_t address) {
             return memory.pointer(reinterpret_cast<const void*>(address));
           })
      .def("wait", &SharedMemory::wait, ReleaseGil());
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_shared_memory(module);
  nb::class_<Output>(module, "Output")
      .def("__init__", [](Output* self, const Shape& shape, std::string_view dtype) {
        new (self) Output{shape, parse_dtype(dtype)};
      });
  nb::class_<Kernel>(module, "Kernel")
      .def("__init__",
           [](Kernel* self, const std::string& source, const std::string& name,
              const std::string& build_options) {
             new (self) Kernel(source, {.name = name, .build_options = build_options});
           })
      .def_prop_ro("name", &Kernel::name)
      .def(
          "call",
          [](const Kernel& kernel, const std::vector<KernelArgument>& arguments, const Shape& items,
             const Shape& group) { return kernel(arguments, {.items = items, .group = group}); },
          ReleaseGil());
}

}  // namespace pixweld::python
