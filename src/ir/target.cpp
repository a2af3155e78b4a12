#include "ir/target.hpp"

#include "ir/rewrite.hpp"

namespace pixweld::ir {

bool can_compute(const Target& target, const Expr& expr) {
  const auto has_type = [&](DType dtype) {
    if (dtype == DType::kFloat64) return target.has_float64;
    return target.has_int64 || dtype_size(dtype) < 8;
  };
  bool able = has_type(expr->dtype);
  visit(expr, [&](const Expr& part) {
    if (is_uniform(part)) return;
    able = able && has_type(part->dtype);
    for (const Expr& operand : part->operands) able = able && has_type(operand->dtype);
  });
  return able;
}

}  // namespace pixweld::ir
