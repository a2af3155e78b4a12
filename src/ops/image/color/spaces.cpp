// HSV and YCbCr, in OpenCV's units.
#include <limits>

#include "base/check.hpp"
#include "ops/image/color/color.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

/// numerator / max(divisor, 1), rounded, for a numerator below 2^20 and a quotient that is no tie.
/// Vectors have no integer division, so a float one is corrected by its remainder.
Expr rounded_quotient(int numerator, const Expr& divisor) {
  const Expr positive = ir::max(divisor, 1);
  const Expr estimate = ir::cast(
      DType::kInt32, static_cast<double>(numerator) / ir::cast(DType::kFloat32, positive) + 0.5);
  const Expr excess = (numerator - estimate * positive) * 2;
  return estimate + ir::select(excess > positive, 1, 0) - ir::select(excess < 0 - positive, 1, 0);
}

Color hsv_of(const Color& rgb) {
  const Expr& red = rgb[0];
  const Expr& green = rgb[1];
  const Expr& blue = rgb[2];
  const Expr value = ir::max(ir::max(red, green), blue);
  const Expr spread = value - ir::min(ir::min(red, green), blue);
  const auto by_largest = [&](const Expr& if_red, const Expr& if_green, const Expr& if_blue) {
    return ir::select(ir::equal(value, red), if_red,
                      ir::select(ir::equal(value, green), if_green, if_blue));
  };
  const Expr turn = by_largest(green - blue, blue - red, red - green);
  if (is_float(value->dtype)) {
    constexpr double kEpsilon = std::numeric_limits<float>::epsilon();
    const auto degrees = [](double angle) { return ir::real(DType::kFloat32, angle); };
    const Expr hue =
        turn * (60.0 / (spread + kEpsilon)) + by_largest(degrees(0), degrees(120), degrees(240));
    return {ir::select(hue < 0.0, hue + 360.0, hue),
            spread / (ir::unary(ir::Op::kAbs, value) + kEpsilon), value};
  }
  constexpr int kBits = 12;
  const Expr sixths = turn + spread * by_largest(0, 2, 4);
  const Expr hue = without_fraction(sixths * rounded_quotient(30 << kBits, spread), kBits);
  return {ir::select(hue < 0, hue + 180, hue),
          without_fraction(spread * rounded_quotient(255 << kBits, value), kBits), value};
}

/// Each channel falls from `value` along a trapezium, a third of the circle after the one before.
Color rgb_of_hsv(const Color& hsv) {
  const auto channel = [&](int start) {
    const auto& [hue, saturation, value] = hsv;
    if (is_float(hue->dtype)) {
      const Expr sixths = hue * (1.0 / 60) + static_cast<double>(start);
      const Expr place = sixths - ir::unary(ir::Op::kFloor, sixths * (1.0 / 6)) * 6.0;
      return value * (1.0 - saturation * ir::clamp(ir::min(place, 4.0 - place), 0.0, 1.0));
    }
    constexpr int kSixth = 30;
    constexpr int kWhole = 255 * kSixth;
    const Expr place = (hue + start * kSixth) % (6 * kSixth);
    const Expr fall = ir::clamp(ir::min(place, 4 * kSixth - place), 0, kSixth);
    return (value * (kWhole - saturation * fall) + kWhole / 2) / kWhole;
  };
  return {channel(5), channel(3), channel(1)};
}

constexpr int kYcbcrBits = 14;

/// The chroma of grey.
Expr neutral_chroma(DType dtype) {
  if (is_float(dtype)) return 0.5;
  return dtype == DType::kUint8 ? 1 << 7 : 1 << 15;
}

Color ycbcr_of(const Color& rgb, const Expr& neutral) {
  const auto& [red, green, blue] = rgb;
  if (is_float(red->dtype)) {
    const Expr luma = red * 0.299 + green * 0.587 + blue * 0.114;
    return {luma, (blue - luma) * 0.564 + neutral, (red - luma) * 0.713 + neutral};
  }
  const Expr luma = without_fraction(red * 4899 + green * 9617 + blue * 1868, kYcbcrBits);
  return {luma, without_fraction((blue - luma) * 9241, kYcbcrBits) + neutral,
          without_fraction((red - luma) * 11682, kYcbcrBits) + neutral};
}

