// Linear quantisation: a real value is (integer - zero point) * scale.
#pragma once

#include "onnx/importers/common.hpp"

namespace pixweld::onnx {

/// Both broadcast against the tensor that they describe.
struct Quantization {
  Tensor scale;
  Tensor zero;
};

/// Rounds half to even, and saturates to the zero point's type.
Tensor round_to_steps(const Tensor& steps, const Tensor& zero);
Tensor quantize(const Tensor& x, const Quantization& how);
/// To uint8, over the range that holds all of `x` and zero.
Quantization fit_quantization(const Tensor& x);

/// An optional zero point, which must be of this type.
Tensor zero_point(NodeView& node, std::size_t position, DType dtype);
/// The scale at `position` and the zero point after it, of one value each.
Quantization whole_quantization(NodeView& node, std::size_t position, DType dtype);
/// The same for a result, whose type is its zero point's, or else `fallback`.
Quantization result_quantization(NodeView& node, std::size_t position, DType fallback);

}  // namespace pixweld::onnx
