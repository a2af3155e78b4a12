// Thresholds: one for the whole image, or one from each pixel's window.
#include <array>

#include "ops/image/filters/fixed_point.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/image/filters/weights.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::array kModeNames{"binary", "binary_inverse", "truncate", "to_zero",
                                "to_zero_inverse"};
constexpr std::array kMethodNames{"mean", "gaussian"};

/// A float32 limit for an image's values or their differences, rounded by `rounding` for integers.
/// Bounding it changes no comparison, and lets a byte's be made in 16 bits.
Expr as_limit(const Image& image, const Expr& limit, ir::Op rounding) {
  if (is_float(image.dtype())) return limit;
  const std::int64_t span = std::int64_t{1} << (8 * dtype_size(image.dtype()));
  return ir::clamp(ir::cast(DType::kInt32, ir::unary(rounding, limit)), -span, span);
}

Expr maximum_of(const graph::Arguments& arguments, const Image& image, const Pixel& pixel) {
  const DType dtype = image.dtype();
  if (!arguments.has("maximum")) {
    return is_float(dtype) ? ir::real(dtype, 1) : ir::constant(ir::highest(dtype));
  }
  return to_element(dtype,
                    image.per_channel("maximum", arguments.tensor("maximum"), pixel.channel));
}

std::vector<Tensor> lower_threshold(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  return {image.map([&](const Pixel& pixel) {
    const Expr limit = as_limit(
        image, image.per_channel("threshold", arguments.tensor("threshold"), pixel.channel),
        ir::Op::kFloor);
    const Expr value = image.at(pixel);
    const Expr zero = ir::integer(image.dtype(), 0);
    const Expr maximum = maximum_of(arguments, image, pixel);
    // In ThresholdMode's order.
    const std::array<std::array<Expr, 2>, kModeNames.size()> outcomes{
        {{maximum, zero},
         {zero, maximum},
         {to_element(image.dtype(), limit), value},
         {value, zero},
         {zero, value}}};
    const auto& [above, otherwise] = outcomes.at(arguments.choice<std::size_t>("mode"));
    return ir::select(ir::cast(arithmetic_type(image.dtype()), value) > limit, above, otherwise);
  })};
}

/// Rounded to an integer image's type, as in OpenCV.
Image local_means(const Image& image, std::int64_t size, AdaptiveMethod method) {
  const Image source =
      image.dtype() == DType::kFloat16 ? Image(Field::of(image).to_image(DType::kFloat32)) : image;
  if (method == AdaptiveMethod::kMean) {
    return Image(box_blur(source.tensor(), {.size = size, .border = Border::kReplicate}));
  }
  // OpenCV blurs in floats here, so these are not the 8-bit weights of gaussian_blur.
  const std::vector<double> weights = gaussian_weights(size, 0);
  return Image(filtered(source, Taps::row(weights), Taps::column(weights), Border::kReplicate,
                        source.dtype()));
}

std::vector<Tensor> lower_adaptive_threshold(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const Image means = local_means(image, odd_window_side("size", arguments.integer("size"), 3),
                                  arguments.choice<AdaptiveMethod>("method"));
  const bool inverse = arguments.flag("inverse");
  return {image.map([&](const Pixel& pixel) {
    const Expr offset =
        as_limit(image, image.per_channel("offset", arguments.tensor("offset"), pixel.channel),
                 inverse ? ir::Op::kFloor : ir::Op::kCeil);
    const DType dtype = arithmetic_type(image.dtype());
    const Expr shortfall = means.at_as(dtype, pixel) - image.at_as(dtype, pixel);
    return ir::select(inverse ? shortfall >= offset : shortfall < offset,
                      maximum_of(arguments, image, pixel), ir::integer(image.dtype(), 0));
  })};
}

}  // namespace

const Family& threshold_operators() {
  constexpr auto kTensor = ParameterKind::kTensor;
  static const Family family{
      {{.name = "threshold",
        .help = "Compares each value with the threshold. One above it becomes the maximum "
                "(binary), becomes the threshold (truncate), or stays while the others become 0 "
                "(to_zero). The maximum defaults to an integer type's greatest value, or 1 for "
                "floats. Both are data: one value, or one for each channel.",
        .parameters = {{"image"},
                       {"threshold"},
                       optional_parameter("maximum", kTensor),
                       choice_parameter("mode", kModeNames)},
        .counterpart = "cv2.threshold",
        .agreement = "exact"},
       lower_threshold},
      {{.name = "adaptive_threshold",
        .help = "The maximum where a value is above its window's mean less the offset, and 0 "
                "elsewhere; `inverse` exchanges the two. The size is odd. The maximum defaults to "
                "an integer type's greatest value, or 1 for floats.",
        .parameters = {{"image"},
                       {"size", ParameterKind::kInteger},
                       {"offset", kTensor, std::int64_t{0}},
                       choice_parameter("method", kMethodNames),
                       {"inverse", ParameterKind::kBool, AdaptiveThresholdOptions{}.inverse},
                       optional_parameter("maximum", kTensor)},
        .counterpart = "cv2.adaptiveThreshold",
        .agreement = "exact up to size 15 (mean) or 9 (Gaussian); above that, a mean very near a "
                     "half may round the other way and change its pixel"},
       lower_adaptive_threshold}};
  return family;
}

}  // namespace ops

Tensor threshold(const Tensor& image, const ThresholdOptions& options) {
  const std::string mode = ops::choice_name(ops::kModeNames, options.mode);
  return graph::invoke_one(ops::member(ops::threshold_operators(), "threshold"),
                           {image, options.threshold, options.maximum, mode});
}

Tensor adaptive_threshold(const Tensor& image, const AdaptiveThresholdOptions& options) {
  const std::string method = ops::choice_name(ops::kMethodNames, options.method);
  return graph::invoke_one(
      ops::member(ops::threshold_operators(), "adaptive_threshold"),
      {image, options.size, options.offset, method, options.inverse, options.maximum});
}

}  // namespace pixweld
