// Expressions as text, for tests and debugging.
#include <fmt/core.h>

#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

std::string list_text(const std::vector<Expr>& exprs) {
  std::string text;
  for (const Expr& expr : exprs) text += (text.empty() ? "" : ", ") + to_string(expr);
  return text;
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

}  // namespace pixweld::ir
