// Gaussian and box blurs, with OpenCV's integer arithmetic where it has one.
#include <cmath>
#include <numeric>

#include "base/check.hpp"
#include "ops/image/filters/box_sums.hpp"
#include "ops/image/filters/fixed_point.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/image/filters/weights.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

/// Whole weights that sum to 2^bits, then put in lowest terms. They are rounded from the outside
/// inwards, each taking on the error of the one before, and the centre takes the rest.
std::vector<double> whole_weights(std::vector<double> weights, int bits) {
  const std::size_t centre = weights.size() / 2;
  double rest = std::ldexp(1.0, bits);
  auto divisor = static_cast<std::int64_t>(rest);
  double error = 0;
  for (std::size_t i = 0; i < centre; ++i) {
    const double wanted = std::ldexp(weights[i], bits) + error;
    weights[i] = weights[weights.size() - 1 - i] = std::nearbyint(wanted);
    error = wanted - weights[i];
    rest -= 2 * weights[i];
    divisor = std::gcd(divisor, static_cast<std::int64_t>(weights[i]));
  }
  weights[centre] = rest;
  for (double& weight : weights) weight /= static_cast<double>(divisor);
  return weights;
}

Tensor unsigned_gaussian(const Image& image, const std::vector<double>& weights, Border border) {
  const std::vector<double> whole = whole_weights(weights, image.dtype() == DType::kUint8 ? 8 : 16);
  const int shift = 2 * std::ilogb(std::accumulate(whole.begin(), whole.end(), 0.0));
  const Field sums = correlate(Field::of(image), Taps::row(whole), Taps::column(whole), border);
  return image.map([&](const Pixel& pixel) {
    const Expr sum = sums.at(pixel);
    const Expr half = ir::integer(sum->dtype, (std::int64_t{1} << shift) / 2);
    return ir::cast(image.dtype(), (sum + half) >> shift);
  });
}

std::int64_t gaussian_size(std::int64_t size, double sigma, DType dtype) {
  if (size != 0) return odd_window_side("size", size);
  if (sigma == 0) refuse("size and sigma are both 0; give at least one");
  const double sigmas = dtype == DType::kUint8 ? 6 : 8;
  const double length = std::nearbyint(std::min(sigma * sigmas + 1, 1e9));
  return window_side("the size that sigma needs", static_cast<std::int64_t>(length) | 1);
}

std::vector<Tensor> lower_gaussian_blur(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto border = arguments.choice<Border>("border");
  const double sigma = arguments.real("sigma");
  if (!std::isfinite(sigma) || sigma < 0) {
    refuse("sigma must be finite and not negative, got {}", sigma);
  }
  const std::vector<double> weights =
      gaussian_weights(gaussian_size(arguments.integer("size"), sigma, image.dtype()), sigma);
  if (image.dtype() == DType::kUint8 || image.dtype() == DType::kUint16) {
    return {unsigned_gaussian(image, weights, border)};
  }
  return {filtered(image, Taps::row(weights), Taps::column(weights), border, image.dtype())};
}

/// OpenCV's mean of up to 256 bytes multiplies by a 23-bit reciprocal. Where that was rounded down,
/// or not at all, the sum is raised by one.
Expr byte_mean(const Expr& sum, std::int64_t count) {
  constexpr std::int64_t kOne = 1 << 23;
  const bool rounds_up = kOne % count * 2 >= count;
  const Expr raised = sum + (count / 2 + (rounds_up ? 0 : 1));
  if (kOne % count == 0) return raised >> std::ilogb(count);
  return (raised * (kOne / count + (rounds_up ? 1 : 0))) >> 23;
}

Expr mean_rounded_to_even(const Expr& sum, std::int64_t count) {
  const Expr raised = sum + count / 2;
  Expr mean = raised / count;
  if (count % 2 == 1) return mean;
  return ir::select(ir::equal(mean * count, raised), mean - (mean & 1), mean);
}

std::vector<Tensor> lower_box_blur(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const std::int64_t width = side_argument(arguments, "width");
  const std::int64_t height = side_argument(arguments, "height");
  const std::int64_t count = width * height;
  const Field sums = box_sums(Field::of(image), height, width, arguments.choice<Border>("border"));
  return {image.map([&](const Pixel& pixel) {
    const Expr sum = sums.at(pixel);
    if (is_float(sum->dtype))
      return ir::cast(image.dtype(), sum * (1 / static_cast<double>(count)));
    const bool of_bytes = image.dtype() == DType::kUint8 && count > 1 && count <= 256;
    return ir::saturate(image.dtype(),
                        of_bytes ? byte_mean(sum, count) : mean_rounded_to_even(sum, count));
  })};
}

}  // namespace

const Family& blur_operators() {
  constexpr auto kInteger = ParameterKind::kInteger;
  static const Family family{
      {{.name = "gaussian_blur",
        .help = "Blurs with a Gaussian of odd size. One of size and sigma may be 0, and then "
                "follows from the other.",
        .parameters = {{"image"},
                       {"size", kInteger, GaussianBlurOptions{}.size},
                       {"sigma", ParameterKind::kReal, GaussianBlurOptions{}.sigma},
                       border_parameter(GaussianBlurOptions{}.border)},
        .counterpart = "cv2.GaussianBlur",
        .agreement = "exact for uint8 and uint16; within one level for int16"},
       lower_gaussian_blur},
      {{.name = "box_blur",
        .help = "The mean of each window. Its width and height are `size` unless they are given.",
        .parameters = {{"image"},
                       {"size", kInteger, BoxBlurOptions{}.size},
                       border_parameter(BoxBlurOptions{}.border),
                       optional_parameter("width", kInteger),
                       optional_parameter("height", kInteger)},
        .counterpart = "cv2.blur",
        .agreement =
            "exact for uint8 with windows of up to 256 pixels; otherwise within one level"},
       lower_box_blur}};
  return family;
}

}  // namespace ops

Tensor gaussian_blur(const Tensor& image, const GaussianBlurOptions& options) {
  return graph::invoke_one(ops::member(ops::blur_operators(), "gaussian_blur"),
                           {image, options.size, options.sigma, ops::border_name(options.border)});
}

Tensor box_blur(const Tensor& image, const BoxBlurOptions& options) {
  return graph::invoke_one(ops::member(ops::blur_operators(), "box_blur"),
                           {image, options.size, ops::border_name(options.border),
                            ops::unless_empty(options.width), ops::unless_empty(options.height)});
}

}  // namespace pixweld
