// The steps of a Gaussian pyramid: the taps 1 4 6 4 1 on both axes, at half or twice the size.
#include <array>

#include "ir/stencil.hpp"
#include "ops/image/border.hpp"
#include "ops/image/geometry/operators.hpp"
#include "ops/image/geometry/resampling.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

/// A sum whose weights come to 2^bits, as an element.
Expr normalized(const Image& image, const Expr& sum, int bits) {
  const bool floats = is_float(image.dtype());
  return to_element(image.dtype(),
                    floats ? sum * (1.0 / (1 << bits)) : without_fraction(sum, bits));
}

/// The weighted sum of tap(-2) to tap(2).
Expr blurred(const std::function<Expr(int)>& tap) {
  return tap(0) * 6 + (tap(-1) + tap(1)) * 4 + (tap(-2) + tap(2));
}

/// The border is reflect101 after zeros are put between the pixels, so that the last pixel, which
/// a zero follows, is its own neighbour.
Expr expanded(const Expr& at, const Expr& length, const AxisFunction& value_at) {
  const Expr before = value_at(border_position(Border::kReflect101, at / 2 - 1, length));
  const Expr own = value_at(at / 2);
  const Expr after = value_at(border_position(Border::kReplicate, at / 2 + 1, length));
  return ir::select(at % 2 < 1, own * 6 + (before + after), (own + after) * 4);
}

std::vector<Tensor> lower_pyr_down(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto border = arguments.choice<Border>("border");
  const Size size{.height = (image.size().height - 1) / 2 + 1,
                  .width = (image.size().width - 1) / 2 + 1};
  const auto blurred_row = [&](const Pixel& pixel, int row) {
    return blurred([&](int column) {
      const Pixel source = pixel.moved_to(pixel.y * 2 + row, pixel.x * 2 + column);
      return ir::cast(arithmetic_type(image.dtype()),
                      bordered_at(image, source, border, ir::integer(image.dtype(), 0)));
    });
  };
  // The even and the odd rows are images of the result's size, so the compiler can stage them and
  // blur each row once. Only reflect101 keeps a row outside the image with its own kind.
  const std::array rows{image.map(size, [&](const Pixel& pixel) { return blurred_row(pixel, 0); }),
                        image.map(size, [&](const Pixel& pixel) { return blurred_row(pixel, 1); })};
  return {image.map(size, [&](const Pixel& pixel) {
    const Expr sum = blurred([&](int row) {
      if (border != Border::kReflect101) return blurred_row(pixel, row);
      const Expr outside = border_position(border, pixel.y * 2 + row, image.size().height) / 2;
      const Expr y = ir::bordered(pixel.y + (row >> 1), size.height, outside, true);
      return graph::element(rows.at(row & 1), image.indices_of(pixel.moved_to(y, pixel.x)));
    });
    return normalized(image, sum, 8);
  })};
}

std::vector<Tensor> lower_pyr_up(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto doubled = [](const Expr& side) {
    if (const auto known = ir::as_integer(side)) pixel_count("a side of the image", *known);
    return side * 2;
  };
  const Size& source = image.size();
  return {image.map({doubled(source.height), doubled(source.width)}, [&](const Pixel& pixel) {
    const Expr sum = expanded(pixel.y, source.height, [&](const Expr& y) {
      return expanded(pixel.x, source.width, [&](const Expr& x) {
        return image.at_as(arithmetic_type(image.dtype()), pixel.moved_to(y, x));
      });
    });
    return normalized(image, sum, 6);
  })};
}

}  // namespace

const graph::Operator& pyr_down_operator() {
  static const graph::Operator op{
      {.name = "pyr_down",
       .help = "Blurs with the taps 1 4 6 4 1 and keeps every second row and column, so an odd "
               "side is rounded up. The constant border is 0.",
       .parameters = {{"image"}, border_parameter(PyrDownOptions{}.border)},
       .counterpart = "cv2.pyrDown",
       .agreement = "exact for integers"},
      lower_pyr_down};
  return op;
}

const graph::Operator& pyr_up_operator() {
  static const graph::Operator op{
      {.name = "pyr_up",
       .help = "Doubles both sides and blurs with the taps 1 4 6 4 1. To get back to an odd size, "
               "crop the last row or column.",
       .parameters = {{"image"}},
       .counterpart = "cv2.pyrUp",
       .agreement = "exact for integers"},
      lower_pyr_up};
  return op;
}

}  // namespace ops

Tensor pyr_down(const Tensor& image, const PyrDownOptions& options) {
  return graph::invoke_one(ops::pyr_down_operator(), {image, ops::border_name(options.border)});
}

Tensor pyr_up(const Tensor& image) { return graph::invoke_one(ops::pyr_up_operator(), {image}); }

}  // namespace pixweld
