#pragma once

#include <cstdint>

#include "ir/graph.hpp"

namespace pixweld::passes {

/// Whether the graph provably does the same to each of `batch` items, and to each by itself. The
/// items lie along the first axis of every output, and of every input whose first axis is that
/// long. The graph has fixed sizes and is not yet optimised.
bool items_are_independent(const ir::Graph& graph, std::int64_t batch);

}  // namespace pixweld::passes
