// Operators whose results' shapes depend on data, and If.
//
// Each of the former is two nodes. The first does the work at a fixed capacity and ends with a
// count. The second takes that count as a constant, so the network is cut between them.
#include <algorithm>

#include "onnx/importer.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/compaction.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/suppression.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;
using ops::clamped_element;

Expr wide(const Expr& position) { return ir::cast(DType::kInt64, position); }

// The positions that a second part keeps. Its last inputs are a running count and the total.
Tensor kept_positions(NodeView& node) {
  const std::size_t last = node.inputs().size() - 1;
  return ops::flagged_positions(node.input(last - 1),
                                node.constant_integers(last, "count").front());
}

Tensor running_nonzero(const Tensor& x) {
  return ops::running_count(x.size(), [&](const Expr& position) {
    return !ir::equal(clamped_element(x, position), ir::integer(x.dtype(), 0));
  });
}

// Row `which` of the coordinates of a row-major position.
Expr coordinate(const Expr& position, const Tensor& tensor, const Expr& which) {
  if (tensor.size() == 0) return 0;
  const ir::Indices all = ir::unflatten(position, graph::extents(tensor));
  Expr chosen = 0;
  for (std::size_t axis = 0; axis < all.size(); ++axis)
    chosen = ir::select(ir::equal(which, axis), all[axis], chosen);
  return chosen;
}

std::vector<Tensor> count_nonzero(NodeView& node) {
  const Tensor& x = node.input(0);
  const Tensor running = running_nonzero(x);
  return {reshape(running, x.shape()), ops::final_count(running)};
}

Tensor list_nonzero(NodeView& node) {
  const Tensor positions = kept_positions(node);
  const Tensor& running = node.input(0);
  return graph::map({running.rank(), positions.size()}, [&](const ir::Indices& at) {
    return wide(coordinate(graph::element(positions, {at[1]}), running, at[0]));
  });
}

// The first input and the axis to pick along. Without that attribute the input is flattened.
std::pair<Tensor, std::size_t> data_and_axis(NodeView& node) {
  const Tensor& x = node.input(0);
  if (!node.has("axis")) return {reshape(x, {x.size()}), 0};
  return {x, ops::resolve_axis(node.get<std::int64_t>("axis"), ops::rank_of(x))};
}

Tensor picked(const Tensor& x, std::size_t axis, const Tensor& positions) {
  const std::int64_t last = std::max<std::int64_t>(x.shape()[axis] - 1, 0);
  return graph::map(ops::with(graph::extents(x), axis, positions.size()), [&](const auto& at) {
    const Expr position = ir::clamp(graph::element(positions, {at[axis]}), 0, last);
    return graph::element(x, ops::with(at, axis, position));
  });
}

std::vector<Tensor> count_compressed(NodeView& node) {
  const auto [x, axis] = data_and_axis(node);
  const Tensor& condition = node.input(1);
  if (condition.dtype() != DType::kBool || condition.rank() != 1) {
    refuse("input 'condition' must be a list of bool, got {} {}", dtype_name(condition.dtype()),
           shape_text(condition.shape()));
  }
  const Tensor running =
      running_nonzero(slice(condition, {.start = {0}, .stop = {x.shape()[axis]}}));
  return {running, ops::final_count(running)};
}

Tensor compress(NodeView& node) {
  const auto [x, axis] = data_and_axis(node);
  return picked(x, axis, kept_positions(node));
}

// NaN is greatest, and equal to itself.
Expr is_less(const Expr& a, const Expr& b) {
  if (a->dtype == DType::kBool) return (!a) & b;
  return (a < b) | (ops::is_nan(b) & !ops::is_nan(a));
}

