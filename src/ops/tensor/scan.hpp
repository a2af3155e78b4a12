// Running sums and products, for lowerings.
#pragma once

#include "ops/tensor/axes.hpp"

namespace pixweld::ops {

struct Scan {
  /// kAdd or kMul.
  ir::Op combine = ir::Op::kAdd;
  std::size_t axis = 0;
  /// Whether each result leaves out the element at its own position.
  bool exclusive = false;
};

Tensor accumulate(const Tensor& x, const Scan& scan);

}  // namespace pixweld::ops
