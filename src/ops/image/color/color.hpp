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

/// In the arithmetic type.
inline Color color_at(const Image& image, const Pixel& pixel) {
  const auto at = [&](int channel) {
    return image.at_as(arithmetic_type(image.dtype()), pixel.in_channel(channel));
  };
  return {at(0), at(1), at(2)};
}

/// What `gray` gives there, in the image's type.
ir::Expr gray_at(const Image& image, const Pixel& pixel);

inline ir::Expr channel_of(const Color& color, const ir::Expr& channel) {
  return ir::select(channel < 1, color[0], ir::select(channel < 2, color[1], color[2]));
}

}  // namespace pixweld::ops
