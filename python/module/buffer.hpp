// Python's buffer protocol.
#pragma once

#include <span>
#include <string_view>

#include "binding.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::python {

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

}  // namespace pixweld::python
