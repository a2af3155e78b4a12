// Pooling over regions whose sizes are data, which a Map's loops cannot follow.
#pragma once

#include <cstdint>

namespace pixweld::kernels {

/// A raw Kernel that combines a grid of bilinear samples for each bin of each region. A sample more
/// than one step outside the input is 0, and so is a bin with no samples.
///
///   attributes  pooling, rows, columns
///   sizes       regions, channels, height, width
///   input       [batch, channels, height, width] of float32 or float64
///   images      [regions] of int32, each within the batch
///   spans       [regions, rows + columns, 3] of input's type: for each row and then each column
///               of bins, the first sample's position, the step and the number of samples
///   result      [regions, channels, rows, columns]
inline constexpr const char* kPoolRegions = "pool_regions";

/// kGreatestCorner takes the maximum of the four weighted neighbours in place of their sum, as
/// ONNX's RoiAlign does. kGreatest is for samples at whole positions inside the input.
enum class RegionPooling : std::uint8_t { kSum, kGreatestCorner, kGreatest };

}  // namespace pixweld::kernels
