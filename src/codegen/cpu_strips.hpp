// What the CPUs' schedules share: each work-item walks some strips of the work.
#pragma once

#include <vector>

#include "codegen/emitter.hpp"

namespace pixweld::codegen {

/// The work-items that a CPU should spread this much work over.
std::int64_t cpu_items(double work, const ir::Target& target);
/// The other numbers that tuning may choose.
std::vector<std::int64_t> cpu_item_choices(const ir::Target& target);
/// The values of write_row()'s `tuned_lanes` that tuning may choose.
std::vector<std::int64_t> cpu_lane_choices(const ir::Target& target);
/// Opens the loop in which each item walks its `share` of the strips, counted by `variable`.
void open_strips(Emitter& emitter, int variable, const ir::Expr& strips, const ir::Expr& share);

}  // namespace pixweld::codegen
