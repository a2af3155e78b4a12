// Short forms of transpose and slice, for lowerings. A negative axis counts from the end.
#pragma once

#include <cstdint>

#include "pixweld/tensor.hpp"

namespace pixweld::ops {

Tensor swap_axes(const Tensor& x, std::int64_t first, std::int64_t second);
/// The elements from `start` to before `stop` along one axis.
Tensor part(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t stop);
Tensor reversed(const Tensor& x, std::int64_t axis);

}  // namespace pixweld::ops
