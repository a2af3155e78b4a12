// Memory on its way from and to Python's arrays.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <span>
#include <string_view>

#include "binding.hpp"
#include "pixweld/host_array.hpp"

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

/// An array's bytes, for the package to give their shape and type.
template <typename Byte>
using Bytes = nb::ndarray<nb::numpy, Byte>;

template <typename Byte>
Bytes<Byte> bytes_of(std::shared_ptr<const void> owner, Byte* data, const Shape& shape,
                     DType dtype) {
  using Owner = std::shared_ptr<const void>;
  std::size_t size = dtype_size(dtype);
  for (const std::int64_t extent : shape) size *= static_cast<std::size_t>(extent);
  const nb::capsule capsule(new Owner(std::move(owner)),
                            [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return {data, {size}, capsule};
}

inline Bytes<std::uint8_t> bytes_of(const HostArray& array) {
  return bytes_of(array.data, static_cast<std::uint8_t*>(array.data.get()), array.shape,
                  array.dtype);
}

}  // namespace pixweld::python
