#include "graph/requirements.hpp"

#include "base/check.hpp"
#include "graph/context.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::graph {

void Requirement::check(std::span<const std::optional<ir::Scalar>> numbers) const {
  std::vector<ir::Scalar> parameters(numbers.size());
  for (const ir::Expr& parameter : ir::find_all(condition, ir::Op::kParameter)) {
    const auto slot = static_cast<std::size_t>(parameter->id);
    const std::optional<ir::Scalar> number = slot < numbers.size() ? numbers[slot] : std::nullopt;
    if (!number) return;
    parameters[slot] = ir::convert(ir::Op::kCast, parameter->dtype, *number);
  }
  if (ir::evaluate(condition, parameters).integer == 0)
    refuse("{}, got {}", message, ir::evaluate(value, parameters).as_double());
}

void require(Requirement requirement) {
  if (requirement.condition->reads_memory) return;
  if (ir::as_integer(requirement.condition)) return requirement.check({});
  Lowering::current().requirements.push_back(std::move(requirement));
}

}  // namespace pixweld::graph
