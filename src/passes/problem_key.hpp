#pragma once

#include <string>

#include "ir/graph.hpp"
#include "ir/target.hpp"

namespace pixweld::passes {

/// The tuning table's key for each Kernel, by its id: its problem, and what is fused around it.
/// They are taken before any is set up, so that no key depends on another Kernel's choice.
std::map<int, std::string> problem_keys(const ir::Graph& graph, const ir::Target& target);

}  // namespace pixweld::passes
