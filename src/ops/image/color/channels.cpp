// Conversions among grey, RGB, BGR and RGBA.
#include "ops/image/color/color.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

std::vector<Tensor> lower_gray(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  require_channels(image, 1, 4);
  return {image.map_channels(1, [&](const Pixel& pixel) { return gray_at(image, pixel); })};
}

std::vector<Tensor> lower_swap_rb(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  require_channels(image, 3, 4);
  return {image.map([&](const Pixel& pixel) {
    // 0 1 2 3 becomes 2 1 0 3.
    const ir::Expr opposite = 2 - pixel.channel;
    return image.at(pixel.in_channel(image.channels() == 3 ? opposite : opposite % 4));
  })};
}

ir::Expr alpha(const Image& image, const Pixel& pixel) {
  if (image.channels() % 2 == 0) return image.at(pixel.in_channel(image.channels() - 1));
  const DType dtype = image.dtype();
  return is_float(dtype) ? ir::real(dtype, 1) : ir::constant(ir::highest(dtype));
}

/// RGB, or with four channels RGBA.
std::vector<Tensor> with_channels(const graph::Arguments& arguments, std::int64_t channels) {
  const Image image(arguments.tensor("image"));
  require_channels(image, 1, 4);
  if (image.channels() == channels) return {image.tensor()};
  return {image.map_channels(channels, [&](const Pixel& pixel) {
    const ir::Expr source = image.channels() < 3 ? ir::Expr(0) : ir::min(pixel.channel, 2);
    return ir::select(pixel.channel < 3, image.at(pixel.in_channel(source)), alpha(image, pixel));
  })};
}

const graph::Operator& gray_operator() {
  static const graph::Operator op{
      {.name = "gray",
       .help = "The luma of an RGB or RGBA image, with the weights of BT.601; a grey image keeps "
               "its values, and alpha is dropped. [H, W, C] gives [H, W], and a batch gives "
               "[N, H, W, 1].",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_RGB2GRAY",
       .agreement = "exact for uint8 and uint16"},
      lower_gray};
  return op;
}

const graph::Operator& swap_rb_operator() {
  static const graph::Operator op{
      {.name = "swap_rb",
       .help = "Exchanges red and blue, which turns RGB into BGR and back. Alpha stays last.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_RGB2BGR",
       .agreement = "exact"},
      lower_swap_rb};
  return op;
}

const graph::Operator& to_rgb_operator() {
  static const graph::Operator op{
      {.name = "to_rgb",
       .help = "Three channels from grey, grey with alpha, RGB or RGBA. Alpha is dropped, with no "
               "blending.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_GRAY2RGB or COLOR_RGBA2RGB",
       .agreement = "exact"},
      [](const graph::Arguments& arguments) { return with_channels(arguments, 3); }};
  return op;
}

const graph::Operator& to_rgba_operator() {
  static const graph::Operator op{
      {.name = "to_rgba",
       .help = "Four channels from grey, grey with alpha, RGB or RGBA. An image without alpha "
               "becomes opaque: the type's largest value, or 1 for floats.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_GRAY2RGBA or COLOR_RGB2RGBA",
       .agreement = "exact"},
      [](const graph::Arguments& arguments) { return with_channels(arguments, 4); }};
  return op;
}

}  // namespace

ir::Expr gray_at(const Image& image, const Pixel& pixel) {
  if (image.channels() < 3) return image.at(pixel.in_channel(0));
  const auto [red, green, blue] = color_at(image, pixel);
  // The whole weights sum to 2^15, so 16-bit values just fit.
  return ir::cast(image.dtype(),
                  is_float(image.dtype())
                      ? red * 0.299 + green * 0.587 + blue * 0.114
                      : (red * 9798 + green * 19235 + blue * 3735 + (1 << 14)) >> 15);
}

std::vector<const graph::Operator*> channel_operators() {
  return {&gray_operator(), &swap_rb_operator(), &to_rgb_operator(), &to_rgba_operator()};
}

}  // namespace ops

Tensor gray(const Tensor& image) { return graph::invoke_one(ops::gray_operator(), {image}); }

Tensor swap_rb(const Tensor& image) { return graph::invoke_one(ops::swap_rb_operator(), {image}); }

Tensor to_rgb(const Tensor& image) { return graph::invoke_one(ops::to_rgb_operator(), {image}); }

Tensor to_rgba(const Tensor& image) { return graph::invoke_one(ops::to_rgba_operator(), {image}); }

}  // namespace pixweld
