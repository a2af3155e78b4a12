// Expressions and graphs as text, for tests and debugging.
#include <fmt/core.h>

#include "ir/graph.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

std::string list_text(const std::vector<Expr>& exprs) {
  std::string text;
  for (const Expr& expr : exprs) text += (text.empty() ? "" : ", ") + to_string(expr);
  return text;
}

std::string node_text(const Node& node) {
  if (node.kind == NodeKind::kInput) return fmt::format("input {}", node.input);
  if (node.kind == NodeKind::kConstant) return "constant";
  if (node.kind == NodeKind::kScratch) return "scratch";
  if (node.kind == NodeKind::kJoin) {
    std::string text = "join";
    for (const int part : node.parts) text += fmt::format(" n{}", part);
    return text;
  }
  if (node.kind == NodeKind::kMap) return to_string(node.value);
  std::string text = fmt::format("{} {}", node.kernel.problem, node.kernel.implementation);
  for (const Operand& operand : node.kernel.operands) {
    text += fmt::format("\n    {} = {}", operand.name, to_string(operand.value));
  }
  return text +
         fmt::format("\n    [{}] = {}", list_text(node.kernel.destination), to_string(node.value));
}

}  // namespace

std::string to_string(const Expr& expr) {
  const auto& operands = expr->operands;
  const std::string_view name = op_name(expr->op);
  switch (expr->op) {
    case Op::kConstant:
      return is_float(expr->dtype) ? fmt::format("{}", expr->value.real)
                                   : fmt::format("{}", expr->value.integer);
    case Op::kIndex:
      return fmt::format("i{}", expr->id);
    case Op::kParameter:
      return fmt::format("p{}", expr->id);
    case Op::kResult:
      return "result";
    case Op::kLoad:
      return fmt::format("n{}[{}]", expr->id, list_text(operands));
    case Op::kCast:
    case Op::kSaturate:
      return fmt::format("{}<{}>({})", name, dtype_name(expr->dtype), list_text(operands));
    case Op::kReduce:
      return fmt::format("reduce<{}>({})", op_name(expr->combine), list_text(operands));
    default:
      if (name.size() > 2) return fmt::format("{}({})", name, list_text(operands));
      return fmt::format("({} {} {})", to_string(operands[0]), name, to_string(operands[1]));
  }
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (const int id : live_nodes(graph)) {
    const Node& node = graph[id];
    text += fmt::format("n{}: {}[{}] = {}\n", id, dtype_name(node.dtype), list_text(node.shape),
                        node_text(node));
  }
  return text;
}

}  // namespace pixweld::ir
