#include "passes/affine.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using ir::Op;

/// Takes in one more operation, if it is the only user of `affine.whole` and stays affine.
bool extend(Affine& affine, const Expr& store, const NodeTable<bool>& constant) {
  const std::vector<Expr> users = users_of(affine.whole, store);
  if (users.size() != 1 || users[0]->op < Op::kAdd || users[0]->op > Op::kDiv) return false;
  const Op op = users[0]->op;
  const bool is_first = users[0]->operands[0] == affine.whole;
  const Expr other = users[0]->operands[is_first ? 1 : 0];
  if (!is_filter_constant(other, constant)) return false;
  if (!is_first && (op == Op::kSub || op == Op::kDiv)) return false;
  affine.whole = users[0];
  affine.shift = ir::binary(op, affine.shift, other);
  if (op == Op::kMul || op == Op::kDiv) affine.scale = ir::binary(op, affine.scale, other);
  return true;
}

/// A weight times a huge or infinite scale would overflow, and the sum would be NaN. In float16,
/// one times a tiny scale would also lose its digits.
bool is_moderate(const HostData& scales, const ir::Target& target) {
  const float least = target.half_precision ? 0x1p-8F : 0;
  const float most = target.half_precision ? 0x1p8F : 0x1p24F;
  std::vector<float> values(scales.size() / sizeof(float));
  scales.read(std::as_writable_bytes(std::span(values)).data());
  return std::ranges::all_of(values, [&](float scale) {
    return scale == 0 || (std::abs(scale) >= least && std::abs(scale) <= most);
  });
}

}  // namespace

bool reads_constants(const Expr& expr, const NodeTable<bool>& constant) {
  bool known = true;
  ir::visit(expr, [&](const Expr& part) {
    known = known && part->op != Op::kResult && part->op != Op::kParameter &&
            (part->op != Op::kLoad || constant[part->id]);
  });
  return known;
}

bool is_filter_constant(const Expr& expr, const NodeTable<bool>& constant) {
  return std::ranges::all_of(expr->variables, [](int axis) { return axis == kFilterAxis; }) &&
         reads_constants(expr, constant);
}

bool is_plain_pointwise(const ir::Node& node, const NodeTable<bool>& constant) {
  if (node.kernel.problem != kernels::kConvolution) return false;
  const auto problem = kernels::Convolution::from(node.kernel.attributes);
  return problem.depth() == problem.channels && problem.groups == 1 && !problem.padded() &&
         reads_constants(node.kernel.operands[kernels::kWeights].value, constant);
}

std::vector<Expr> users_of(const Expr& value, const Expr& expr) {
  std::vector<Expr> users;
  ir::visit(expr, [&](const Expr& part) {
    if (std::ranges::count(part->operands, value) != 0) users.push_back(part);
  });
  return users;
}

Affine find_affine(const Expr& value, const Expr& store, const NodeTable<bool>& constant) {
  Affine affine{.whole = value};
  while (extend(affine, store, constant)) {
  }
  return affine;
}

int tabulate(ir::Graph& graph, int id, const Expr& value) {
  const Expr filters = graph[id].kernel.domain[kFilterAxis];
  return graph.add_map({filters}, ir::substitute(value, kFilterAxis, ir::index(0, filters)), id);
}

std::optional<int> scaled_weights(ir::Graph& graph, int id, const Expr& scale,
                                  const ir::Target& target) {
  const ir::Operand weights = graph[id].kernel.operands[kernels::kWeights];
  const int scales = tabulate(graph, id, scale);
  if (!is_moderate(*constant_data(graph, scales), target)) return std::nullopt;
  const Expr filter = ir::index(0, weights.shape[0]);
  return graph.add_map(weights.shape, weights.value * graph.read(scales, {filter}), id);
}

void replace_by_shift(ir::Graph& graph, int id, const Expr& whole, const Expr& shift) {
  const int shifts = tabulate(graph, id, shift);
  const Expr term = graph.read(shifts, {ir::index(kFilterAxis, graph[shifts].shape[0])});
  graph[id].value = ir::replace(graph[id].value, {{whole, ir::result(DType::kFloat32) + term}});
}

}  // namespace pixweld::passes
