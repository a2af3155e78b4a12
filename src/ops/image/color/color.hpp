// The colour operators, and what they share.
#pragma once

#include <array>
#include <vector>

#include "graph/operator.hpp"
#include "ops/image/image.hpp"

namespace pixweld::ops {

std::vector<const graph::Operator*> channel_operators();
std::vector<const graph::Operator*> color_space_operators();
std::vector<const graph::Operator*> yuv_input_operators();
std::vector<const graph::Operator*> yuv_output_operators();
std::vector<const graph::Operator*> yuv_planar_operators();
std::vector<const graph::Operator*> bayer_operators();

/// One pixel's first three channels.
using Color = std::array<ir::Expr, 3>;

/// The type that arithmetic on the image's values is done in: int32 or float32.
inline DType working_type(const Image& image) {
  return is_float(image.dtype()) ? DType::kFloat32 : DType::kInt32;
}

/// In the working type.
inline Color color_at(const Image& image, const Pixel& pixel) {
  const auto at = [&](int channel) {
    return image.at_as(working_type(image), pixel.in_channel(channel));
  };
  return {at(0), at(1), at(2)};
}

/// What `gray` gives there, in the image's type.
ir::Expr gray_at(const Image& image, const Pixel& pixel);

inline ir::Expr channel_of(const Color& color, const ir::Expr& channel) {
  return ir::select(channel < 1, color[0], ir::select(channel < 2, color[1], color[2]));
}

/// Refuses an image with fewer than `least` or more than `most` channels.
void require_channels(const Image& image, std::int64_t least, std::int64_t most);

}  // namespace pixweld::ops
