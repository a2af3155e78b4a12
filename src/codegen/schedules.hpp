// The ways that a node becomes a kernel.
#pragma once

#include "codegen/sliding.hpp"
#include "codegen/tunables.hpp"
#include "codegen/unit.hpp"
#include "ir/rows.hpp"

namespace pixweld::codegen {

/// For CPUs: a work-item walks a strip of rows, with vectors along each.
Generated row_strips(Unit& unit, const LoopNest& nest, const Tunables& tunables);
/// For GPUs: a work-item computes one element or one short vector; or a work-group computes one
/// element, where a few come from long reductions.
Generated register_blocks(Unit& unit, const LoopNest& nest, const Tunables& tunables);
/// Whether register_blocks() would give each element a work-group.
bool shares_reductions(const LoopNest& nest, const ir::Target& target);
/// For GPUs: a work-group shares a row's reductions, and then its elements.
Generated group_rows(Unit& unit, int id, const ir::Rows& rows);
/// For images on CPUs and on GPUs: a Map and its stages.
Generated line_buffers(Unit& unit, const ir::Graph& graph, std::vector<Stage> group,
                       const Tunables& tunables);
Generated tiles(Unit& unit, const ir::Graph& graph, std::vector<Stage> group,
                const Tunables& tunables);
/// For CPUs and for GPUs: a Map with a window, by running sums.
Generated sliding_strips(Unit& unit, const Sliding& sliding, const Tunables& tunables);
Generated sliding_tiles(Unit& unit, const Sliding& sliding, const Tunables& tunables);
/// One phase of a Kernel node's template, with its load and store functions.
Generated instantiate_template(Unit& unit, const ir::Graph& graph, int id, const ir::Phase& phase);

/// For Emitter::sample(): a work-item in the middle group of those that cover `count`.
inline ir::Expr middle_item(const ir::Expr& count, std::int64_t group_size) {
  return count / (2 * group_size) * group_size + local_id();
}

/// Maps give the same bits whether or not the device has a fused multiply-add.
inline constexpr const char* kMapHeading = "#pragma OPENCL FP_CONTRACT OFF\nKERNEL {\n";

}  // namespace pixweld::codegen