// Compares two slices along the axis by their first elements that differ.
ops::Precedes slice_order(const Tensor& x, std::size_t axis) {
  const ir::Extents others = ops::drop(graph::extents(x), {axis});
  const std::int64_t width = graph::fixed(ir::product(others));
  return [=](const Expr& first, const Expr& second) {
    if (x.size() == 0) return ir::integer(DType::kBool, 0);
    const auto less_at = [&](const Expr& column, const Expr& a, const Expr& b) {
      const ir::Indices at = ops::fill(ir::unflatten(column, others), {axis}, 0);
      const auto slice = [&](const Expr& position) {
        return graph::element(x, ops::with(at, axis, ir::clamp(position, 0, x.shape()[axis] - 1)));
      };
      return is_less(slice(a), slice(b));
    };
    if (width == 1) return less_at(0, first, second);
    const auto first_less = [&](const Expr& a, const Expr& b) {
      return graph::reduce_over(ir::Op::kMin, width, [&](const Expr& column) {
        return ir::select(less_at(column, a, b), column, width);
      });
    };
    return first_less(first, second) < first_less(second, first);
  };
}

// Sorts, and flags the first of each run of equal slices.
std::vector<Tensor> count_unique(NodeView& node) {
  const auto [x, axis] = data_and_axis(node);
  node.flag("sorted", true);
  const ops::Precedes precedes = slice_order(x, axis);
  const Tensor order = ops::sorted_positions(x.shape()[axis], precedes);
  const Tensor running = ops::running_count(order.size(), [&](const Expr& place) {
    return ir::equal(place, 0) |
           precedes(clamped_element(order, place - 1), clamped_element(order, place));
  });
  return {order, running, ops::final_count(running)};
}

std::vector<Tensor> list_unique(NodeView& node) {
  const auto [x, axis] = data_and_axis(node);
  const Tensor starts = kept_positions(node);
  const Tensor& order = node.input(1);
  const std::int64_t count = starts.size();
  const auto list = [](std::int64_t length, const auto& element_at) {
    return graph::map({length}, [&](const ir::Indices& at) { return element_at(at[0]); });
  };
  // The sort is stable, so a run starts with its value's first occurrence.
  const Tensor firsts = list(
      count, [&](const Expr& run) { return clamped_element(order, clamped_element(starts, run)); });
  const auto by_key = [](const Tensor& keys) {
    return ops::sorted_positions(keys.size(), [&](const Expr& a, const Expr& b) {
      return clamped_element(keys, a) < clamped_element(keys, b);
    });
  };
  const bool sorted = node.flag("sorted", true);
  const Tensor runs =
      sorted ? list(count, [](const Expr& place) { return place; }) : by_key(firsts);
  const Tensor places = sorted ? runs : by_key(runs);

  const Tensor indices = picked(firsts, 0, runs);
  const ops::Precedes precedes = slice_order(x, axis);
  const Tensor inverse = list(order.size(), [&](const Expr& position) {
    const Expr run = ops::last_that_holds(
        std::max<std::int64_t>(count - 1, 0),
        [&](const Expr& at) { return !precedes(position, clamped_element(firsts, at)); });
    return wide(clamped_element(places, run));
  });
  const Tensor counts = list(count, [&](const Expr& place) {
    const Expr run = clamped_element(runs, place);
    const Expr end = ir::select(run < count - 1, clamped_element(starts, run + 1), order.size());
    return wide(end - clamped_element(starts, run));
  });
  return {picked(x, axis, indices), ops::convert(indices, DType::kInt64), inverse, counts};
}

// Boxes as two opposite corners.
Tensor corners_of(NodeView& node) {
  const Tensor& boxes = node.input(0);
  if (boxes.rank() != 3 || boxes.shape()[2] != 4 || !is_float(boxes.dtype())) {
    refuse("input 'boxes' must be floats of shape [batch, boxes, 4], got {} {}",
           dtype_name(boxes.dtype()), shape_text(boxes.shape()));
  }
  if (!node.flag("center_point_box")) return boxes;
  const Tensor centre = slice(boxes, {.start = {0}, .stop = {2}, .axis = {2}});
  const Tensor half = slice(boxes, {.start = {2}, .stop = {4}, .axis = {2}}) * 0.5;
  return concat({centre - half, centre + half}, 2);
}

