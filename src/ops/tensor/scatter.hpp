// Writing at positions that are data, for lowerings.
#pragma once

#include "kernels/scatter.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::ops {

/// `base`, seen as rows of `width` elements, with the rows of `updates` merged in. `places` has the
/// int32 row for each of them, or a negative number to skip it. Only the order of each tensor's
/// elements counts, not its shape.
Tensor scatter_rows(const Tensor& base, const Tensor& places, const Tensor& updates,
                    std::int64_t width, kernels::Merge merge);

}  // namespace pixweld::ops
