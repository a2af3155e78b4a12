#pragma once

#include "ir/graph.hpp"
#include "ir/target.hpp"

namespace pixweld::passes {

/// Sums a window's columns in a Map of their own, unless it `may_slide` and can on this target.
void separate_windows(ir::Graph& graph, const ir::Target& target, bool may_slide);

}  // namespace pixweld::passes
