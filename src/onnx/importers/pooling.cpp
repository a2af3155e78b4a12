// Pooling, and its inverse.
#include "onnx/importers/common.hpp"
#include "onnx/importers/windows.hpp"
#include "ops/tensor/scatter.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;

ops::Window read_pool_window(NodeView& node) {
  return read_window(node, spatial_sizes(node.input(0)), node.get<Integers>("kernel_shape"),
                     node.flag("ceil_mode"));
}

std::vector<Tensor> import_max_pool(NodeView& node) {
  const Tensor& x = numeric_input(node);
  const ops::Window window = read_pool_window(node);
  const bool column_major = node.flag("storage_order");
  const Tensor maxima = ops::max_pool(x, window);
  if (node.output_count() < 2) return {maxima};

  const Tensor found = ops::locate_maxima(x, window, maxima);
  const ir::Extents plane = ir::to_extents(spatial_sizes(x));
  return {
      maxima, graph::map(graph::extents(found), [&](const ir::Indices& at) {
        Expr position = graph::element(found, at);
        if (column_major) {
          const ir::Indices place = ir::unflatten(position, plane);
          position = ir::flatten({place.rbegin(), place.rend()}, {plane.rbegin(), plane.rend()});
        }
        const Expr channel = at[0] * x.shape()[1] + at[1];
        return ir::cast(DType::kInt64, channel * ir::product(plane) + position);
      })};
}

Tensor import_average_pool(NodeView& node) {
  return ops::average_pool(float_input(node), read_pool_window(node),
                           node.flag("count_include_pad"));
}

Tensor import_global_average_pool(NodeView& node) {
  const Tensor& x = float_input(node);
  return ops::average(x, over_space(x));
}

Tensor import_global_max_pool(NodeView& node) {
  const Tensor& x = node.input(0);
  return ops::reduce(ir::Op::kMax, x, over_space(x), x.dtype());
}

// The p-norm, given the way to sum.
template <typename Sum>
Tensor norm_pool(NodeView& node, const Sum& sum_of) {
  const std::int64_t p = node.integer("p", 2);
  if (p < 1) refuse("attribute 'p' must be at least 1, got {}", p);
  const Tensor size = abs(float_input(node));
  if (p == 1) return sum_of(size);
  const Tensor total = sum_of(pow(size, p));
  return p == 2 ? sqrt(total) : pow(total, 1 / static_cast<double>(p));
}

Tensor import_lp_pool(NodeView& node) {
  return norm_pool(node, [&](const Tensor& x) { return ops::sum_pool(x, read_pool_window(node)); });
}

Tensor import_global_lp_pool(NodeView& node) {
  return norm_pool(
      node, [](const Tensor& x) { return ops::reduce(ir::Op::kAdd, x, over_space(x), x.dtype()); });
}

// Whether every index, as a position in `shape`, lies in the window of its own element.
Tensor lie_in_own_windows(const Tensor& indices, const Shape& shape, const ops::Window& window) {
  return all(graph::map(graph::extents(indices), [&](const ir::Indices& at) {
    const ir::Indices place = ir::unflatten(
        ir::saturate(DType::kInt32, graph::element(indices, at)), ir::to_extents(shape));
    Expr own = ir::equal(place[0], at[0]) & ir::equal(place[1], at[1]);
    for (std::size_t i = 0; i < window.size(); ++i) {
      const Expr tap = place[2 + i] + window[i].pad_before - at[2 + i] * window[i].stride;
      own = own & (tap >= 0) & (tap < window[i].span());
    }
    return own;
  }));
}

// Indices count within the shape that the attributes imply, which `output_shape` then extends. But
// MaxPool counts within its own input, so those that it could have given for that shape mean that.
Tensor import_max_unpool(NodeView& node) {
  const Tensor& x = node.input(0);
  const Tensor& indices = with_shape(of_integers(node.input(1), "I"), x.shape(), "I");
  const ops::Window window =
      read_transposed_window(node, spatial_sizes(x), node.get<Integers>("kernel_shape"));
  const Shape implied = with_outputs({x.shape()[0], x.shape()[1]}, window);
  const Shape shape = node.has_input(2) ? node.constant_integers(2, "output_shape") : implied;
  if (shape.size() != implied.size())
    refuse("input 'output_shape' has {} values, but needs {}", shape.size(), implied.size());
  Tensor zeros = full(shape, 0, x.dtype());
  if (x.size() == 0 || zeros.size() == 0) return zeros;

  const Tensor as_given =
      shape == implied ? Tensor(true) : lie_in_own_windows(indices, shape, window);
  const Tensor places = graph::map(graph::extents(x), [&](const ir::Indices& at) {
    const Expr index = ir::saturate(DType::kInt32, graph::element(indices, at));
    const ir::Indices place = ir::unflatten(index, ops::checked_extents(implied));
    Expr inside = index >= 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      inside = inside & (place[axis] < shape[axis]);
    const Expr moved = ir::select(inside, ir::flatten(place, ir::to_extents(shape)), -1);
    return ir::select(graph::element(as_given, {}), ir::select(index < zeros.size(), index, -1),
                      moved);
  });
  return ops::scatter_rows(zeros, places, x, 1, kernels::Merge::kReplace);
}

}  // namespace

std::vector<Importer> pooling_importers() {
  return {
      {"MaxPool", import_max_pool},
      {"AveragePool", import_average_pool},
      {"LpPool", import_lp_pool, 2},
      {"GlobalAveragePool", import_global_average_pool},
      {"GlobalMaxPool", import_global_max_pool},
      {"GlobalLpPool", import_global_lp_pool, 2},
      {"MaxUnpool", import_max_unpool, 9},
  };
}

}  // namespace pixweld::onnx
