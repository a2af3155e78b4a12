// Sparse optical flow: pyramids from pyr_down, and a Kernel that follows each point through them.
#include <algorithm>
#include <utility>

#include "base/check.hpp"
#include "kernels/tracking.hpp"
#include "ops/features/operands.hpp"
#include "ops/features/operators.hpp"
#include "ops/features/rows.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/image_ops.hpp"
#include "pixweld/tracking.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::int64_t kLargestTrackedWindow = 127;
constexpr std::int64_t kMostSearchSteps = 1000;
/// OpenCV measures eigenvalues in gradients of 32 grey levels for each pixel.
constexpr double kEigenvalueUnit = 32 * 32;

std::int64_t pyramid_levels(const graph::Arguments& arguments) {
  return integer_between(arguments, "levels", 0, kernels::kPyramidImages - 1);
}

bool may_have_size(const Image& image, const Expr& height, const Expr& width) {
  return !graph::violated(ir::equal(image.size().height, height) &
                          ir::equal(image.size().width, width));
}

/// A frame's grey images for `levels` halvings. Those that are not given are computed.
std::vector<Tensor> whole_pyramid(const std::vector<Tensor>& given, std::string_view name,
                                  std::int64_t levels) {
  if (given.empty()) refuse("{} must be an image or a tracking_pyramid, got an empty list", name);
  std::vector<Tensor> images{gray_frame(given[0], {DType::kUint8}).tensor()};
  while (std::ssize(images) <= levels) {
    if (images.size() >= given.size()) {
      images.push_back(pyr_down(images.back()));
      continue;
    }
    const Size above = Image(images.back()).size();
    const Image image = gray_frame(given[images.size()], {DType::kUint8});
    if (!may_have_size(image, (above.height + 1) / 2, (above.width + 1) / 2)) {
      refuse("{} must be an image or a tracking_pyramid, but {} is not half of {}", name,
             shape_text(image.tensor().shape()), shape_text(images.back().shape()));
    }
    images.push_back(image.tensor());
  }
  return images;
}

/// Refuses any shape but [N, 2], OpenCV's [N, 1, 2] and an empty list's.
ir::Extents shape_of_points(const Tensor& points, std::string_view name) {
  ir::Extents shape = graph::extents(points);
  if (shape == ir::Extents{0}) return {0, 2};
  if (shape.size() < 2 || shape.size() > 3 || graph::violated(ir::equal(shape.back(), 2)) ||
      (shape.size() == 3 && graph::violated(ir::equal(shape[1], 1)))) {
    refuse("{} must be (x, y) rows, [N, 2], got the shape {}", name, shape_text(points.shape()));
  }
  return shape;
}

Expr coordinate_of(const Tensor& points, const Expr& row, const Expr& axis) {
  return graph::element_as(DType::kFloat32, points,
                           points.rank() == 3 ? ir::Indices{row, 0, axis} : ir::Indices{row, axis});
}

/// Where each search starts. Rows are counted too late to refuse, so a point beyond the real
/// guesses starts where it was.
Tensor starting_places(const graph::Arguments& arguments, const Tensor& points) {
  if (!arguments.has("guess")) return points;
  const Tensor& guess = arguments.tensor("guess");
  const Expr count = graph::extents(points)[0];
  const Expr guesses = shape_of_points(guess, "guess")[0];
  const bool is_padded = arguments.has("points_total") || arguments.has("guess_total");
  if (!is_padded && graph::violated(ir::equal(guesses, count))) {
    refuse("guess must have a row for each of the {} points, got {}", graph::fixed(count),
           graph::fixed(guesses));
  }
  if (guesses == Expr(0)) return points;
  const Tensor real = real_rows(arguments, "guess");
  return graph::map({count, 2}, [&](const ir::Indices& at) {
    return ir::select(at[0] < graph::element(real, {0}),
                      coordinate_of(guess, ir::min(at[0], guesses - 1), at[1]),
                      coordinate_of(points, at[0], at[1]));
  });
}

/// The result of kernels::kLucasKanade.
Tensor follow_points(const graph::Arguments& arguments, const Expr& count) {
  const std::int64_t levels = pyramid_levels(arguments);
  const ir::Attributes attributes{
      {"window", integer_between(arguments, "window", 3, kLargestTrackedWindow)},
      {"levels", levels},
      {"exact", arguments.flag("exact")},
      {"iterations", integer_between(arguments, "iterations", 1, kMostSearchSteps)}};
  const auto previous = whole_pyramid(arguments.tensors("previous"), "previous", levels);
  const auto next = whole_pyramid(arguments.tensors("next"), "next", levels);
  const Size size = Image(previous[0]).size();
  if (!may_have_size(Image(next[0]), size.height, size.width)) {
    refuse("previous and next must have one size, got {} and {}", shape_text(previous[0].shape()),
           shape_text(next[0].shape()));
  }

  const Tensor points = convert(arguments.tensor("points"), DType::kFloat32);
  const Expr epsilon = non_negative_number(arguments, "epsilon");
  const double area = static_cast<double>(attributes.at("window") * attributes.at("window"));
  const Expr least = non_negative_number(arguments, "min_eigenvalue") * (kEigenvalueUnit * area);
  std::vector<std::pair<std::string, Tensor>> operands{
      {"points", points},
      {"guess", starting_places(arguments, points)},
      {"real", real_rows(arguments, "points")},
      {"limits", float_pair(epsilon * epsilon, least)}};
  for (const auto& [name, images] : {std::pair{"previous", previous}, std::pair{"next", next}}) {
    for (std::size_t level = 0; level < kernels::kPyramidImages; ++level) {
      operands.emplace_back(fmt::format("{}_{}", name, level),
                            images[std::min(level, images.size() - 1)]);
    }
  }
  if (count == Expr(0))
    return graph::map({0, 4}, [](const ir::Indices&) { return ir::real(DType::kFloat32, 0); });
  return graph::raw_kernel(
      {.problem = kernels::kLucasKanade,
       .attributes = attributes,
       .sizes = {{"count", count}, {"height", size.height}, {"width", size.width}}},
      DType::kFloat32, {count, 4}, operands);
}

