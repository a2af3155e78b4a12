// surf: an integral image, then the two Kernels of kernels/surf.hpp.
#include "pixweld/surf.hpp"

#include <cmath>
#include <numbers>

#include "base/check.hpp"
#include "base/types.hpp"
#include "graph/requirements.hpp"
#include "kernels/surf.hpp"
#include "ops/features/operators.hpp"
#include "ops/image/image.hpp"
#include "ops/parameters.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/statistics_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

// The paper's Gaussians, in units of a keypoint's scale.
constexpr double kDiscSigma = 2;
constexpr double kGridSigma = 3.3;
// These keep every buffer's positions within 31 bits.
constexpr std::int64_t kMostSurfKeypoints = 1 << 22;
constexpr std::int64_t kMostSurfSamples = std::int64_t{1} << 28;
/// A keypoint's row is its peak's, with the angle put in here.
constexpr int kAngleColumn = 3;

float bell(double x, double y, double sigma) {
  return static_cast<float>(std::exp(-(x * x + y * y) / (2 * sigma * sigma)));
}

Tensor disc_table() {
  constexpr int kRadius = kernels::kDiscRadius;
  std::vector<float> table;
  for (int y = -kRadius; y <= kRadius; ++y) {
    for (int x = -kRadius; x <= kRadius; ++x) {
      if (x * x + y * y >= kRadius * kRadius) continue;
      table.insert(table.end(),
                   {static_cast<float>(x), static_cast<float>(y), bell(x, y, kDiscSigma)});
    }
  }
  return asarray(table, {kernels::kDiscSamples, 3});
}

Tensor direction_table() {
  constexpr std::size_t kCount = kernels::kDirections;
  std::vector<float> table(2 * kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / kCount;
    table[i] = static_cast<float>(std::cos(angle));
    table[kCount + i] = static_cast<float>(std::sin(angle));
  }
  return asarray(table, {2, kernels::kDirections});
}

Tensor grid_table() {
  constexpr int kSide = kernels::kGridSide;
  constexpr double kMiddle = 0.5 * (kSide - 1);
  std::vector<float> table;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) table.push_back(bell(x - kMiddle, y - kMiddle, kGridSigma));
  }
  return asarray(table, {kSide, kSide});
}

Image surf_image(const Tensor& tensor) {
  Image image = checked_image(tensor, {DType::kUint8});
  if (image.is_batch())
    refuse("takes one image, not a batch; got the shape {}", shape_text(tensor.shape()));
  // The coarsest cells may reach this far past each edge.
  const auto padded = [](const Expr& side) {
    return ir::cast(DType::kInt64, side) + (1 << kernels::kMostOctaves);
  };
  if (graph::violated(padded(image.size().height) * padded(image.size().width) <= kMostSurfSamples))
    refuse("the image of shape {} is too large; reduce or crop it", shape_text(tensor.shape()));
  return image;
}

Tensor surf_threshold(const Tensor& tensor) {
  const Expr threshold = one_number("threshold", tensor);
  graph::require({threshold >= 0.0, "threshold must be at least 0", threshold});
  return graph::map({1}, [&](const ir::Indices&) {
    return ir::cast(DType::kFloat32, ir::select(threshold < 0.0, 0.0, threshold));
  });
}

std::vector<Tensor> lower_surf(const graph::Arguments& arguments) {
  const Image image = surf_image(arguments.tensor("image"));
  const std::int64_t capacity = integer_between(arguments, "max_keypoints", 1, kMostSurfKeypoints);
  const std::int64_t octaves = integer_between(arguments, "octaves", 1, kernels::kMostOctaves);
  const std::int64_t length = arguments.integer("descriptor_size");
  if (length != 64 && length != 128) refuse("descriptor_size must be 64 or 128, got {}", length);

  const Tensor sums = integral(gray(image.tensor()));
  const std::map<std::string, Expr> sizes{
      {"height", image.size().height}, {"width", image.size().width}, {"capacity", capacity}};
  const Tensor peaks = graph::raw_kernel(
      {.problem = kernels::kSurfPeaks, .attributes = {{"octaves", octaves}}, .sizes = sizes},
      DType::kInt32, {capacity + 1, kernels::kPeakValues},
      {{"sums", sums}, {"threshold", surf_threshold(arguments.tensor("threshold"))}});
  const Tensor described =
      graph::raw_kernel({.problem = kernels::kSurfDescriptors,
                         .attributes = {{"length", length},
                                        {"upright", arguments.flag("upright")},
                                        {"native_maths", arguments.flag("native_maths")}},
                         .sizes = sizes},
                        DType::kFloat32, {capacity, length + 1},
                        {{"sums", sums},
                         {"peaks", peaks},
                         {"disc", disc_table()},
                         {"directions", direction_table()},
                         {"weights", grid_table()}});

  const auto keypoint = [&](const ir::Indices& at) {
    const Expr column = ir::select(at[1] > kAngleColumn, at[1] - 1, at[1]);
    const Expr bits =
        graph::element(peaks, {at[0], ir::clamp(column, 0, kernels::kPeakValues - 1)});
    return ir::select(ir::equal(at[1], kAngleColumn), graph::element(described, {at[0], length}),
                      ir::bit_cast(DType::kFloat32, bits));
  };
  const auto descriptor = [&](const ir::Indices& at) { return graph::element(described, at); };
  const auto total = [&](const ir::Indices&) { return graph::element(peaks, {capacity, 0}); };
  return {graph::map({capacity, kernels::kPeakValues + 1}, keypoint),
          graph::map({capacity, length}, descriptor), graph::map({}, total)};
}

const graph::Operator& surf_operator() {
  static const graph::Operator op{
      {.name = "surf",
       .help = "SURF keypoints and descriptors of one uint8 image, the strongest first. A "
               "keypoint's row is x, y, size, angle in degrees, response and the Laplacian's sign. "
               "A descriptor has descriptor_size values, 64 or 128, and a norm of 1. Of the blobs "
               "whose response exceeds threshold, max_keypoints are kept, and total counts them "
               "all. upright takes every angle as 0, and native_maths allows faster, less exact "
               "square roots. SURF is patented in some countries.",
       .parameters = {{"image"},
                      {"threshold", ParameterKind::kTensor, 400.0},
                      {"max_keypoints", ParameterKind::kInteger, std::int64_t{5000}},
                      {"octaves", ParameterKind::kInteger, std::int64_t{4}},
                      {"descriptor_size", ParameterKind::kInteger, std::int64_t{64}},
                      {"upright", ParameterKind::kBool, false},
                      {"native_maths", ParameterKind::kBool, false}},
       .results = {"keypoints", "descriptors", "total"},
       .counterpart = "cv2.xfeatures2d.SURF",
       .agreement = "follows the paper, so its keypoints and descriptors are not OpenCV's"},
      lower_surf};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> surf_operators() { return {&surf_operator()}; }

}  // namespace ops

SurfResult surf(const Tensor& image, const SurfOptions& options) {
  const std::vector<Tensor> results = graph::invoke(
      ops::surf_operator(), {image, options.threshold, options.max_keypoints, options.octaves,
                             options.descriptor_size, options.upright, options.native_maths});
  return {.keypoints = {results[0], results[2]}, .descriptors = {results[1], results[2]}};
}

}  // namespace pixweld
