// The problem of a convolution whose result, after a function of each element and its channel, is
// the input of a depthwise one.
#pragma once

#include "kernels/convolution.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::kernels {

inline constexpr const char* kConvolutionDepthwise = "convolution_depthwise";

/// Whether one launch is likely to be faster than two.
bool gains_from_fusing(const Convolution& first, const Convolution& depthwise,
                       const ir::Target& target);

/// Makes Kernel node `depthwise` do the work of `first` too. That one has no padding, and its value
/// depends on the result and its channel alone.
void absorb_first(ir::Graph& graph, int first, int depthwise);

}  // namespace pixweld::kernels
