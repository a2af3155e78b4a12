#include "ops/tensor/reductions.hpp"

#include <limits>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/ranking.hpp"
#include "ops/tensor/scan.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ops::Reduction;

// Every result has its input's type. `moved` is the opset that made the axes an input.
Importer reducer(std::string_view op, Tensor (*function)(const Tensor&, const Reduction&),
                 int moved = 18) {
  return {op, [=](NodeView& node) {
            const Tensor& x = node.input(0);
            const Integers axes = node.moved_integers("axes", moved, 1).value_or(Integers{});
            const bool none_means_none = node.opset() >= moved && node.flag("noop_with_empty_axes");
            const Reduction reduction{.axes = axes.empty() && !none_means_none
                                                  ? ops::every_axis(ops::rank_of(x))
                                                  : ops::resolve_axes(axes, ops::rank_of(x)),
                                      .keepdims = node.flag("keepdims", true)};
            return ops::convert(function(x, reduction), x.dtype());
          }};
}

template <ir::Op kCombine>
Tensor combined(const Tensor& x, const Reduction& reduction) {
  return ops::reduce(kCombine, x, reduction, x.dtype());
}

constexpr auto kSum = combined<ir::Op::kAdd>;

Tensor mean_of(const Tensor& x, const Reduction& reduction) {
  if (is_float(x.dtype())) return ops::average(x, reduction);
  // Exactly, and toward zero: float32 would lose the low digits of a large integer.
  const Tensor total = ops::reduce(ir::Op::kAdd, x, reduction, DType::kInt64);
  const Tensor size = floor_divide(abs(total), x.size() / std::max<std::int64_t>(total.size(), 1));
  return where(total < 0, -size, size);
}

Tensor log_sum_exp(const Tensor& x, const Reduction& reduction) {
  // Less the maximum, so that nothing overflows; an infinite one is left for the sum to find.
  const auto shift = [&](bool keepdims) {
    const Tensor greatest =
        combined<ir::Op::kMax>(x, {.axes = reduction.axes, .keepdims = keepdims});
    return where(abs(greatest) < std::numeric_limits<double>::infinity(), greatest, 0);
  };
  return log(kSum(exp(x - shift(true)), reduction)) + shift(reduction.keepdims);
}

template <ir::Op kExtreme>
Tensor import_position(NodeView& node) {
  const Tensor& x = node.input(0);
  const Reduction reduction{.axes = {ops::resolve_axis(node.integer("axis", 0), ops::rank_of(x))},
                            .keepdims = node.flag("keepdims", true)};
  return ops::locate(kExtreme, x, reduction,
                     node.flag("select_last_index") ? ops::Tie::kLast : ops::Tie::kFirst);
}

std::vector<Tensor> import_top_k(NodeView& node) {
  const std::int64_t k =
      node.opset() < 10 ? node.get<std::int64_t>("k") : constant_integer(node, 1, "K");
  // Unsorted results may come in any order, and so in this one.
  node.allow("sorted");
  const TopK top = ops::first_in_order(
      node.input(0), {.k = k, .axis = node.integer("axis", -1)},
      node.flag("largest", true) ? ops::Order::kGreatestFirst : ops::Order::kLeastFirst);
  return {top.values, top.indices};
}

template <ir::Op kCombine>
Tensor import_scan(NodeView& node) {
  const Tensor& x = numeric_input(node);
  const std::int64_t axis = constant_integer(node, 1, "axis");
  const ops::Scan scan{.combine = kCombine,
                       .axis = ops::resolve_axis(axis, ops::rank_of(x)),
                       .exclusive = node.flag("exclusive")};
  if (!node.flag("reverse")) return ops::accumulate(x, scan);
  return ops::reversed(ops::accumulate(ops::reversed(x, axis), scan), axis);
}

}  // namespace

std::vector<Importer> reduction_importers() {
  return {
      reducer("ReduceSum", kSum, 13),
      reducer("ReduceProd", combined<ir::Op::kMul>),
      reducer("ReduceMin", combined<ir::Op::kMin>),
      reducer("ReduceMax", combined<ir::Op::kMax>),
      reducer("ReduceMean", mean_of),
      reducer("ReduceL1",
              [](const Tensor& x, const Reduction& over) { return kSum(abs(x), over); }),
      reducer("ReduceL2",
              [](const Tensor& x, const Reduction& over) { return sqrt(kSum(x * x, over)); }),
      reducer("ReduceSumSquare",
              [](const Tensor& x, const Reduction& over) { return kSum(x * x, over); }),
      reducer("ReduceLogSum",
              [](const Tensor& x, const Reduction& over) { return log(kSum(x, over)); }),
      reducer("ReduceLogSumExp", log_sum_exp),
      {"ArgMin", import_position<ir::Op::kMin>},
      {"ArgMax", import_position<ir::Op::kMax>},
      {"CumSum", import_scan<ir::Op::kAdd>, 11},
      {"CumProd", import_scan<ir::Op::kMul>, 26},
      {"TopK", import_top_k},
  };
}

}  // namespace pixweld::onnx
