// The rows that one of a team's devices holds in each phase, chosen so that little is copied.
#pragma once

#include <vector>

#include "api/bands.hpp"
#include "passes/band_phases.hpp"
#include "pixweld/pipeline.hpp"

namespace pixweld::api {

/// One device's band in each phase.
using Route = std::vector<Band>;

/// For a stretch of `units`. An alignment is that at which host memory is used in place, by this
/// device or by all of the team; it is 0 where that cannot be done.
Route find_route(const std::vector<passes::BandPhase>& phases, const passes::Rows& stretch,
                 std::int64_t units, std::size_t own_alignment, std::size_t team_alignment);

/// Whether the band's results hold no other band's rows, and start at aligned addresses.
bool can_write_in_place(const passes::BandPhase& phase, const Band& band, std::size_t alignment);
/// Whether both are cut from one tensor, along the same axis.
bool is_same_source(const passes::CutInput& a, const passes::CutInput& b);

/// Adds the bytes that an OpenCL device with that alignment moves, for aligned inputs on the host.
void count_copies(Explanation& explanation, const std::vector<passes::BandPhase>& phases,
                  const Route& route, std::size_t alignment, bool is_in_place);

}  // namespace pixweld::api
