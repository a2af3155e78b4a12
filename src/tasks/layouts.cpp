#include "tasks/layouts.hpp"

#include <algorithm>
#include <optional>

#include "base/check.hpp"
#include "graph/lowering.hpp"
#include "pixweld/tensor_ops.hpp"
#include "tasks/metadata.hpp"

namespace pixweld::tasks {
namespace {

using ir::Expr;
using ir::Indices;

Expr number(const Tensor& tensor, const Indices& at) {
  return graph::element_as(DType::kFloat32, tensor, at);
}

/// Whether it is [images, some, some], of floats.
bool is_table(const Tensor& output, const Predictions& predictions) {
  return output.rank() == 3 && output.shape()[0] == predictions.images && output.size() > 0 &&
         is_float(output.dtype());
}

/// A box's corner coordinate `side`, from its centre and size along that axis.
Expr corner(const Expr& side, const Expr& centre, const Expr& size) {
  return ir::select(side < 2, centre - size * 0.5, centre + size * 0.5);
}

/// The best of `count` class scores, which start at `first` in each row of the table.
Proposals best_classes(const Tensor& table, std::int64_t first, std::int64_t count) {
  const Tensor scores =
      cast(slice(table, {.start = {first}, .stop = {first + count}, .axis = {2}}), DType::kFloat32);
  return {.corners = {},
          .scores = max(scores, {.axis = {2}}),
          .classes = count > 1 ? argmax(scores, {.axis = 2}) : Tensor()};
}

std::optional<Reading> read_decoded(const Predictions& predictions) {
  if (predictions.outputs.size() != 2) return std::nullopt;
  Tensor scores = predictions.outputs[0];
  Tensor boxes = predictions.outputs[1];
  if (!is_table(scores, predictions) || !is_table(boxes, predictions)) return std::nullopt;
  // With four classes, only the names tell the two apart.
  const bool named_first = predictions.model.outputs()[0].name.find("box") != std::string::npos;
  if (scores.shape()[2] == 4 && (boxes.shape()[2] != 4 || named_first)) std::swap(scores, boxes);
  const std::int64_t classes = scores.shape()[2];
  if (boxes.shape() != Shape{predictions.images, scores.shape()[1], 4} || classes < 2) {
    return std::nullopt;
  }
  const auto decode = [=] {
    Proposals proposals = best_classes(scores, 1, classes - 1);
    proposals.corners = graph::map(graph::extents(boxes), [&](const Indices& at) {
      const Expr side = ir::select(ir::equal(at[2] % 2, 0), predictions.width, predictions.height);
      return number(boxes, at) * ir::cast(DType::kFloat32, side);
    });
    return proposals;
  };
  return Reading{.classes = classes, .first_class = 1, .decode = decode};
}

/// A YOLO's row: the centre and size, the objectness in version 5, the classes' scores, and then
/// a pose model's keypoints or a segmentation model's mask weights.
struct YoloRow {
  bool has_objectness = false;
  std::int64_t classes = 0;
  KeypointShape keypoints{};

