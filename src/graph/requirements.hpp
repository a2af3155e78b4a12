// Limits on the numbers that an operator takes at run time, which its type rule cannot see.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/expr.hpp"

namespace pixweld::graph {

struct Requirement {
  ir::Expr condition;
  /// Such as "gamma must be positive". The error adds ", got" and the value.
  std::string message;
  /// A part of the condition.
  ir::Expr value;

  /// Refuses numbers, one for each parameter, that break it. It passes if one is unknown.
  void check(std::span<const std::optional<ir::Scalar>> numbers) const;
};

/// For a lowering. Each call that is given plain numbers is checked. A tensor's values and a
/// compiled function's arguments are not, so the operator must be safe with any.
void require(Requirement requirement);

}  // namespace pixweld::graph
