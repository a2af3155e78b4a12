// match: brute force, with Lowe's ratio test and a cross-check.
#include "kernels/matching.hpp"
#include "base/check.hpp"
#include "base/types.hpp"
#include "graph/lowering.hpp"
#include "graph/requirements.hpp"
#include "kernels/implementation.hpp"
#include "ops/features/operators.hpp"
#include "ops/features/rows.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/surf.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

struct DescriptorSet {
  Tensor values;
  Expr rows;
  Expr length;
  Tensor count;
};

DescriptorSet descriptor_set(const graph::Arguments& arguments, const std::string& name) {
  const Tensor& values = arguments.tensor(name);
  if (values.rank() != 2) {
    refuse("{} must have a row for each descriptor, got the shape {}", name,
           shape_text(values.shape()));
  }
  const ir::Extents shape = graph::extents(values);
  return {convert(values, DType::kFloat32), shape[0], shape[1], real_rows(arguments, name)};
}

/// For each query, the position of its nearest candidate, or -1.
Tensor nearest_rows(const DescriptorSet& queries, const DescriptorSet& candidates,
                    const Expr& ratio) {
  constexpr int kBlock = kernels::kCandidateBlock;
  const ir::Extents shape{kernels::parts_of(candidates.rows, kBlock), candidates.length, kBlock};
  const Tensor blocks = graph::map(shape, [&](const ir::Indices& at) {
    const Expr row = ir::min(at[0] * kBlock + at[2], candidates.rows - 1);
    return graph::element(candidates.values, {row, at[1]});
  });
  return graph::raw_kernel(
      {.problem = kernels::kNearest, .sizes = {{"rows", queries.rows}, {"length", queries.length}}},
      DType::kInt32, {queries.rows},
      {{"queries", queries.values},
       {"candidates", blocks},
       {"query_count", queries.count},
       {"candidate_count", candidates.count},
       {"ratio",
        graph::map({1}, [&](const ir::Indices&) { return ir::cast(DType::kFloat32, ratio); })}});
}

Tensor mutual_only(const Tensor& forward, const Tensor& backward) {
  const Expr last = graph::extents(backward)[0] - 1;
  return graph::map(graph::extents(forward), [&](const ir::Indices& at) {
    const Expr partner = graph::element(forward, at);
    const Expr answer = graph::element(backward, {ir::clamp(partner, 0, last)});
    return ir::select(ir::equal(answer, at[0]), partner, -1);
  });
}

std::vector<Tensor> lower_match(const graph::Arguments& arguments) {
  const DescriptorSet a = descriptor_set(arguments, "a");
  const DescriptorSet b = descriptor_set(arguments, "b");
  const Expr ratio = one_number("ratio", arguments.tensor("ratio"));
  graph::require({(ratio > 0.0) & (ratio <= 1.0), "ratio must be above 0 and at most 1", ratio});
  if (graph::violated(ir::equal(a.length, b.length)) || a.length == 0) {
    refuse("a and b must have rows of one length, at least 1, got the shapes {} and {}",
           shape_text(a.values.shape()), shape_text(b.values.shape()));
  }
  if (a.rows == 0 || b.rows == 0) {
    const auto zero = [](const ir::Indices&) { return Expr(0); };
    return {graph::map({a.rows, 2}, zero), graph::map({}, zero)};
  }

  Tensor partners = nearest_rows(a, b, ratio);
  if (arguments.flag("cross_check")) partners = mutual_only(partners, nearest_rows(b, a, 1.0));
  const Tensor total = graph::map({}, [&](const ir::Indices&) {
    return graph::reduce_over(ir::Op::kAdd, a.rows, [&](const Expr& row) {
      return ir::cast(DType::kInt32, graph::element(partners, {row}) >= 0);
    });
  });
  return {graph::raw_kernel({.problem = kernels::kPairs, .sizes = {{"rows", a.rows}}},
                            DType::kInt32, {a.rows, 2}, {{"input", partners}}),
          total};
}

}  // namespace

const graph::Operator& match_operator() {
  static const graph::Operator op{
      {.name = "match",
       .help = "Pairs of descriptors, as int32 rows (i, j) in rising order of i: row j of b is the "
               "nearest to row i of a, by Euclidean distance in float32, and the first of equally "
               "near ones. It must be nearer than ratio times the next nearest; a ratio of 1 turns "
               "that test off. With cross_check, row i must also be the nearest to row j. A row "
               "with a NaN matches nothing.",
       .parameters = {{"a"},
                      {"b"},
                      {"ratio", ParameterKind::kTensor, 0.8},
                      {"cross_check", ParameterKind::kBool, false},
                      {"a_total", ParameterKind::kTensor, Argument{}},
                      {"b_total", ParameterKind::kTensor, Argument{}}},
       .results = {"pairs", "total"}},
      lower_match};
  return op;
}

}  // namespace ops

Rows match(const Rows& a, const Rows& b, const MatchOptions& options) {
  const std::vector<Tensor> results =
      graph::invoke(ops::match_operator(),
                    {a.padded, b.padded, options.ratio, options.cross_check, a.total, b.total});
  return {results[0], results[1]};
}

}  // namespace pixweld
