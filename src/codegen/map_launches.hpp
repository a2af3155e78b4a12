// Picks the schedule for a Map.
#pragma once

#include <vector>

#include "codegen/tunables.hpp"
#include "codegen/unit.hpp"

namespace pixweld::codegen {

/// Each launch writes a part of the Map. With `shares_border`, a stencil leaves its border to the
/// host.
std::vector<Generated> map_launches(Unit unit, const ir::Graph& graph, int id,
                                    const Tunables& tunables, bool shares_border);

}  // namespace pixweld::codegen
