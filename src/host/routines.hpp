// The routines behind prepare().
#pragma once

#include "host/executor.hpp"
#include "host/simd/instruction_set.hpp"

namespace pixweld::host {

std::unique_ptr<Routine> prepare_map(const ir::FlatMap& map, const InstructionSet& set);
/// Null unless the Map has a window to slide.
std::unique_ptr<Routine> prepare_sliding(const ir::FlatMap& map, const InstructionSet& set);
std::unique_ptr<Routine> prepare_convolution(const ir::HostKernel& kernel,
                                             const InstructionSet& set);
std::unique_ptr<Routine> prepare_matching(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_surf_peaks(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_surf_descriptors(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_regions(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_scatter(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_statistics(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_selection(const ir::HostKernel& kernel);
std::unique_ptr<Routine> prepare_tracking(const ir::HostKernel& kernel);

}  // namespace pixweld::host
