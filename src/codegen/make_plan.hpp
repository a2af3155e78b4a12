#pragma once

#include "ir/plan.hpp"
#include "ir/target.hpp"
#include "ir/tuning.hpp"

namespace pixweld::codegen {

/// The plan for an optimised graph: a step for each live Map and Kernel.
ir::Plan make_plan(const ir::Graph& graph, const ir::Target& target, ir::Tuning& tuning);

}  // namespace pixweld::codegen
