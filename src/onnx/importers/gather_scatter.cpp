// Reading and writing at positions that are data. Of those outside the tensor, a read is clamped
// and a write is skipped.
#include <algorithm>

#include "onnx/importers/common.hpp"
#include "ops/tensor/scatter.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;
using kernels::Merge;

// An index as a coordinate, which may still be outside the axis.
Expr coordinate(const Tensor& indices, const ir::Indices& at, std::int64_t size) {
  const Expr index = ir::saturate(DType::kInt32, graph::element(indices, at));
  return index + ir::select(index < 0, size, 0);
}

Expr clamped(const Expr& place, std::int64_t size) { return ir::clamp(place, 0, size - 1); }

// The row-major position of `place` in `shape`, or -1 if it is outside.
Expr position_or_none(const ir::Indices& place, const Shape& shape) {
  Expr inside = ir::integer(DType::kBool, 1);
  for (std::size_t axis = 0; axis < place.size(); ++axis)
    inside = inside & (place[axis] >= 0) & (place[axis] < shape[axis]);
  return ir::select(inside, ir::flatten(place, ir::to_extents(shape)), -1);
}

// Input 1, which is checked too if it is short and constant.
const Tensor& read_indices(NodeView& node, std::size_t axis) {
  const Tensor& indices = of_integers(node.input(1), "indices");
  const std::int64_t size = node.input(0).shape()[axis];
  if (size == 0 && indices.size() > 0) refuse("cannot index an axis of size 0");
  const auto known =
      indices.size() <= kLongestList ? graph::constant_values(indices) : std::nullopt;
  for (const ir::Scalar& index : known.value_or(std::vector<ir::Scalar>{})) {
    if (index.integer < -size || index.integer >= size)
      refuse("index {} is out of range for an axis of size {}", index.integer, size);
  }
  return indices;
}

std::size_t read_axis(NodeView& node) {
  return ops::resolve_axis(node.integer("axis", 0), ops::rank_of(node.input(0)));
}

// Indices that have an entry for each element that is read or written.
const Tensor& read_element_indices(NodeView& node, std::size_t axis) {
  const Shape& shape = node.input(0).shape();
  const Tensor& indices = with_rank(read_indices(node, axis), node.input(0).rank(), "indices");
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis && indices.shape()[other] > shape[other]) {
      refuse("indices of shape {} exceed the data's shape {}", shape_text(indices.shape()),
             shape_text(shape));
    }
  }
  return indices;
}

Merge read_merge(NodeView& node) {
  return node.choice<Merge>("reduction", {"none", "add", "mul", "min", "max"});
}

Tensor import_gather(NodeView& node) {
  const std::size_t axis = read_axis(node);
  const Tensor& indices = read_indices(node, axis);
  // As a number, one index makes the result a plain view.
  const auto one = indices.rank() == 0 ? graph::constant_values(indices) : std::nullopt;
  return take(node.input(0), one ? Tensor(one->front().integer) : indices, axis);
}

Tensor import_gather_elements(NodeView& node) {
  const Tensor& x = node.input(0);
  const std::size_t axis = read_axis(node);
  const Tensor& indices = read_element_indices(node, axis);
  const std::int64_t size = x.shape()[axis];
  return graph::map(graph::extents(indices), [&](const ir::Indices& at) {
    return graph::element(x, ops::with(at, axis, clamped(coordinate(indices, at, size), size)));
  });
}

Tensor import_scatter_elements(NodeView& node) {
  const Tensor& x = node.input(0);
  const std::size_t axis = read_axis(node);
  const Tensor& indices = read_element_indices(node, axis);
  const Tensor places = graph::map(graph::extents(indices), [&](const ir::Indices& at) {
    return position_or_none(ops::with(at, axis, coordinate(indices, at, x.shape()[axis])),
                            x.shape());
  });
  return ops::scatter_rows(x, places, with_shape(node.input(2), indices.shape(), "updates"), 1,
                           read_merge(node));
}

// A list of coordinates, which follow the batch axes, for each slice of the data.
class SliceIndices {
 public:
  SliceIndices(NodeView& node, std::int64_t batch_axes)
      : indices_(of_integers(node.input(1), "indices")) {
    const Shape& data = node.input(0).shape();
    const Shape& given = indices_.shape();
    if (batch_axes < 0 || batch_axes >= indices_.rank() ||
        batch_axes + given.back() > std::ssize(data) ||
        !std::equal(given.begin(), given.begin() + batch_axes, data.begin())) {
      refuse("indices of shape {} with {} batch axes do not suit data of shape {}",
             shape_text(given), batch_axes, shape_text(data));
    }
    batch_axes_ = static_cast<std::size_t>(batch_axes);
    slices.assign(given.begin(), given.end() - 1);
    indexed.assign(data.begin(), data.begin() + batch_axes + given.back());
    slice.assign(data.begin() + batch_axes + given.back(), data.end());
    if (element_count(indexed) == 0 && element_count(slices) > 0)
      refuse("cannot index an axis of size 0");
  }

