// Operators that mirror or turn an image and leave its pixels as they are.
#include <array>

#include "base/check.hpp"
#include "ops/image/geometry/operators.hpp"
#include "ops/image/image.hpp"
#include "ops/parameters.hpp"
#include "pixweld/image_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

constexpr std::array kDirections{"horizontal", "vertical", "both"};

ir::Expr mirrored_at(const Image& image, Pixel pixel, FlipDirection direction) {
  if (direction != FlipDirection::kVertical) pixel.x = image.size().width - 1 - pixel.x;
  if (direction != FlipDirection::kHorizontal) pixel.y = image.size().height - 1 - pixel.y;
  return image.at(pixel);
}

std::vector<Tensor> lower_flip(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto direction = arguments.choice<FlipDirection>("direction");
  return {image.map([&](const Pixel& pixel) { return mirrored_at(image, pixel, direction); })};
}

std::vector<Tensor> lower_rotate(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const std::int64_t degrees = arguments.integer("degrees");
  if (degrees % 90 != 0) {
    refuse("degrees must be a multiple of 90, got {}; warp_affine turns by other angles", degrees);
  }
  const std::int64_t quarters = (degrees / 90 % 4 + 4) % 4;
  if (quarters == 0) return {image.tensor()};
  if (quarters == 2) return {flip(image.tensor(), {.direction = FlipDirection::kBoth})};
  const Size size{.height = image.size().width, .width = image.size().height};
  return {image.map(size, [&](const Pixel& pixel) {
    return mirrored_at(image, pixel.moved_to(pixel.x, pixel.y),
                       quarters == 1 ? FlipDirection::kHorizontal : FlipDirection::kVertical);
  })};
}

}  // namespace

const graph::Operator& flip_operator() {
  static const graph::Operator op{
      {.name = "flip",
       .help = "Mirrors an image: `horizontal` exchanges left and right, and `vertical` top and "
               "bottom.",
       .parameters = {{"image"}, choice_parameter("direction", kDirections)},
       .counterpart = "cv2.flip",
       .agreement = "exact"},
      lower_flip};
  return op;
}

const graph::Operator& rotate_operator() {
  static const graph::Operator op{
      {.name = "rotate",
       .help = "Turns an image anticlockwise by a multiple of 90 degrees; -90 is a quarter turn "
               "clockwise. warp_affine turns by other angles.",
       .parameters = {{"image"}, {"degrees", ParameterKind::kInteger}},
       .counterpart = "cv2.rotate",
       .agreement = "exact"},
      lower_rotate};
  return op;
}

}  // namespace ops

Tensor flip(const Tensor& image, const FlipOptions& options) {
  return graph::invoke_one(ops::flip_operator(),
                           {image, ops::choice_name(ops::kDirections, options.direction)});
}

Tensor rotate(const Tensor& image, const RotateOptions& options) {
  return graph::invoke_one(ops::rotate_operator(), {image, options.degrees});
}

}  // namespace pixweld
