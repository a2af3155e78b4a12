// The definitions behind `resize`. Each gives the value of a result's pixel, from tables that the
// host computes, or with no tables where fixed sizes are in a whole ratio.
#pragma once

#include "ops/image/image.hpp"
#include "pixweld/image_ops.hpp"

namespace pixweld::ops {

/// The largest size in the proportions of `source`, rounded half to even, that fits in `most`.
Size fitting_size(const Size& source, const Size& most);
/// The smallest size in the proportions of `source`, rounded down, that covers `least`.
Size covering_size(const Size& source, const Size& least);

/// OpenCV's INTER_NEAREST, or its INTER_NEAREST_EXACT.
PixelFunction resize_nearest(const Image& image, const Size& size, Interpolation method);
/// OpenCV's INTER_LINEAR, or what its INTER_AREA does when either side grows.
PixelFunction resize_linear(const Image& image, const Size& size, Interpolation method);
/// OpenCV's INTER_AREA.
PixelFunction resize_area(const Image& image, const Size& size);
/// OpenCV's INTER_CUBIC.
PixelFunction resize_cubic(const Image& image, const Size& size);
/// Pillow's BILINEAR or BICUBIC: a filter that widens with the reduction.
PixelFunction resize_antialiased(const Image& image, const Size& size, Interpolation method);

}  // namespace pixweld::ops