  /// The coordinates in `indexed` for those in `slices`.
  [[nodiscard]] ir::Indices place(ir::Indices at) const {
    ir::Indices found = ops::pick(at, ops::every_axis(batch_axes_));
    at.resize(slices.size() + 1);
    for (std::size_t axis = batch_axes_; axis < indexed.size(); ++axis) {
      at.back() = axis - batch_axes_;
      found.push_back(coordinate(indices_, at, indexed[axis]));
    }
    return found;
  }

  /// The shape of all the slices together.
  [[nodiscard]] Shape selected() const {
    Shape shape = slices;
    shape.insert(shape.end(), slice.begin(), slice.end());
    return shape;
  }

  Shape slices;
  /// The data's shape is these two.
  Shape indexed;
  Shape slice;

 private:
  Tensor indices_;
  std::size_t batch_axes_ = 0;
};

Tensor import_gather_nd(NodeView& node) {
  const SliceIndices indices(node, node.integer("batch_dims", 0));
  return graph::map(ops::checked_extents(indices.selected()), [&](const ir::Indices& at) {
    ir::Indices source = indices.place(at);
    for (std::size_t axis = 0; axis < source.size(); ++axis)
      source[axis] = clamped(source[axis], indices.indexed[axis]);
    source.insert(source.end(), at.begin() + std::ssize(indices.slices), at.end());
    return graph::element(node.input(0), source);
  });
}

Tensor import_scatter_nd(NodeView& node) {
  const SliceIndices indices(node, 0);
  const Tensor places = graph::map(ir::to_extents(indices.slices), [&](const ir::Indices& at) {
    return position_or_none(indices.place(at), indices.indexed);
  });
  return ops::scatter_rows(node.input(0), places,
                           with_shape(node.input(2), indices.selected(), "updates"),
                           element_count(indices.slice), read_merge(node));
}

Tensor import_tensor_scatter(NodeView& node) {
  enum class Mode : std::uint8_t { kLinear, kCircular };
  const Tensor& cache = node.input(0);
  const Tensor& update = with_rank(node.input(1), cache.rank(), "update");
  const std::size_t axis = ops::resolve_axis(node.integer("axis", -2), ops::rank_of(cache));
  if (axis == 0) refuse("attribute 'axis' must not name the batch");
  Shape shape = cache.shape();
  const std::int64_t capacity = shape[axis];
  const std::int64_t length = shape[axis] = std::min(update.shape()[axis], capacity);
  with_shape(update, shape, "update");
  const Tensor starts = node.has_input(2) ? with_shape(node.input(2), {shape[0]}, "write_indices")
                                          : full({shape[0]}, 0);
  const bool circular = node.choice<Mode>("mode", {"linear", "circular"}) == Mode::kCircular;
  return graph::map(graph::extents(cache), [&](const ir::Indices& at) {
    Expr offset = at[axis] - ir::saturate(DType::kInt32, graph::element(starts, {at[0]}));
    if (circular) offset = offset % capacity;
    const Expr written =
        graph::element_as(cache.dtype(), update, ops::with(at, axis, clamped(offset, length)));
    return ir::select((offset >= 0) & (offset < length), written, graph::element(cache, at));
  });
}

Tensor import_reverse_sequence(NodeView& node) {
  const Tensor& x = node.input(0);
  const ops::Axes axes = ops::resolve_axes(
      {node.integer("batch_axis", 1), node.integer("time_axis", 0)}, ops::rank_of(x));
  const std::size_t batch = axes[0];
  const std::size_t time = axes[1];
  const Tensor& lengths = with_shape(node.input(1), {x.shape()[batch]}, "sequence_lens");
  return graph::map(graph::extents(x), [&](const ir::Indices& at) {
    const Expr length = ir::saturate(DType::kInt32, graph::element(lengths, {at[batch]}));
    const Expr step = ir::select(at[time] < length, length - 1 - at[time], at[time]);
    return graph::element(x, ops::with(at, time, clamped(step, x.shape()[time])));
  });
}

}  // namespace

std::vector<Importer> gather_scatter_importers() {
  return {
      {"Gather", import_gather},
      {"GatherElements", import_gather_elements, 11},
      {"GatherND", import_gather_nd, 11},
      {"Scatter", import_scatter_elements, 9},
      {"ScatterElements", import_scatter_elements, 11},
      {"ScatterND", import_scatter_nd, 11},
      {"TensorScatter", import_tensor_scatter, 24},
      {"ReverseSequence", import_reverse_sequence, 10},
  };
}

}  // namespace pixweld::onnx
