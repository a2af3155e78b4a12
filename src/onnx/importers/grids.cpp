// Sampling at a grid of positions, which run from -1 to 1 and name the last axis first.
#include "onnx/importers/common.hpp"
#include "ops/nn/interpolation.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;

ops::Interpolation read_interpolation(NodeView& node, bool align_corners) {
  enum class Padding : std::uint8_t { kZeros, kBorder, kReflection };
  // Opset 20 dropped the "bi".
  const bool old_names = node.get<std::string>("mode", "").starts_with("bi");
  const auto filter = old_names
                          ? node.choice<ops::Filter>("mode", {"bilinear", "nearest", "bicubic"})
                          : node.choice<ops::Filter>("mode", {"linear", "nearest", "cubic"});
  switch (node.choice<Padding>("padding_mode", {"zeros", "border", "reflection"})) {
    case Padding::kZeros:
      return {.filter = filter, .outside = ops::Outside::kZeros};
    case Padding::kBorder:
      return {.filter = filter, .outside = ops::Outside::kNearest};
    case Padding::kReflection:
      break;
  }
  return {.filter = filter,
          .outside = align_corners ? ops::Outside::kReflectAtCentre : ops::Outside::kReflectAtEdge};
}

Tensor import_grid_sample(NodeView& node) {
  // The taps of a result are written out, and their number is exponential in this.
  constexpr std::size_t kMostAxes = 4;
  const Tensor& x = float_input(node);
  const Shape sizes = spatial_sizes(x);
  if (sizes.size() > kMostAxes || element_count(sizes) == 0) {
    refuse("cannot sample shape {}: it needs 1 to {} spatial axes, none empty",
           shape_text(x.shape()), kMostAxes);
  }
  const Tensor& grid = with_rank(float_input(node, 1), x.rank(), "grid");
  Shape shape = grid.shape();
  shape.front() = x.shape()[0];
  shape.back() = std::ssize(sizes);
  with_shape(grid, shape, "grid");
  shape.pop_back();
  shape.insert(shape.begin() + 1, x.shape()[1]);
  const bool align_corners = node.flag("align_corners");
  const ops::Interpolation method = read_interpolation(node, align_corners);

  return graph::map(ops::checked_extents(shape), [&](const ir::Indices& at) {
    ir::Indices entry = ops::drop(at, {1});
    entry.emplace_back();
    std::vector<Expr> position;
    for (const std::int64_t size : sizes) {
      entry.back() = sizes.size() - 1 - position.size();
      const Expr twice = graph::element_as(x.dtype(), grid, entry) + 1.0;
      position.push_back(align_corners ? twice * 0.5 * (size - 1) : (twice * size - 1.0) * 0.5);
    }
    return ops::interpolate(x, {at[0], at[1]}, position, method);
  });
}

Tensor import_affine_grid(NodeView& node) {
  const Tensor& theta = float_input(node);
  Shape shape = node.constant_integers(1, "size");
  if (shape.size() != 4 && shape.size() != 5)
    refuse("input 'size' must have 4 or 5 values, got {}", shape.size());
  const std::size_t axes = shape.size() - 2;
  shape.erase(shape.begin() + 1);
  shape.push_back(static_cast<std::int64_t>(axes));
  with_shape(theta, {shape.front(), shape.back(), shape.back() + 1}, "theta");
  const std::int64_t inset = node.flag("align_corners") ? 1 : 0;

  return graph::map(ops::checked_extents(shape), [&](const ir::Indices& at) {
    Expr total = graph::element(theta, {at.front(), at.back(), axes});
    for (std::size_t column = 0; column < axes; ++column) {
      const std::int64_t size = shape[axes - column];
      const Expr centred = ir::cast(theta.dtype(), at[axes - column]) * 2.0 - (size - 1);
      const Expr base = size == inset ? Expr(-1.0) : centred / (size - inset);
      total = total + graph::element(theta, {at.front(), at.back(), column}) * base;
    }
    return total;
  });
}

}  // namespace

std::vector<Importer> grid_importers() {
  return {
      {"GridSample", import_grid_sample, 16},
      {"GridSample", import_grid_sample, 1, kMicrosoft},
      {"AffineGrid", import_affine_grid, 20},
  };
}

}  // namespace pixweld::onnx