std::vector<Tensor> count_survivors(NodeView& node) {
  const Tensor corners = corners_of(node);
  const Tensor& scores = node.input(1);
  const Shape& shape = scores.shape();
  if (shape.size() != 3 || shape[0] != corners.shape()[0] || shape[2] != corners.shape()[1] ||
      !is_float(scores.dtype())) {
    refuse("input 'scores' must be floats of shape [{}, classes, {}], got {} {}",
           corners.shape()[0], corners.shape()[1], dtype_name(scores.dtype()), shape_text(shape));
  }
  const bool limited = node.scalar_input(2, "max_output_boxes_per_class").has_value();
  const std::int64_t most =
      limited ? node.constant_integers(2, "max_output_boxes_per_class").front() : 0;
  const Tensor iou = node.scalar_input(3, "iou_threshold");
  const ops::SuppressOptions options{.capacity = std::clamp<std::int64_t>(most, 0, shape[2]),
                                     .iou = iou.has_value() ? iou : Tensor(0.0),
                                     .min_score = node.scalar_input(4, "score_threshold")};
  const Tensor positions = options.capacity == 0 || scores.size() == 0
                               ? graph::map({0, 0, 0}, [](const ir::Indices&) { return Expr(0); })
                               : ops::suppress(corners, scores, options).positions;
  const Tensor running = ops::running_count(
      positions.size(), [&](const Expr& place) { return clamped_element(positions, place) >= 0; });
  return {positions, running, ops::final_count(running)};
}

// Rows of image, class and box.
Tensor list_survivors(NodeView& node) {
  node.allow("center_point_box");
  const Tensor places = kept_positions(node);
  const Tensor& positions = node.input(0);
  return graph::map({places.size(), 3}, [&](const ir::Indices& at) {
    const Expr place = graph::element(places, {at[0]});
    return wide(ir::select(at[1] < 2, coordinate(place, positions, at[1]),
                           clamped_element(positions, place)));
  });
}

Tensor import_condition(NodeView& node) {
  const Tensor condition = node.scalar_input(0, "cond");
  if (node.input(0).dtype() != DType::kBool)
    refuse("input 'cond' must be bool, got {}", dtype_name(condition.dtype()));
  const auto known = graph::constant_values(condition);
  if (!known) throw NeedsValue(0, "cond");
  return graph::map({}, [&](const ir::Indices&) { return ir::constant(known->front()); });
}

// The inputs are the condition and each branch's results, which only the taken branch has.
std::vector<Tensor> import_choice(NodeView& node) {
  node.input(0);
  std::vector<Tensor> results;
  for (std::size_t position = 1; position <= 2 * node.all_outputs(); ++position) {
    if (node.has_input(position)) results.push_back(node.input(position));
  }
  return results;
}

struct TwoParts {
  Importer first;
  std::size_t handed_over = 0;
  Importer second;
  /// Whether the second part reads the node's first input, ahead of what is handed over.
  bool reads_data = false;
};

const std::vector<TwoParts>& two_part_operators() {
  static const std::vector<TwoParts> all{
      {{"NonZero", count_nonzero, 9}, 2, {"NonZero", list_nonzero}},
      {{"Compress", count_compressed, 9}, 2, {"Compress", compress}, true},
      {{"Unique", count_unique, 11}, 3, {"Unique", list_unique}, true},
      {{"NonMaxSuppression", count_survivors, 10}, 3, {"NonMaxSuppression", list_survivors}},
  };
  return all;
}

}  // namespace

std::vector<Importer> data_dependent_importers() {
  std::vector<Importer> importers{{"If", import_choice}};
  for (const TwoParts& parts : two_part_operators()) importers.push_back(parts.first);
  return importers;
}

const Importer& condition_importer() {
  static const Importer importer{"If", import_condition};
  return importer;
}

void divide_data_dependent(std::vector<Node>& nodes) {
  const std::size_t count = nodes.size();
  for (std::size_t i = 0; i < count; ++i) {
    Node& node = nodes[i];
    const auto parts = std::ranges::find(two_part_operators(), node.op,
                                         [](const TwoParts& each) { return each.first.op; });
    if (!node.domain.empty() || parts == two_part_operators().end()) continue;
    std::vector<std::string> handed;
    while (handed.size() < parts->handed_over)
      handed.push_back(fmt::format("{} #{}.{}", node.op, i, handed.size()));
    Node first = first_part(node, handed);
    node.inputs.resize(parts->reads_data ? 1 : 0);
    node.inputs.insert(node.inputs.end(), handed.begin(), handed.end());
    node.importer = &parts->second;
    nodes.push_back(std::move(first));
  }
}

}  // namespace pixweld::onnx
