// Finding the flagged elements of a list, and sorting one, for lowerings. Positions are int32.
#pragma once

#include <functional>

#include "graph/lowering.hpp"

namespace pixweld::ops {

/// For each position below `length`, how many of those up to and including it are flagged.
Tensor running_count(std::int64_t length, const std::function<ir::Expr(const ir::Expr&)>& flagged);
/// How many are flagged in all, as a scalar. `running` is a running_count(), in any shape.
Tensor final_count(const Tensor& running);
/// The row-major positions of the first `count` flagged elements, which must exist.
Tensor flagged_positions(const Tensor& running, std::int64_t count);

/// Whether the item at the first position belongs strictly before the one at the second.
using Precedes = std::function<ir::Expr(const ir::Expr&, const ir::Expr&)>;
/// The positions below `length`, in the order of a stable sort.
Tensor sorted_positions(std::int64_t length, const Precedes& precedes);

/// The greatest number up to `most` that `holds` is true for, or 0. It must be true up to some
/// number and false above, and is asked only about 1 to `most`.
ir::Expr last_that_holds(std::int64_t most, const std::function<ir::Expr(const ir::Expr&)>& holds);
/// A list's element, or the nearest one where the position is outside it.
ir::Expr clamped_element(const Tensor& list, const ir::Expr& position);

}  // namespace pixweld::ops
