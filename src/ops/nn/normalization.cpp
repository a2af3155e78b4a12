#include "ops/nn/layers.hpp"
#include "ops/tensor/reductions.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {

// The variance comes from the centred values: the mean of the squares less the square of the mean
// would lose its digits where the mean is large.
Standardized standardize(const Tensor& x, const Axes& axes, double epsilon, Centre centre) {
  const Reduction over{.axes = axes, .keepdims = true};
  const Tensor mean = average(x, over);
  const Tensor centred = centre == Centre::kMean ? x - mean : x;
  const Tensor scale = 1 / sqrt(average(centred * centred, over) + epsilon);
  return {.values = centred * scale, .mean = mean, .inverse_deviation = scale};
}

}  // namespace pixweld::ops
