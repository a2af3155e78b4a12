// Shi and Tomasi's corners: stencils that find the peaks of the gradients' lesser eigenvalue, and a
// Kernel that picks among them.
#include <cmath>

#include "base/check.hpp"
#include "base/types.hpp"
#include "kernels/tracking.hpp"
#include "ops/features/operands.hpp"
#include "ops/features/operators.hpp"
#include "ops/image/filters/box_sums.hpp"
#include "ops/image/filters/derivatives.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/reductions.hpp"
#include "pixweld/tracking.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::int64_t kLargestCornerBlock = 255;
constexpr std::int64_t kMostCorners = 1 << 28;

Expr plane_length(const Expr& x, const Expr& y) { return ir::unary(ir::Op::kSqrt, x * x + y * y); }

/// Twice the lesser eigenvalue of each block's summed products of gradients; never NaN.
Field corner_strengths(const Image& image, std::int64_t block) {
  // An eigenvalue that is so much less than the other is an error of rounding.
  constexpr double kRounding = 1e-6;
  constexpr Border kBorder = Border::kReflect101;
  const Field dx = derivative(image, 1, 0, 3, kBorder).stored();
  const Field dy = derivative(image, 0, 1, 3, kBorder).stored();
  const auto summed_product = [&](const Field& a, const Field& b) {
    const Field product{image, [=](const Pixel& pixel) { return a.at(pixel) * b.at(pixel); },
                        a.peak * b.peak};
    const Field sums = box_sums(product, block, block, kBorder);
    // A Map can slide only one window.
    return block > kShortSide ? sums.stored() : sums;
  };
  const Field xx = summed_product(dx, dx);
  const Field xy = summed_product(dx, dy);
  const Field yy = summed_product(dy, dy);
  const auto strength = [=](const Pixel& pixel) {
    const Expr trace = ir::cast(DType::kFloat32, xx.at(pixel) + yy.at(pixel));
    const Expr difference = ir::cast(DType::kFloat32, xx.at(pixel) - yy.at(pixel));
    const Expr skew = ir::cast(DType::kFloat32, xy.at(pixel)) * 2.0;
    // A float image may have any scale, at which the squares would overflow or vanish.
    const Expr lesser =
        trace - (is_float(image.dtype()) ? trace * plane_length(difference / trace, skew / trace)
                                         : plane_length(difference, skew));
    return ir::select(lesser > trace * kRounding, lesser, 0.0);
  };
  return Field{image, strength, HUGE_VAL}.stored();
}

/// The strength of a pixel that is off the image's edge and that no neighbour exceeds; minus the
/// strength of any other; and 0 outside the mask.
Tensor signed_peaks(const Field& strengths, const graph::Arguments& arguments) {
  const Size& size = strengths.image.size();
  return strengths.image.map([&](const Pixel& pixel) {
    const Expr own = strengths.at(pixel);
    Expr is_peak =
        (pixel.y > 0) & (pixel.x > 0) & (pixel.y < size.height - 1) & (pixel.x < size.width - 1);
    for (const Offset& offset : Taps::ones(3, 3).offsets())
      is_peak = is_peak & (own >= strengths.near(pixel, offset, Border::kReplicate));
    Expr value = ir::select(is_peak, own, 0.0 - own);
    if (!arguments.has("mask")) return value;
    const Expr allowed =
        graph::element_as(DType::kBool, arguments.tensor("mask"), {pixel.y, pixel.x});
    return ir::select(allowed, value, 0.0);
  });
}

void check_corner_mask(const Tensor& mask, const Image& image) {
  const ir::Extents shape = graph::extents(mask);
  if (shape.size() != 2 || graph::violated(ir::equal(shape[0], image.size().height) &
                                           ir::equal(shape[1], image.size().width))) {
    refuse("mask must have the image's height and width, {}, got the shape {}",
           shape_text(image.tensor().shape()), shape_text(mask.shape()));
  }
}

std::vector<Tensor> lower_good_features(const graph::Arguments& arguments) {
  const Image image = gray_frame(arguments.tensor("image"), {DType::kUint8, DType::kFloat32});
  const std::int64_t capacity = integer_between(arguments, "max_corners", 1, kMostCorners);
  const std::int64_t block = integer_between(arguments, "block_size", 2, kLargestCornerBlock);
  if (arguments.has("mask")) check_corner_mask(arguments.tensor("mask"), image);
  const auto& [height, width] = image.size();

  const Tensor peaks = signed_peaks(corner_strengths(image, block), arguments);
  const Tensor strengths = graph::map({height, width}, [&](const ir::Indices& at) {
    return ir::unary(ir::Op::kAbs, graph::element(peaks, at));
  });
  const Tensor strongest = reduce(ir::Op::kMax, strengths, {.axes = {0, 1}}, DType::kFloat32);
  const Expr quality = ir::cast(DType::kFloat32, non_negative_number(arguments, "quality"));
  const Expr distance = non_negative_number(arguments, "min_distance");
  const Tensor limits = float_pair(graph::element(strongest, {}) * quality,
                                   ir::clamp(distance, 1.0, kernels::kLongestDistance));
  const Tensor picked =
      graph::raw_kernel({.problem = kernels::kSpacedPeaks,
                         .sizes = {{"height", height}, {"width", width}, {"capacity", capacity}}},
                        DType::kInt32, {1 + capacity}, {{"scores", peaks}, {"limits", limits}});

  const Expr total = graph::element(picked, {0});
  const Tensor points = graph::map({capacity, 2}, [&](const ir::Indices& at) {
    const Expr position = ir::select(at[0] < total, graph::element(picked, {1 + at[0]}), 0);
    const Expr& row = image.size().width;
    return ir::cast(DType::kFloat32, ir::select(at[1] < 1, position % row, position / row));
  });
  return {points, graph::map({}, [&](const ir::Indices&) { return total; })};
}

}  // namespace

const graph::Operator& good_features_operator() {
  constexpr auto kTensor = ParameterKind::kTensor;
  constexpr auto kInteger = ParameterKind::kInteger;
  static const graph::Operator op{
      {.name = "good_features",
       .help = "Shi and Tomasi's corners of one uint8 or float32 image, as float32 (x, y) rows, "
               "strongest first. A pixel's strength is the lesser eigenvalue of the gradients in "
               "the block around it. A corner is a peak of that, above quality times the greatest, "
               "and at least min_distance from any stronger corner. With an [H, W] mask, only "
               "pixels where it is not 0 count. The total includes those beyond max_corners.",
       .parameters = {{"image"},
                      {"max_corners", kInteger, GoodFeaturesOptions{}.max_corners},
                      {"quality", kTensor, 0.01},
                      {"min_distance", kTensor, 5.0},
                      {"block_size", kInteger, GoodFeaturesOptions{}.block_size},
                      {"mask", kTensor, Argument{}}},
       .results = {"points", "total"},
       .counterpart = "cv2.goodFeaturesToTrack",
       .agreement = "the same corners in the same order, except where strengths are equal to "
                    "within rounding"},
      lower_good_features};
  return op;
}

}  // namespace ops

Rows good_features(const Tensor& image, const GoodFeaturesOptions& options) {
  const std::vector<Tensor> results = graph::invoke(
      ops::good_features_operator(), {image, options.max_corners, options.quality,
                                      options.min_distance, options.block_size, options.mask});
  return {results[0], results[1]};
}

}  // namespace pixweld
