// HOG descriptors and detection. Both start from the normalised blocks, which windows share.
#include <cmath>

#include "base/check.hpp"
#include "graph/requirements.hpp"
#include "ops/features/hog_pyramid.hpp"
#include "ops/features/operands.hpp"
#include "ops/features/operators.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::int64_t kMostHogLevels = 256;
constexpr std::int64_t kMostHogDetections = std::int64_t{1} << 24;

std::vector<Tensor> lower_hog(const graph::Arguments& arguments) {
  const HogGeometry geometry = hog_geometry(arguments, DefaultStride::kCell);
  const HogPyramid pyramid(arguments.tensor("image"), geometry);
  const HogPyramid::Level level = pyramid.first_level();
  const Tensor blocks = pyramid.blocks(arguments);
  const bool is_batch = pyramid.image().is_batch();
  ir::Extents shape{level.window_rows, level.window_columns, geometry.length()};
  if (is_batch) shape.insert(shape.begin(), pyramid.image().count());
  return {graph::map(shape, [&](ir::Indices at) {
    if (!is_batch) at.insert(at.begin(), 0);
    const auto& [x, y, bins] = geometry;
    const ir::Indices part = ir::unflatten(at[3], {x.blocks(), y.blocks(), geometry.features()});
    const Expr row = at[1] * y.window_skip() + part[1] * y.block_skip();
    const Expr column = at[2] * x.window_skip() + part[0] * x.block_skip();
    return graph::element(
        blocks, {at[0], (row * geometry.features() + part[2]) * level.block_columns + column});
  })};
}

Tensor window_scores(const HogPyramid& pyramid, const Tensor& blocks, const Tensor& weights) {
  const HogGeometry& geometry = pyramid.geometry();
  const std::int64_t length = geometry.length();
  if (weights.size() != length && weights.size() != length + 1) {
    refuse("weights must have the descriptor's {} values, or one more for a bias, got {}", length,
           weights.size());
  }
  const HogPyramid::Level first = pyramid.first_level();
  return graph::raw_kernel(
      {.problem = kernels::kHogScores,
       .attributes = {{"features", geometry.features()},
                      {"blocks_across", geometry.x.blocks()},
                      {"blocks_down", geometry.y.blocks()},
                      {"block_skip_x", geometry.x.block_skip()},
                      {"block_skip_y", geometry.y.block_skip()},
                      {"window_skip_x", geometry.x.window_skip()},
                      {"window_skip_y", geometry.y.window_skip()},
                      {"has_bias", weights.size() - length}},
       .sizes = {{"level_count", pyramid.level_count()},
                 {"window_rows", ir::max(first.window_rows, 1)},
                 {"window_pitch", ir::max(first.window_pitch, kernels::kScoreAlignment)}}},
      DType::kFloat32, {ir::max(pyramid.windows(), 1)},
      {{"blocks", blocks},
       {"levels", pyramid.levels()},
       {"weights", convert(weights, DType::kFloat32)}});
}

Tensor window_groups(const HogPyramid& pyramid, const Tensor& scores,
                     const graph::Arguments& arguments) {
  const Expr min_score = one_number("min_score", arguments.tensor("min_score"));
  graph::require({.condition = min_score >= -HUGE_VAL,
                  .message = "min_score must be a number",
                  .value = min_score});
  const Tensor limits = float_pair(min_score, non_negative_number(arguments, "group_threshold"));
  const HogPyramid::Level first = pyramid.first_level();
  const Expr rows = ir::max(first.window_rows, 1);
  const Expr columns = ir::max(first.window_columns, 1);
  const std::int64_t capacity = arguments.integer("max_detections");
  return graph::raw_kernel({.problem = kernels::kHogGroups,
                            .sizes = {{"height", pyramid.image().size().height},
                                      {"width", pyramid.image().size().width},
                                      {"level_count", pyramid.level_count()},
                                      {"windows", pyramid.windows()},
                                      {"row_count", rows},
                                      {"column_count", columns},
                                      {"capacity", capacity}}},
                           DType::kInt32, {capacity * kernels::kGroupFields + 1},
                           {{"scores", scores},
                            {"levels", pyramid.levels()},
                            {"tops", pyramid.window_starts(pyramid.geometry().y, rows)},
                            {"lefts", pyramid.window_starts(pyramid.geometry().x, columns)},
                            {"limits", limits}});
}

