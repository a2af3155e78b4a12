// The convolution problem, which also serves matrix products.
#pragma once

#include "ir/graph.hpp"

namespace pixweld::kernels {

inline constexpr const char* kConvolution = "convolution";
/// An attribute that is there only where the products must be summed as they are.
inline constexpr const char* kDirectSums = "direct_sums";

/// A grouped 2-D cross-correlation in float32, with zeros outside the input.
///
///   "input"    [batch, height, width, channels]
///   "weights"  [filters, kernel_height, kernel_width, channels / groups]
///   result     [batch, out_height, out_width, filters]
///
/// The host's twin gets the input with neighbouring channels adjacent, and packed weights as
/// [groups, kernel_height, kernel_width, channels / groups, filters / groups]; for a depthwise
/// problem, as [kernel_height, kernel_width, channels].
struct Convolution {
  std::int64_t batch = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  std::int64_t groups = 1;
  std::int64_t kernel_height = 1;
  std::int64_t kernel_width = 1;
  std::int64_t stride_y = 1;
  std::int64_t stride_x = 1;
  std::int64_t dilation_y = 1;
  std::int64_t dilation_x = 1;
  /// The padding below and to the right follows from the output's size.
  std::int64_t pad_top = 0;
  std::int64_t pad_left = 0;
  std::int64_t out_height = 1;
  std::int64_t out_width = 1;

  static Convolution from(const ir::Attributes& attributes);
  [[nodiscard]] ir::Attributes attributes() const;
  /// The Kernel to give to graph::kernel(), with the input and the weights.
  [[nodiscard]] ir::Kernel kernel() const;

  /// Whether each filter reads the one channel with its own index.
  [[nodiscard]] bool depthwise() const {
    return groups > 1 && groups == channels && groups == filters;
  }
  [[nodiscard]] std::int64_t group_channels() const { return channels / groups; }
  [[nodiscard]] std::int64_t group_filters() const { return filters / groups; }
  [[nodiscard]] std::int64_t pixels() const { return batch * out_height * out_width; }
  /// The products in one result.
  [[nodiscard]] std::int64_t depth() const {
    return kernel_height * kernel_width * group_channels();
  }
  [[nodiscard]] double products() const {
    return static_cast<double>(pixels() * filters) * static_cast<double>(depth());
  }
  /// The input rows and columns that the windows span, padding included.
  [[nodiscard]] std::int64_t span_y() const {
    return (out_height - 1) * stride_y + (kernel_height - 1) * dilation_y + 1;
  }
  [[nodiscard]] std::int64_t span_x() const {
    return (out_width - 1) * stride_x + (kernel_width - 1) * dilation_x + 1;
  }
  /// Whether any window reaches outside the input.
  [[nodiscard]] bool padded() const {
    return pad_top > 0 || pad_left > 0 || span_y() > height || span_x() > width;
  }
};

}  // namespace pixweld::kernels
