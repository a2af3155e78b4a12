// Operators whose results follow a pattern of positions.
#include <numbers>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

// How far each element of the last two axes is to the right of diagonal `k`.
Tensor past_diagonal(const Shape& shape, const Tensor& k) {
  if (shape.size() < 2) refuse("the input must hold matrices, got shape {}", shape_text(shape));
  const auto counting = [](std::int64_t size) {
    return arange({.stop = size, .dtype = DType::kInt32});
  };
  const Tensor offsets =
      counting(shape.back()) - expand_dims(counting(shape[shape.size() - 2]), {1});
  constexpr std::int64_t kFarthest = kMaxElements / 2;
  return offsets - cast(clip(k, -kFarthest, kFarthest), DType::kInt32);
}

Tensor import_trilu(NodeView& node) {
  const Tensor& x = node.input(0);
  const Tensor past = past_diagonal(x.shape(), node.has_input(1) ? node.scalar_input(1, "k") : 0);
  return where(node.flag("upper", true) ? past >= 0 : past <= 0, x, full({}, 0, x.dtype()));
}

Tensor import_eye_like(NodeView& node) {
  const Tensor& x = with_rank(node.input(0), 2, "input");
  const DType dtype = node.has("dtype") ? element_type(node.integer("dtype", 0)) : x.dtype();
  return ops::convert(past_diagonal(x.shape(), node.integer("k", 0)) == 0,
                      ops::working_type(dtype));
}

Tensor import_one_hot(NodeView& node) {
  const std::int64_t axis = node.integer("axis", -1);
  const Tensor indices = expand_dims(ops::convert(node.input(0), DType::kInt64), {axis});
  node.scalar_input(1, "depth");
  const double given = node.constant_reals(1, "depth").front();
  if (!(given >= 1 && given <= kMaxElements)) refuse("input 'depth' is out of range: {}", given);
  const auto depth = static_cast<std::int64_t>(given);
  Shape along(ops::rank_of(indices), 1);
  along[ops::resolve_axis(axis, along.size())] = depth;
  const Tensor& values = with_shape(node.input(2), {2}, "values");
  const Tensor hot =
      where(indices < 0, indices + depth, indices) == reshape(arange({.stop = depth}), along);
  return where(hot, take(values, 1), take(values, 0));
}

// A window function: the sum of `weights[i] cos(2 pi i n / period)`.
Importer cosine_window(std::string_view op, const std::vector<double>& weights) {
  const auto lower = [=](NodeView& node) {
    const std::int64_t size = constant_integer(node, 0, "size");
    const auto period = static_cast<double>(node.flag("periodic", true) ? size : size - 1);
    const DType dtype = ops::working_type(element_type(node.integer("output_datatype", 1)));
    return graph::host_table(ops::checked_extents({size}), [&](const ir::Indices& at) {
      const ir::Expr angle = ir::cast(DType::kFloat64, at[0]) * (2 * std::numbers::pi / period);
      ir::Expr total = weights.front();
      for (std::size_t i = 1; i < weights.size(); ++i)
        total = total + ir::unary(ir::Op::kCos, angle * i) * weights[i];
      return ir::cast(dtype, total);
    });
  };
  return {op, lower, 17};
}

}  // namespace

std::vector<Importer> pattern_importers() {
  return {
      {"Trilu", import_trilu, 14},
      {"EyeLike", import_eye_like, 9},
      {"OneHot", import_one_hot, 9},
      cosine_window("HannWindow", {0.5, -0.5}),
      cosine_window("HammingWindow", {25.0 / 46, -21.0 / 46}),
      cosine_window("BlackmanWindow", {0.42, -0.5, 0.08}),
  };
}

}  // namespace pixweld::onnx
