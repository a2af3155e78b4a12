#pragma once

#include <string>
#include <vector>

#include "ir/graph.hpp"
#include "ir/target.hpp"
#include "ir/tuning.hpp"

namespace pixweld::passes {

/// Refuses a name that optimizations() doesn't list.
void check_names(const std::vector<std::string>& disabled);
/// For code generation: the device as it would be without the disabled features of Maps' schedules.
ir::Target without(ir::Target target, const std::vector<std::string>& disabled);

/// Rewrites a lowered graph until each live Map and Kernel is one step for `device`.
/// `options.device` is not read. Refuses a name in `options.disable` that is no optional pass.
void optimize(ir::Graph& graph, const ir::Target& device, const CompileOptions& options,
              ir::Tuning& tuning);

}  // namespace pixweld::passes
