#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "pixweld/tensor.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

/// A packed, row-major array in host memory. Copies share the memory.
struct HostArray {
  std::shared_ptr<void> data;
  Shape shape;
  DType dtype = DType::kUint8;

  /// A tensor that reads the array in place, and keeps it alive. The array must stay unchanged
  /// until the results that depend on it are read or waited for.
  [[nodiscard]] Tensor borrow() const {
    return pixweld::borrow({.data = data.get(), .shape = shape, .dtype = dtype}, data);
  }
};

/// Uninitialised memory that a device reaches with no staging: pinned for a discrete device, and
/// read in place by the others. An empty `device` is the default one. Other devices can use the
/// array as they do any memory.
HostArray empty(const Shape& shape, DType dtype, const std::string& device = "");

/// Waits for the tensor, and gives its values in row-major order, for as long as the pointer lives.
/// Nothing is copied if they are in host memory, or on a device that shares it.
std::shared_ptr<const std::byte> host_bytes(const Tensor& tensor);

namespace detail {
/// A large tensor's own memory, to change at will, if its device shares the host's and nothing else
/// refers to its values. The handle then has no value. Otherwise nothing, and the handle stays.
std::optional<HostArray> take_memory(Tensor& tensor);
}  // namespace detail

}  // namespace pixweld
#pragma GCC visibility pop
