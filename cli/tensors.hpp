// Small things that several commands do with tensors.
#pragma once

#include <cstddef>
#include <vector>

#include "pixweld/tensor.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::cli {

inline void wait_for(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) tensor.wait();
}

inline std::size_t bytes_in(const Tensor& tensor) {
  return static_cast<std::size_t>(tensor.size()) * dtype_size(tensor.dtype());
}

inline bool has_alpha(const Tensor& image) {
  return image.rank() > 2 && image.shape().back() % 2 == 0;
}

/// Computes the tensor on the host, which spares compiling a kernel.
inline Tensor on_host(Tensor tensor) {
  eval({tensor}, {.device = "host"});
  return tensor;
}

/// `dtype` is that of T.
template <typename T>
std::vector<T> values_as(const Tensor& tensor, DType dtype) {
  return on_host(cast(tensor, dtype)).values<T>();
}

}  // namespace pixweld::cli
