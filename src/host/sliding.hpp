#pragma once

#include "host/routines.hpp"

namespace pixweld::host {

/// Null unless the Map has a window to slide.
std::unique_ptr<Routine> prepare_sliding(const ir::FlatMap& map, const InstructionSet& set);

}  // namespace pixweld::host
