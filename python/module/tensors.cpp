// Tensors, and their way to and from Python's buffers.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>

#include "binding.hpp"
#include "pixweld/host_array.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::python {
namespace {

/// An object's memory, which stays where it is for as long as this lives.
class Buffer {
 public:
  Buffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, flags) != 0) throw nb::python_error();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&buffer_); }

  /// Strides are left out where the buffer was asked to be packed.
  [[nodiscard]] ArrayView view(std::string_view dtype) const {
    ArrayView result{.data = buffer_.buf, .dtype = parse_dtype(dtype)};
    result.shape.assign(buffer_.shape, buffer_.shape + buffer_.ndim);
    if (buffer_.strides != nullptr) {
      result.strides.assign(buffer_.strides, buffer_.strides + buffer_.ndim);
    }
    return result;
  }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
  }

 private:
  Py_buffer buffer_{};
};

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

/// The array's bytes, for the package to give their shape and type.
nb::ndarray<nb::numpy, std::uint8_t> empty_bytes(const Shape& shape, std::string_view dtype,
                                                 const std::string& device) {
  auto array = std::make_unique<HostArray>();
  {
    const WithoutGil unlocked;
    *array = empty(shape, parse_dtype(dtype), device);
  }
  std::size_t size = dtype_size(array->dtype);
  for (const std::int64_t extent : shape) size *= static_cast<std::size_t>(extent);
  void* const data = array->data.get();
  const nb::capsule owner(array.release(),
                          [](void* held) noexcept { delete static_cast<HostArray*>(held); });
  return {data, {size}, owner};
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
      .def("read_into", &read_into);
  module.def("copy_buffer", &copy_buffer);
  module.def("borrow_buffer", &borrow_buffer);
  module.def("empty_bytes", &empty_bytes);
}

}  // namespace pixweld::python
