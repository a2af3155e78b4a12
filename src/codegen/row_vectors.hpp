// One row of an image on a CPU. Vectors cover its interior with no border tests, and a scalar loop
// does its ends.
#pragma once

#include "codegen/loop_nest.hpp"

namespace pixweld::codegen {

/// Columns `begin` to `end` of the row that kRow is bound to. `tuned_lanes` may be 0.
void write_row(Emitter& emitter, const LoopNest& nest, const ir::Expr& begin, const ir::Expr& end,
               const ir::Target& target, int tuned_lanes);

}  // namespace pixweld::codegen