  [[nodiscard]] std::int64_t first_score() const { return has_objectness ? 5 : 4; }
};

Proposals decode_yolo(const Tensor& table, const YoloRow& row) {
  const Shape& shape = table.shape();
  const auto column = [&](const Indices& at, const Expr& which) {
    return number(table, {at[0], at[1], which});
  };
  Proposals proposals = best_classes(table, row.first_score(), row.classes);
  if (row.has_objectness) {
    proposals.scores = graph::map({shape[0], shape[1]}, [&](const Indices& at) {
      return number(proposals.scores, at) * column(at, 4);
    });
  }
  proposals.corners = graph::map({shape[0], shape[1], 4}, [&](const Indices& at) {
    return corner(at[2], column(at, at[2] % 2), column(at, at[2] % 2 + 2));
  });
  if (row.keypoints.points == 0) return proposals;
  proposals.keypoints =
      graph::map({shape[0], shape[1], row.keypoints.points, 2}, [&](const Indices& at) {
        return column(at, at[2] * row.keypoints.values + at[3] + row.first_score() + row.classes);
      });
  return proposals;
}

std::optional<Reading> read_yolo(const Predictions& predictions, bool version5) {
  const std::vector<Tensor>& outputs = predictions.outputs;
  const auto tabular = [&](const Tensor& output) { return is_table(output, predictions); };
  if (std::ranges::count_if(outputs, tabular) != 1) return std::nullopt;
  const Tensor table = *std::ranges::find_if(outputs, tabular);
  const std::int64_t boxes = table.shape()[version5 ? 1 : 2];
  const std::int64_t columns = table.shape()[version5 ? 2 : 1];
  const bool has_masks = outputs.size() == 2 && outputs[1].rank() == 4;

  YoloRow row{.has_objectness = version5, .keypoints = keypoint_shape(predictions.model)};
  row.classes = columns - row.first_score() - row.keypoints.points * row.keypoints.values -
                (has_masks ? outputs[1].shape()[1] : 0);
  // The versions differ in the order of the axes, and a detector has more boxes than classes.
  if (row.classes < 1 || columns > boxes) return std::nullopt;
  const auto decode = [=] {
    return decode_yolo(version5 ? table : transpose(table, {0, 2, 1}), row);
  };
  return Reading{.classes = row.classes, .decode = decode};
}

constexpr std::array<std::int64_t, 3> kYunetStrides{8, 16, 32};
constexpr std::int64_t kYunetPoints = 5;

/// YuNet's outputs for one stride, with a row for each cell.
struct YunetLevel {
  std::int64_t stride = 0;
  std::int64_t cells_across = 0;
  Tensor classes;
  Tensor objectness;
  Tensor boxes;
  Tensor keypoints;

