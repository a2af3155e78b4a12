// The attributes that describe a sliding window.
#pragma once

#include "onnx/importer.hpp"
#include "ops/nn/layers.hpp"

namespace pixweld::onnx {

/// The taps of a convolution's weights, which must agree with the attribute `kernel_shape`.
Integers read_taps(NodeView& node, const Tensor& weights);
/// The window that slides over spatial axes of these sizes.
ops::Window read_window(NodeView& node, const Shape& sizes, const Integers& taps,
                        bool ceil_mode = false);
/// The window that each position along axes of these sizes spreads over.
ops::Window read_transposed_window(NodeView& node, const Shape& sizes, const Integers& taps);
/// `leading`, and then the window's numbers of outputs.
Shape with_outputs(Shape leading, const ops::Window& window);

}  // namespace pixweld::onnx
