#pragma once

#include "ir/plan.hpp"
#include "ir/target.hpp"
#include "ir/tuning.hpp"

namespace pixweld::codegen {

/// The plan for an optimised graph: a step for each live Map and Kernel. With `shares_borders`,
/// the kernels of stencils leave their borders to the host.
ir::Plan make_plan(const ir::Graph& graph, const ir::Target& target, ir::Tuning& tuning,
                   bool shares_borders = false);

}  // namespace pixweld::codegen
