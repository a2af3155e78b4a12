#include "passes/concatenation.hpp"

#include "ir/rewrite.hpp"

namespace pixweld::passes {

using ir::Expr;
using ir::Op;

std::optional<Concatenation> as_concatenation(const ir::Node& node) {
  if (node.kind != ir::NodeKind::kMap || node.host_table || !ir::as_shape(node.shape))
    return std::nullopt;
  Concatenation found{.cuts = {0}};
  for (Expr rest = node.value; rest->op == Op::kSelect; rest = rest->operands[2]) {
    const Expr& test = rest->operands[0];
    if (test->op != Op::kLess || test->operands[0]->op != Op::kIndex) break;
    const auto axis = static_cast<std::size_t>(test->operands[0]->id);
    const std::int64_t cut = ir::as_integer(test->operands[1]).value_or(0);
    if (cut <= found.cuts.back() || (found.count() > 0 && axis != found.axis)) break;
    found.axis = axis;
    found.cuts.push_back(cut);
  }
  if (found.count() == 0) return std::nullopt;
  found.cuts.push_back(length_of(node, found.axis));
  return found;
}

ir::Node stretch_of(const ir::Node& node, std::size_t axis, std::int64_t begin, std::int64_t end) {
  ir::Node part{.dtype = node.dtype, .shape = node.shape, .origins = node.origins};
  part.shape[axis] = end - begin;
  ir::Indices at = ir::indices(part.shape);
  at[axis] = at[axis] + begin;
  part.value = ir::substitute(node.value, at);
  return part;
}

std::optional<std::int64_t> slice_start(const ir::Graph& graph, const ir::Node& node,
                                        std::size_t axis) {
  if (node.kind != ir::NodeKind::kMap || node.value->op != Op::kLoad) return std::nullopt;
  ir::Extents shape = graph[node.value->id].shape;
  if (shape.size() != node.shape.size() || !ir::as_shape(shape)) return std::nullopt;
  shape[axis] = node.shape[axis];
  ir::Indices at = ir::indices(node.shape);
  const Expr start = node.value->operands[axis] - at[axis];
  at[axis] = node.value->operands[axis];
  if (shape != node.shape || at != node.value->operands) return std::nullopt;
  return ir::as_integer(start);
}

Expr concatenated(const ir::Graph& graph, const std::vector<int>& parts, std::size_t axis) {
  std::int64_t end = 0;
  for (const int part : parts) end += length_of(graph[part], axis);
  ir::Extents shape = graph[parts.front()].shape;
  shape[axis] = end;
  const ir::Indices whole = ir::indices(shape);
  Expr value;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    const std::int64_t length = length_of(graph[*part], axis);
    ir::Indices at = whole;
    at[axis] = ir::clamp(whole[axis] - (end - length), 0, length - 1);
    const Expr element = graph.read(*part, at);
    value = value.defined() ? ir::select(whole[axis] < end, element, value) : element;
    end -= length;
  }
  return value;
}

std::int64_t length_of(const ir::Node& node, std::size_t axis) {
  return ir::as_integer(node.shape[axis]).value();
}

}  // namespace pixweld::passes
