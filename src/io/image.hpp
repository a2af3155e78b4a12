// Image files in memory.
#pragma once

#include <string>

#include "io/array.hpp"

namespace pixweld::io {

/// Four channels of this many still fit a tensor.
inline constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;

/// A JPEG, PNG, OpenEXR or Radiance file as [H, W] or [H, W, C], upright.
Array decode_image(Bytes bytes);
/// In the format that `extension`, such as ".png", names. `quality` is for JPEG.
std::string encode_image(const Array& image, const std::string& extension, int quality);

}  // namespace pixweld::io
