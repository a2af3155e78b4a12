// A plane is one channel of one image, which is what a statistic describes.
#pragma once

#include <vector>

#include "ops/image/image.hpp"

namespace pixweld::ops {

/// The axes of the image's height and width.
std::vector<std::size_t> pixel_axes(const Image& image);
/// The sizes of its other axes, and a pixel's coordinates along them. Both end with `last`.
ir::Extents plane_shape(const Image& image, const ir::Extents& last = {});
ir::Indices plane_of(const Image& image, const Pixel& pixel, const ir::Indices& last = {});

/// Counts the integers below `shape`'s last size in each channel of `values`, which lie as
/// [batch, pixels, channels], into int32 that lie as [batch, channels, bins].
Tensor count_values(const Tensor& values, const ir::Expr& pixels, std::int64_t channels,
                    const ir::Extents& shape);

}  // namespace pixweld::ops