std::vector<Tensor> lower_hog_detect(const graph::Arguments& arguments) {
  const double scale = arguments.real("scale");
  if (!std::isfinite(scale) || scale < 1)
    refuse("scale must be finite and at least 1, got {}", scale);
  const std::int64_t max_levels = integer_between(arguments, "max_levels", 1, kMostHogLevels);
  const std::int64_t capacity = integer_between(arguments, "max_detections", 1, kMostHogDetections);

  const HogPyramid pyramid(arguments.tensor("image"),
                           hog_geometry(arguments, DefaultStride::kBlockStride), scale, max_levels);
  if (pyramid.image().is_batch()) refuse("it takes one image, not a batch");
  const Tensor scores =
      window_scores(pyramid, pyramid.blocks(arguments), arguments.tensor("weights"));
  const Tensor groups = window_groups(pyramid, scores, arguments);
  const auto field = [&](const Expr& row, const Expr& column) {
    return graph::element(groups, {row * kernels::kGroupFields + column});
  };
  const auto corner = [&](const ir::Indices& at) {
    return ir::cast(DType::kFloat32, field(at[0], at[1]));
  };
  const auto score = [&](const ir::Indices& at) {
    return ir::bit_cast(DType::kFloat32, field(at[0], 4));
  };
  return {graph::map({capacity, 4}, corner), graph::map({capacity}, score),
          graph::map({}, [&](const ir::Indices&) { return field(capacity, 0); })};
}

}  // namespace

const graph::Operator& hog_operator() {
  static const graph::Operator op{
      {.name = "hog",
       .help = "The histogram of oriented gradients of each window of a grey or colour uint8 "
               "image: float32 [rows, columns, length], with N in front for a batch. Cells fill a "
               "block, and blocks at their stride fill a window. A stride of 0 is a cell's size, "
               "and a sigma of 0 an eighth of a block's width plus height.",
       .parameters = with_hog_parameters({{"image"}}),
       .counterpart = "cv2.HOGDescriptor.compute",
       .agreement = "within 1e-3 in the relative 2-norm"},
      lower_hog};
  return op;
}

const graph::Operator& hog_detect_operator() {
  static const graph::Operator op{
      {.name = "hog_detect",
       .help = "Finds objects of any size in a uint8 image, with the weights of a linear SVM over "
               "hog's descriptor, which may end with a bias. Windows that reach min_score are "
               "grouped, and a group needs more than group_threshold of them; 0 gives the windows "
               "themselves. Gives boxes as x1, y1, x2, y2 and their scores, best first. A stride "
               "of 0 is the blocks' stride.",
       .parameters = with_hog_parameters(
           {{"image"},
            {"weights"},
            {"min_score", ParameterKind::kTensor, 0.0},
            {"group_threshold", ParameterKind::kTensor, std::int64_t{2}},
            {"scale", ParameterKind::kReal, HogDetectOptions{}.scale},
            {"max_levels", ParameterKind::kInteger, HogDetectOptions{}.max_levels},
            {"max_detections", ParameterKind::kInteger, HogDetectOptions{}.max_detections}}),
       .results = {"boxes", "scores", "total"},
       .counterpart = "cv2.HOGDescriptor.detectMultiScale",
       .agreement = "the same boxes, unless a window's score is within 1e-4 of min_score"},
      lower_hog_detect};
  return op;
}

}  // namespace ops

Tensor hog(const Tensor& image, const HogOptions& options) {
  return graph::invoke_one(ops::hog_operator(), ops::with_hog_arguments({image}, options));
}

HogDetections hog_detect(const Tensor& image, const Tensor& weights,
                         const HogDetectOptions& options) {
  const std::vector<Tensor> results = graph::invoke(
      ops::hog_detect_operator(),
      ops::with_hog_arguments({image, weights, options.min_score, options.group_threshold,
                               options.scale, options.max_levels, options.max_detections},
                              options.descriptor));
  return {.boxes = {results[0], results[2]}, .scores = {results[1], results[2]}};
}

}  // namespace pixweld