  /// A position in pixels, from an offset along x (axis 0) or y (axis 1) within a cell.
  [[nodiscard]] Expr place(const Expr& cell, const Expr& axis, const Expr& offset) const {
    const Expr start = ir::select(ir::equal(axis, 0), cell % cells_across, cell / cells_across);
    return (ir::cast(DType::kFloat32, start) + offset) * static_cast<double>(stride);
  }
};

Proposals decode_yunet(const std::vector<YunetLevel>& levels) {
  std::vector<Tensor> corners;
  std::vector<Tensor> scores;
  std::vector<Tensor> keypoints;
  for (const YunetLevel& level : levels) {
    const Shape& shape = level.boxes.shape();
    scores.push_back(graph::map({shape[0], shape[1]}, [&](const Indices& at) {
      const auto chance = [&](const Tensor& output) {
        return ir::clamp(number(output, {at[0], at[1], 0}), 0.0, 1.0);
      };
      return ir::unary(ir::Op::kSqrt, chance(level.classes) * chance(level.objectness));
    }));
    corners.push_back(graph::map({shape[0], shape[1], 4}, [&](const Indices& at) {
      const Expr axis = at[2] % 2;
      const Expr cells = ir::unary(ir::Op::kExp, number(level.boxes, {at[0], at[1], axis + 2}));
      return corner(at[2], level.place(at[1], axis, number(level.boxes, {at[0], at[1], axis})),
                    cells * static_cast<double>(level.stride));
    }));
    keypoints.push_back(graph::map({shape[0], shape[1], kYunetPoints, 2}, [&](const Indices& at) {
      return level.place(at[1], at[3], number(level.keypoints, {at[0], at[1], at[2] * 2 + at[3]}));
    }));
  }
  return {.corners = concat(corners, 1),
          .scores = concat(scores, 1),
          .keypoints = concat(keypoints, 1)};
}

std::optional<Reading> read_yunet(const Predictions& predictions) {
  const std::vector<ModelPort>& ports = predictions.model.outputs();
  if (ports.size() != 4 * kYunetStrides.size()) return std::nullopt;
  std::vector<YunetLevel> levels;
  bool fits = true;
  for (const std::int64_t stride : kYunetStrides) {
    const std::int64_t across = predictions.width / stride;
    // By the authors' name, or else in the authors' order.
    const auto output = [&](std::size_t kind, std::string_view name, std::int64_t columns) {
      const auto named =
          std::ranges::find(ports, fmt::format("{}_{}", name, stride), &ModelPort::name);
      const Tensor& found =
          predictions.outputs[named != ports.end() ? static_cast<std::size_t>(named - ports.begin())
                                                   : kind * kYunetStrides.size() + levels.size()];
      const std::int64_t cells = predictions.height / stride * across;
      fits = fits && is_table(found, predictions) &&
             found.shape() == Shape{predictions.images, cells, columns};
      return found;
    };
    levels.push_back({.stride = stride,
                      .cells_across = across,
                      .classes = output(0, "cls", 1),
                      .objectness = output(1, "obj", 1),
                      .boxes = output(2, "bbox", 4),
                      .keypoints = output(3, "kps", 2 * kYunetPoints)});
  }
  if (!fits) return std::nullopt;
  return Reading{.decode = [levels] { return decode_yunet(levels); }};
}

struct Layout {
  std::optional<Reading> (*read)(const Predictions&);
  const char* expected;
  LayoutDefaults defaults;
};

constexpr std::array<Layout, kLayoutNames.size()> kLayouts{{
    {read_decoded,
     "scores [N, boxes, 1 + classes] and corners [N, boxes, 4]",
     {.fit = Fit::kStretch, .mean = 127, .std = 128, .min_score = 0.7, .iou = 0.3}},
    {[](const Predictions& predictions) { return read_yolo(predictions, true); },
     "one output [N, boxes, 5 + classes], with more boxes than that",
     {.std = 255, .min_score = 0.25, .iou = 0.45}},
    {[](const Predictions& predictions) { return read_yolo(predictions, false); },
     "one output [N, 4 + classes, boxes], with more boxes than that",
     {.std = 255, .min_score = 0.25, .iou = 0.7}},
    {read_yunet,
     "cls, obj, bbox and kps, [N, cells, 1, 1, 4 and 10], for each of the strides 8, 16 and 32",
     {.order = ChannelOrder::kBgr, .min_score = 0.6, .iou = 0.3}},
}};

std::string describe_outputs(const Predictions& predictions) {
  constexpr std::size_t kMostListed = 3;
  const std::size_t count = predictions.outputs.size();
  std::string text;
  for (std::size_t i = 0; i < std::min(count, kMostListed); ++i) {
    const Tensor& output = predictions.outputs[i];
    text += fmt::format("{}'{}' {} {}", i == 0 ? "" : ", ", predictions.model.outputs()[i].name,
                        dtype_name(output.dtype()), shape_text(output.shape()));
  }
  return count > kMostListed ? fmt::format("{} and {} more", text, count - kMostListed) : text;
}

}  // namespace

LayoutDefaults layout_defaults(DetectionLayout layout) {
  return kLayouts.at(static_cast<std::size_t>(layout)).defaults;
}

Reading read_as(DetectionLayout layout, const Predictions& predictions) {
  require_upright_raw_boxes(predictions.model);
  const auto wanted = static_cast<std::size_t>(layout);
  if (std::optional<Reading> reading = kLayouts.at(wanted).read(predictions)) return *reading;

  std::string advice = "no layout fits it, so run it with model() and decode its outputs yourself";
  for (std::size_t other = 0; other < kLayouts.size(); ++other) {
    if (kLayouts[other].read(predictions)) {
      advice = fmt::format("layout={} fits it", kLayoutNames[other]);
    }
  }
  refuse("the layout {} expects {}, but the model gives {}; {}", kLayoutNames[wanted],
         kLayouts[wanted].expected, describe_outputs(predictions), advice);
}

}  // namespace pixweld::tasks
