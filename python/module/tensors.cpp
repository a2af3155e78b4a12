// Tensors, and their way to and from Python's buffers.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>

#include "binding.hpp"
#include "buffer.hpp"
#include "pixweld/host_array.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::python {
namespace {

/// The last user of a borrowed array may be any thread, and may hold a lock that the thread with
/// the GIL is waiting for. So it leaves the release to the interpreter.
void release_borrowed(Buffer* buffer) {
  if (Py_IsInitialized() == 0) return;
  const auto release = [](void* pointer) {
    delete static_cast<Buffer*>(pointer);
    return 0;
  };
  if (PyGILState_Check() == 0 && Py_AddPendingCall(release, buffer) == 0) return;
  const nb::gil_scoped_acquire locked;
  release(buffer);
}

Tensor copy_buffer(nb::handle array, std::string_view dtype) {
  const Buffer buffer(array, PyBUF_STRIDES);
  const WithoutGil unlocked;
  return asarray(buffer.view(dtype));
}

Tensor borrow_buffer(nb::handle array, std::string_view dtype) {
  const std::shared_ptr<Buffer> buffer(new Buffer(array, PyBUF_ND), release_borrowed);
  return borrow(buffer->view(dtype), buffer);
}

void read_into(const Tensor& tensor, nb::handle array) {
  const Buffer buffer(array, PyBUF_ND | PyBUF_WRITABLE);
  const WithoutGil unlocked;
  tensor.read(buffer.bytes());
}

Bytes<std::uint8_t> empty_bytes(const Shape& shape, std::string_view dtype,
                                const std::string& device) {
  return bytes_of(without_gil([&] { return empty(shape, parse_dtype(dtype), device); }));
}

Bytes<const std::uint8_t> view_bytes(const Tensor& tensor) {
  const auto data = without_gil([&] { return host_bytes(tensor); });
  return bytes_of(data, reinterpret_cast<const std::uint8_t*>(data.get()), tensor.shape(),
                  tensor.dtype());
}

std::optional<Bytes<std::uint8_t>> take_bytes(Tensor& tensor) {
  const std::optional<HostArray> array = without_gil([&] { return detail::take_memory(tensor); });
  if (!array) return std::nullopt;
  return bytes_of(*array);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<bool>(), nb::arg("number").noconvert())
      .def(nb::init<std::int64_t>(), nb::arg("number").noconvert())
      .def(nb::init<double>(), nb::arg("number").noconvert())
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("dtype", [](const Tensor& tensor) { return dtype_name(tensor.dtype()); })
      .def("eval", &Tensor::eval, ReleaseGil())
      .def("wait", &Tensor::wait, ReleaseGil())
      .def("read_into", &read_into)
      .def("view_bytes", &view_bytes)
      .def("take_bytes", &take_bytes);
  module.def("copy_buffer", &copy_buffer);
  module.def("borrow_buffer", &borrow_buffer);
  module.def("empty_bytes", &empty_bytes);
}

}  // namespace pixweld::python
