// Exact products of 8-bit integers, on the float32 templates. They need a lowering in progress.
#pragma once

#include "ops/nn/layers.hpp"

namespace pixweld::ops {

/// int8 or uint8 values, and the zero points to subtract, which broadcast against them.
struct OffsetIntegers {
  Tensor values;
  Tensor zero;
};

/// As convolve() and matmul(), giving int32.
Tensor convolve_integers(const OffsetIntegers& x, const OffsetIntegers& weights,
                         const Window& window, std::int64_t groups);
Tensor multiply_integers(const OffsetIntegers& a, const OffsetIntegers& b);

}  // namespace pixweld::ops