std::vector<Tensor> lower_track_points(const graph::Arguments& arguments) {
  const ir::Extents shape = shape_of_points(arguments.tensor("points"), "points");
  const Tensor tracks = follow_points(arguments, shape[0]);
  const auto column = [&](const ir::Indices& at, const Expr& which) {
    return graph::element(tracks, {at[0], which});
  };
  return {graph::map(shape, [&](const ir::Indices& at) { return column(at, at.back() % 2); }),
          graph::map({shape[0]}, [&](const ir::Indices& at) { return column(at, 2) > 0.0; }),
          graph::map({shape[0]}, [&](const ir::Indices& at) { return column(at, 3); })};
}

std::vector<Tensor> lower_tracking_pyramid(const graph::Arguments& arguments) {
  return whole_pyramid({arguments.tensor("image")}, "image", pyramid_levels(arguments));
}

}  // namespace

const graph::Operator& tracking_pyramid_operator() {
  static const graph::Operator op{
      {.name = "tracking_pyramid",
       .help = "One uint8 frame in grey, and then its `levels` halvings by pyr_down. track_points "
               "takes them in place of the frame, so that a frame that is part of two pairs is "
               "halved only once.",
       .parameters = {{"image"},
                      {"levels", ParameterKind::kInteger, TrackingPyramidOptions{}.levels}},
       .results = {},
       .counterpart = "cv2.buildOpticalFlowPyramid",
       .agreement = "exact, with no derivatives or margins"},
      lower_tracking_pyramid};
  return op;
}

const graph::Operator& track_points_operator() {
  constexpr auto kTensor = ParameterKind::kTensor;
  constexpr auto kInteger = ParameterKind::kInteger;
  static const graph::Operator op{
      {.name = "track_points",
       .help =
           "Follows (x, y) points from one uint8 frame to the next, by Lucas-Kanade on a square "
           "window and `levels` halvings. Either frame may be a tracking_pyramid. At each "
           "level a search takes up to `iterations` steps, and ends after one of at most "
           "epsilon pixels. It starts from guess, if given. The error is the windows' mean "
           "absolute difference. A point is not found, and keeps its position, if it starts or "
           "ends outside the image, the image is smaller than the window, or the window's "
           "texture is below min_eigenvalue. With exact=false a GPU may interpolate with its "
           "texture sampler.",
       .parameters = {{"previous", ParameterKind::kTensors},
                      {"next", ParameterKind::kTensors},
                      {"points"},
                      {"window", kInteger, TrackPointsOptions{}.window},
                      {"levels", kInteger, TrackPointsOptions{}.levels},
                      {"iterations", kInteger, TrackPointsOptions{}.iterations},
                      {"epsilon", kTensor, 0.01},
                      {"guess", kTensor, Argument{}},
                      {"min_eigenvalue", kTensor, 1e-4},
                      {"exact", ParameterKind::kBool, TrackPointsOptions{}.exact},
                      {"points_total", kTensor, Argument{}},
                      {"guess_total", kTensor, Argument{}}},
       .results = {"points", "found", "error"},
       .counterpart = "cv2.calcOpticalFlowPyrLK",
       .agreement = "within 0.01 pixels for nearly all points whose window is inside the image"},
      lower_track_points};
  return op;
}

}  // namespace ops

std::vector<Tensor> tracking_pyramid(const Tensor& image, const TrackingPyramidOptions& options) {
  return graph::invoke(ops::tracking_pyramid_operator(), {image, options.levels});
}

Tracks track_points(const std::vector<Tensor>& previous, const std::vector<Tensor>& next,
                    const Rows& points, const TrackPointsOptions& options) {
  const std::vector<Tensor> results =
      graph::invoke(ops::track_points_operator(),
                    {previous, next, points.padded, options.window, options.levels,
                     options.iterations, options.epsilon, options.guess.padded,
                     options.min_eigenvalue, options.exact, points.total, options.guess.total});
  return {.points = {results[0], points.total},
          .found = {results[1], points.total},
          .error = {results[2], points.total}};
}

Tracks track_points(const Tensor& previous, const Tensor& next, const Rows& points,
                    const TrackPointsOptions& options) {
  return track_points(std::vector<Tensor>{previous}, std::vector<Tensor>{next}, points, options);
}

}  // namespace pixweld
