// Divides an image between a kernel, which gets the interior and no border tests, and the host.
#pragma once

#include "codegen/sliding.hpp"
#include "codegen/stages.hpp"

namespace pixweld::codegen {

/// Narrows each stage to what the interior needs, and gives the rest, with nodes' ids standing for
/// the plan's buffers. Work that has no border stays as it is.
std::optional<ir::HostBorder> leave_border(const ir::Graph& graph, std::vector<Stage>& group);
std::optional<ir::HostBorder> leave_border(const ir::Graph& graph, Sliding& sliding);

}  // namespace pixweld::codegen
