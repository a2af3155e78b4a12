#include "ops/image/color/yuv.hpp"
#include "ops/parameters.hpp"

#include <cmath>

namespace pixweld::ops {
namespace {

using ir::Expr;

constexpr std::array kMatrices{"bt601", "bt709", "bt2020"};
constexpr std::array kRanges{"limited", "full"};

/// Each matrix's shares of red and of blue in luma.
constexpr std::array kRedShares{0.299, 0.2126, 0.2627};
constexpr std::array kBlueShares{0.114, 0.0722, 0.0593};

constexpr int kBits = 20;
constexpr int kHalf = 1 << (kBits - 1);
constexpr int kNeutral = 128;

std::array<int, 3> fixed_point(double scale, double first, double second, double third) {
  const auto rounded = [&](double weight) {
    return static_cast<int>(std::lround(weight * scale * (1 << kBits)));
  };
  return {rounded(first), rounded(second), rounded(third)};
}

}  // namespace

std::vector<ParameterInfo> yuv_parameters(std::vector<ParameterInfo> planes) {
  planes.push_back(choice_parameter("matrix", kMatrices));
  planes.push_back(choice_parameter("range", kRanges));
  return planes;
}

std::vector<Argument> yuv_arguments(std::vector<Argument> planes, const YuvOptions& options) {
  planes.emplace_back(choice_name(kMatrices, options.matrix));
  planes.emplace_back(choice_name(kRanges, options.range));
  return planes;
}

Image image_to_encode(const graph::Arguments& arguments) {
  const Tensor& tensor = arguments.tensor("image");
  require_channels(Image(tensor), 3, 4);
  return checked_image(tensor, {DType::kUint8});
}

Size chroma_size(const Size& luma) {
  return {.height = (luma.height + 1) / 2, .width = (luma.width + 1) / 2};
}

YuvCoding::YuvCoding(const graph::Arguments& arguments, int bits) : extra_bits_(bits - 8) {
  const auto matrix = arguments.choice<YuvMatrix>("matrix");
  const bool limited = arguments.choice<YuvRange>("range") == YuvRange::kLimited;
  black_ = limited ? 16 : 0;
  if (matrix == YuvMatrix::kBt601 && limited && bits == 8) {
    // OpenCV's, which come from coefficients of three decimals.
    to_rgb_ = {{{1220542, 0, 1673527}, {1220542, -409993, -852492}, {1220542, 2116026, 0}}};
    to_yuv_ = {{{269484, 528482, 102760}, {-155188, -305135, 460324}, {460324, -385875, -74448}}};
    return;
  }
  const double red = kRedShares.at(static_cast<std::size_t>(matrix));
  const double blue = kBlueShares.at(static_cast<std::size_t>(matrix));
  const double green = 1 - red - blue;
  // Levels of each of Y, U and V for one level of Y', B' - Y' and R' - Y'.
  const double luma = limited ? 219.0 / 255 : 1;
  const double chroma = limited ? 224.0 / 255 : 1;
  const double u = chroma / (2 * (1 - blue));
  const double v = chroma / (2 * (1 - red));
  // A deeper limited range is the 8-bit one shifted, and a full one ends at the largest sample.
  const double step = limited ? 1.0 / (1 << extra_bits_) : 255.0 / ((1 << bits) - 1);
  to_rgb_ = {fixed_point(step, 1 / luma, 0, 1 / v),
             fixed_point(step, 1 / luma, -blue / green / u, -red / green / v),
             fixed_point(step, 1 / luma, 1 / u, 0)};
  to_yuv_ = {fixed_point(luma, red, green, blue), fixed_point(u, -red, -green, 1 - blue),
             fixed_point(v, 1 - red, -green, -blue)};
}

Color YuvCoding::to_rgb(const Color& yuv) const {
  const int black = black_ << extra_bits_;
  const int neutral = kNeutral << extra_bits_;
  const auto channel = [&](const std::array<int, 3>& row) {
    // Every constant goes with the chroma, which neighbouring pixels share.
    const int offset = kHalf - black * row[0] - neutral * (row[1] + row[2]);
    const Expr chroma = yuv[1] * row[1] + yuv[2] * row[2] + offset;
    return (ir::max(yuv[0], black) * row[0] + chroma) >> kBits;
  };
  return {channel(to_rgb_[0]), channel(to_rgb_[1]), channel(to_rgb_[2])};
}

Color YuvCoding::to_yuv(const Color& rgb) const { return mean_to_yuv(rgb, 0); }

Color YuvCoding::mean_to_yuv(const Color& sum, int halvings) const {
  const auto channel = [&](const std::array<int, 3>& row, int zero) {
    const int offset = ((zero << kBits) + kHalf) << halvings;
    return (sum[0] * row[0] + sum[1] * row[1] + sum[2] * row[2] + offset) >> (kBits + halvings);
  };
  return {channel(to_yuv_[0], black_), channel(to_yuv_[1], kNeutral),
          channel(to_yuv_[2], kNeutral)};
}

}  // namespace pixweld::ops