Color rgb_of_ycbcr(const Color& ycbcr, const Expr& neutral) {
  const Expr& luma = ycbcr[0];
  const Expr blue = ycbcr[1] - neutral;
  const Expr red = ycbcr[2] - neutral;
  if (is_float(luma->dtype)) {
    return {luma + red * 1.403, luma - blue * 0.344 - red * 0.714, luma + blue * 1.773};
  }
  return {luma + without_fraction(red * 22987, kYcbcrBits),
          luma + without_fraction(blue * -5636 + red * -11698, kYcbcrBits),
          luma + without_fraction(blue * 29049, kYcbcrBits)};
}

enum class Direction : std::uint8_t { kFromRgb, kToRgb };

Tensor convert(const Image& image, Direction direction,
               const std::function<Color(const Color&)>& conversion) {
  require_channels(image, 3, direction == Direction::kFromRgb ? 4 : 3);
  return image.map_channels(3, [&](const Pixel& pixel) {
    return to_element(image.dtype(), channel_of(conversion(color_at(image, pixel)), pixel.channel));
  });
}

template <Direction direction>
std::vector<Tensor> lower_hsv(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  if (image.dtype() != DType::kUint8 && !is_float(image.dtype())) {
    refuse("the image must be uint8, float16 or float32, got {}; cast it first",
           dtype_name(image.dtype()));
  }
  return {convert(image, direction, direction == Direction::kFromRgb ? hsv_of : rgb_of_hsv)};
}

template <Direction direction>
std::vector<Tensor> lower_ycbcr(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  if (image.dtype() == DType::kInt16) {
    refuse("the image must be uint8, uint16, float16 or float32, got int16; cast it first");
  }
  return {convert(image, direction, [&](const Color& color) {
    const Expr neutral = neutral_chroma(image.dtype());
    return direction == Direction::kFromRgb ? ycbcr_of(color, neutral)
                                            : rgb_of_ycbcr(color, neutral);
  })};
}

const graph::Operator& to_hsv_operator() {
  static const graph::Operator op{
      {.name = "to_hsv",
       .help = "Hue, saturation and value of a uint8 or float RGB image; alpha is dropped. For "
               "uint8, hue is 0..179 in steps of two degrees, and saturation is 0..255. For "
               "floats, hue is in degrees and saturation is 0..1.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_RGB2HSV",
       .agreement = "exact for uint8"},
      lower_hsv<Direction::kFromRgb>};
  return op;
}

const graph::Operator& from_hsv_operator() {
  static const graph::Operator op{
      {.name = "from_hsv",
       .help = "RGB from hue, saturation and value in the units of to_hsv. Hue wraps round.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_HSV2RGB",
       .agreement = "within one level for uint8, which OpenCV computes in floats"},
      lower_hsv<Direction::kToRgb>};
  return op;
}

const graph::Operator& to_ycbcr_operator() {
  static const graph::Operator op{
      {.name = "to_ycbcr",
       .help = "Y, Cb and Cr of an RGB image, as in JPEG files: BT.601 at full range. Grey has "
               "the chroma 128 for uint8, 32768 for uint16 and 0.5 for floats. Alpha is dropped.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_RGB2YCrCb, which puts Cr before Cb",
       .agreement = "exact for uint8 and uint16"},
      lower_ycbcr<Direction::kFromRgb>};
  return op;
}

const graph::Operator& from_ycbcr_operator() {
  static const graph::Operator op{
      {.name = "from_ycbcr",
       .help = "RGB from Y, Cb and Cr in the units of to_ycbcr.",
       .parameters = {{"image"}},
       .counterpart = "cv2.cvtColor with COLOR_YCrCb2RGB, which takes Cr before Cb",
       .agreement = "exact for uint8 and uint16"},
      lower_ycbcr<Direction::kToRgb>};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> color_space_operators() {
  return {&to_hsv_operator(), &from_hsv_operator(), &to_ycbcr_operator(), &from_ycbcr_operator()};
}

}  // namespace ops

Tensor to_hsv(const Tensor& image) { return graph::invoke_one(ops::to_hsv_operator(), {image}); }

Tensor from_hsv(const Tensor& image) {
  return graph::invoke_one(ops::from_hsv_operator(), {image});
}

Tensor to_ycbcr(const Tensor& image) {
  return graph::invoke_one(ops::to_ycbcr_operator(), {image});
}

Tensor from_ycbcr(const Tensor& image) {
  return graph::invoke_one(ops::from_ycbcr_operator(), {image});
}

}  // namespace pixweld
