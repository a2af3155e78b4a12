// Local contrast over a large radius.
#include "ops/image/color/color.hpp"
#include "ops/image/filters/box_sums.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

/// 1 - (2 grey / white - 1)^2, and 0 beyond black and white.
Expr midtone_weight(const Image& image, const Pixel& pixel) {
  const double white = white_of(image.dtype());
  const Expr level = ir::cast(DType::kFloat32, gray_at(image, pixel));
  const Expr weight = level * (white - level) * (4 / (white * white));
  return ir::full_range(image.dtype()).low < 0 ? ir::max(weight, 0.0) : weight;
}

// Sums of integers are exact, and the rest only adds and multiplies, which all devices round alike.
std::vector<Tensor> lower_clarify(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  require_channels(image, 1, 4);
  const std::int64_t radius = integer_between(arguments, "radius", 1, kMostWindowSide / 2);
  const std::int64_t side = 2 * radius + 1;
  const Field sums = box_sums(Field::of(image), side, side, Border::kReflect101);
  const std::int64_t colours = image.channels() < 3 ? 1 : 3;
  return {image.map([&](const Pixel& pixel) {
    const Expr amount = image.per_channel("amount", arguments.tensor("amount"), pixel.channel);
    const Expr value = image.at_as(DType::kFloat32, pixel);
    const Expr mean =
        ir::cast(DType::kFloat32, sums.at(pixel)) * (1 / static_cast<double>(side * side));
    const Expr result = value + amount * midtone_weight(image, pixel) * (value - mean);
    return ir::select(pixel.channel < colours, to_element(image.dtype(), result), image.at(pixel));
  })};
}

}  // namespace

const Family& clarify_operators() {
  static const Family family{
      {{.name = "clarify",
        .help = "Raises local contrast: image + amount w (image - mean), rounded and saturated. "
                "The mean is that of a box of side 2 radius + 1, with the border reflect101. "
                "w = 1 - (2 grey / white - 1)^2 spares shadows and highlights, and is 0 beyond "
                "black and white; white is an integer type's greatest value, or 1 for floats. "
                "Alpha is kept. The amount is data: one value, or one for each channel. A "
                "negative one softens.",
        .parameters = {{"image"},
                       {"radius", ParameterKind::kInteger, ClarifyOptions{}.radius},
                       {"amount", ParameterKind::kTensor, 0.5}},
        .counterpart = "cv2.cvtColor, cv2.boxFilter and arithmetic in float64",
        .agreement = "within one level"},
       lower_clarify}};
  return family;
}

}  // namespace ops

Tensor clarify(const Tensor& image, const ClarifyOptions& options) {
  return graph::invoke_one(ops::member(ops::clarify_operators(), "clarify"),
                           {image, options.radius, options.amount});
}

}  // namespace pixweld
