// Network layers that have no public operator. They need a lowering in progress, and take tensors
// as [batch, channels, spatial axes...].
#pragma once

#include <cstdint>
#include <vector>

#include "ops/tensor/axes.hpp"

namespace pixweld::ops {

/// A sliding window along one spatial axis.
struct WindowAxis {
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
  /// The number of positions. The last may reach beyond the padding.
  std::int64_t outputs = 1;

  /// The distance from the first tap to just after the last.
  [[nodiscard]] std::int64_t span() const { return (taps - 1) * dilation + 1; }
};

using Window = std::vector<WindowAxis>;

/// kDirect rules out transforms such as Winograd's, so that sums of small integers are exact.
enum class Sums : std::uint8_t { kAny, kDirect };

/// Cross-correlation, with zeros outside `x`. `weights` is [filters, channels / groups, taps...].
Tensor convolve(const Tensor& x, const Tensor& weights, const Window& window, std::int64_t groups,
                Sums sums = Sums::kAny);

/// The transpose of that: each input adds its taps to the results, whose number is the window's
/// `outputs`. `weights` is [channels, filters / groups, taps...].
Tensor convolve_transposed(const Tensor& x, const Tensor& weights, const Window& window,
                           std::int64_t groups);

Tensor max_pool(const Tensor& x, const Window& window);
/// Where each of max_pool()'s results first occurs: its int32 position within its channel.
Tensor locate_maxima(const Tensor& x, const Window& window, const Tensor& maxima);
Tensor sum_pool(const Tensor& x, const Window& window);
/// With `count_padding`, the padding's zeros count among the values.
Tensor average_pool(const Tensor& x, const Window& window, bool count_padding);

/// A vector with a value for each channel of `x`, shaped to broadcast against it. `name` is for
/// the error when it has another shape.
Tensor along_channels(const Tensor& values, const Tensor& x, const char* name);

struct BatchNorm {
  Tensor scale;
  Tensor bias;
  Tensor mean;
  Tensor variance;
  double epsilon = 0;
};

Tensor batch_norm(const Tensor& x, const BatchNorm& norm);

enum class Centre : std::uint8_t { kMean, kZero };

/// The statistics keep the reduced axes, with a size of one.
struct Standardized {
  Tensor values;
  Tensor mean;
  Tensor inverse_deviation;
};

/// `x` less the centre, over the root of its mean square plus `epsilon`, both taken along `axes`.
Standardized standardize(const Tensor& x, const Axes& axes, double epsilon, Centre centre);

/// Softmax, and its logarithm, over several axes together.
Tensor softmax_over(const Tensor& x, const Axes& axes);
Tensor log_softmax_over(const Tensor& x, const Axes& axes);

}  // namespace pixweld::ops
