// Maps whose elements depend on their row's statistics, as a softmax's or a layer norm's do.
#pragma once

#include <optional>

#include "ir/plan.hpp"

namespace pixweld::ir {

/// A Map in terms of two variables: 0 is the row, and 1 the place in it.
struct Rows {
  Expr count;
  std::int64_t length = 0;
  Expr position;
  Expr value;
};

/// The Map's rows, if it has reductions and each is the same all along a row. A row is the
/// innermost axis or an equal part of it, and is at least as long as the reductions.
std::optional<Rows> as_rows(const FlatMap& map);

}  // namespace pixweld::ir
