// top_k. A long axis goes to the ranking Kernel. On a short one, or with 64-bit values, an
// element's rank is the number of elements that come before it, which all find at once.
#include "ops/tensor/ranking.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "kernels/selection.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/operators.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

// Up to this length, Maps that fuse with their neighbours beat a launch.
constexpr std::int64_t kLongestFusedAxis = 32;
// Ranking takes quadratic time, so a longer axis is ranked in blocks, and then their winners are.
constexpr std::int64_t kLongestSingleBlock = 2048;
constexpr std::int64_t kShortestBlock = 256;
constexpr std::int64_t kEntrantsPerWinner = 8;

Expr exceeds(const Expr& a, const Expr& b) { return (a > b) | (is_nan(a) & !is_nan(b)); }

// `x` at the `positions` along the axis.
Tensor gather(const Tensor& x, const Tensor& positions, std::size_t axis) {
  const Expr last = graph::extents(x)[axis] - 1;
  return graph::map(graph::extents(positions), [&](const ir::Indices& at) {
    return graph::element(x, with(at, axis, ir::clamp(graph::element(positions, at), 0, last)));
  });
}

// Each element's rank within its block.
Tensor ranks(const Tensor& x, std::size_t axis, std::int64_t block, Order order) {
  const Expr length = graph::extents(x)[axis];
  const DType dtype = x.dtype() == DType::kBool ? DType::kUint8 : working_type(x.dtype());
  return graph::map(graph::extents(x), [&](const ir::Indices& at) {
    const Expr own = graph::element_as(dtype, x, at);
    return graph::reduce_over(ir::Op::kAdd, block, [&](const Expr& offset) {
      const Expr position = at[axis] / block * block + offset;
      const Expr other = graph::element_as(dtype, x, with(at, axis, ir::min(position, length - 1)));
      const Expr ahead = order == Order::kGreatestFirst ? exceeds(other, own) : exceeds(own, other);
      const Expr behind =
          order == Order::kGreatestFirst ? exceeds(own, other) : exceeds(other, own);
      return ir::cast(DType::kInt32,
                      ir::select(position < at[axis], !behind, ahead & (position < length)));
    });
  });
}

// As first_positions(), for a type of at most 32 bits.
Tensor first_positions_by_kernel(const Tensor& x, std::size_t axis, std::int64_t k, Order order) {
  const ir::Extents shape = graph::extents(x);
  ir::Extents rows = drop(shape, {axis});
  const Expr row_count = ir::product(rows);
  rows.push_back(shape[axis]);
  const Tensor values = graph::map(rows, [&](ir::Indices at) {
    const Expr position = at.back();
    at.pop_back();
    const Expr value = graph::element(x, fill(at, {axis}, position));
    if (is_float(x.dtype())) return ir::cast(DType::kFloat32, value);
    // Flipping the top bit keeps the order of unsigned values.
    const Expr top_bit = ir::integer(DType::kUint32, std::int64_t{1} << 31);
    return ir::cast(DType::kInt32, x.dtype() == DType::kUint32 ? value ^ top_bit : value);
  });
  rows.back() = k;
  const Tensor positions =
      graph::raw_kernel({.problem = kernels::kRanking,
                         .attributes = {{"length", graph::fixed(shape[axis])},
                                        {"wanted", k},
                                        {"ascending", order == Order::kLeastFirst},
                                        {"is_float", is_float(x.dtype())}},
                         .sizes = {{"rows", row_count}}},
                        DType::kInt32, rows, {{"input", values}});
  return graph::map(with(shape, axis, k), [&](const ir::Indices& at) {
    ir::Indices place = drop(at, {axis});
    place.push_back(at[axis]);
    return graph::element(positions, place);
  });
}

// The int32 positions of the first `k` elements in order.
Tensor first_positions(const Tensor& x, std::size_t axis, std::int64_t k, Order order) {
  const ir::Extents shape = graph::extents(x);
  const std::int64_t length = graph::fixed(shape[axis]);
  if (length > kLongestFusedAxis && dtype_size(x.dtype()) <= 4 && ir::product(shape) != 0) {
    return first_positions_by_kernel(x, axis, k, order);
  }
  const std::int64_t block =
      length <= kLongestSingleBlock
          ? length
          : std::min(length, std::max(kShortestBlock, kEntrantsPerWinner * k));
  const Tensor rank = ranks(x, axis, block, order);

  const std::int64_t count = length / block * k + std::min(k, length % block);
  Tensor winners = graph::map(with(shape, axis, count), [&](const ir::Indices& at) {
    return graph::reduce_over(ir::Op::kMax, block, [&](const Expr& offset) {
      const Expr position = ir::min(at[axis] / k * block + offset, length - 1);
      const Expr its_rank = graph::element(rank, with(at, axis, position));
      return ir::select(ir::equal(its_rank, at[axis] % k), position, 0);
    });
  });
  if (block == length) return winners;
  return gather(winners, first_positions(gather(x, winners, axis), axis, k, order), axis);
}

std::vector<Tensor> lower_top_k(const graph::Arguments& arguments) {
  const TopK top = first_in_order(arguments.tensor("x"),
                                  {.k = arguments.integer("k"), .axis = arguments.integer("axis")},
                                  Order::kGreatestFirst);
  return {top.values, top.indices};
}

}  // namespace

TopK first_in_order(const Tensor& x, const TopKOptions& options, Order order) {
  const std::size_t axis = resolve_axis(options.axis, rank_of(x));
  const ir::Extents shape = graph::extents(x);
  const std::int64_t length = graph::fixed(shape[axis]);
  if (options.k < 0 || options.k > length) {
    refuse("k must be from 0 to the axis's size, {}, got {}", length, options.k);
  }
  if (options.k == 0) {
    const Tensor none =
        graph::map(with(shape, axis, 0), [](const ir::Indices&) { return Expr(0); });
    return {.values = convert(none, x.dtype()), .indices = convert(none, DType::kInt64)};
  }
  const Tensor positions = first_positions(x, axis, options.k, order);
  return {.values = gather(x, positions, axis), .indices = convert(positions, DType::kInt64)};
}

const Family& ranking_operators() {
  static const Family family{
      {.info = {.name = "top_k",
                .help = "The k greatest values along an axis, greatest first, and their positions. "
                        "Equal values keep their order, and NaN is greatest.",
                .parameters = {{.name = "x"},
                               {.name = "k", .kind = ParameterKind::kInteger},
                               {.name = "axis",
                                .kind = ParameterKind::kInteger,
                                .default_value = TopKOptions{}.axis}},
                .results = {"values", "indices"}},
       .lower = lower_top_k},
  };
  return family;
}

}  // namespace ops

TopK top_k(const Tensor& x, const TopKOptions& options) {
  const std::vector<Tensor> results =
      graph::invoke(ops::member(ops::ranking_operators(), "top_k"), {x, options.k, options.axis});
  return {.values = results[0], .indices = results[1]};
}

}  // namespace pixweld
