// The formats that hold linear light.
#pragma once

#include "io/codec.hpp"

namespace pixweld::io {

/// The display window as float16, if all its channels are, and otherwise as float32.
Array decode_exr(Bytes bytes);
std::string encode_exr(const Array& image, const Layout& layout);
/// RGB as float32.
Array decode_radiance(Bytes bytes);

}  // namespace pixweld::io
