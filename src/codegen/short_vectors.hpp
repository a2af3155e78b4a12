#pragma once

#include "codegen/tunables.hpp"
#include "codegen/unit.hpp"

namespace pixweld::codegen {

/// The launches of a Map with no stages, for a GPU with float4 lanes or a limit on a kernel's
/// length. Each starts from a copy of `blank`. If nothing fits, it gives the shortest form.
std::vector<Generated> short_vectors(const Unit& blank, const ir::Graph& graph, int id,
                                     const Tunables& tunables);

}  // namespace pixweld::codegen
