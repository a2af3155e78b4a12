#include "passes/optimize.hpp"

#include <algorithm>

#include "passes/passes.hpp"
#include "passes/short_kernels.hpp"

namespace pixweld::passes {

void optimize(ir::Graph& graph, const ir::Target& device, const CompileOptions& options,
              ir::Tuning& tuning) {
  check_names(options.disable);
  ir::Target target = device;
  target.half_precision = options.precision == Precision::kFp16;
  const auto ban = [&](std::string_view pass) -> Stop {
    if (std::ranges::count(options.disable, pass) != 0) return std::string(pass) + " is disabled";
    if (is_too_long_for(target, pass)) return kPassesInstructions;
    return std::nullopt;
  };
  const auto enabled = [&](std::string_view pass) { return !ban(pass); };

  const bool gpu = target.kind == ir::DeviceKind::kGpu;
  // The host executor has no stages, and inlines a stencil's source as any other Map.
  const bool stencils = target.kind != ir::DeviceKind::kHost || !enabled("fuse_stencils");

  separate_outputs(graph);
  choose_samplers(graph, target, options.disable, tuning);  // The Maps that stay can still fuse.
  round_portably(graph, target);                            // While each operator has its own Maps.
  if (enabled("inline_maps"))
    merge_pointwise(graph, target);  // Leaves views whole, for the next pass.
  fuse_stores(graph, target, ban("fuse_stores"));
  if (enabled("fuse_stores") && enabled("fuse_memory") && push_into_parts(graph))
    fuse_stores(graph, target, std::nullopt);
  // Before its convolutions are taken as siblings. A CPU's template reads from only one place.
  if (gpu && enabled("fuse_shortcuts")) fuse_shortcuts(graph, target);
  if (enabled("fold_scales")) {
    fold_scales(graph, target);  // Finds the scales in the fused stores.
    hoist_scales(graph);
  }
  if (enabled("fuse_siblings")) fuse_siblings(graph, target);
  if (enabled("fuse_memory")) {
    scatter_channels(graph, target);
    fuse_memory(graph, target, enabled("choose_layouts"));
  }
  const Stop pair_ban = enabled("fuse_depthwise") ? ban("tuned_kernels") : ban("fuse_depthwise");
  fuse_depthwise(graph, target, pair_ban);
  fuse_into_depthwise(graph, target, enabled("physical_padding"),
                      pair_ban ? pair_ban : ban("virtual_padding"));  // Its rows have margins.
  if (enabled("physical_padding")) pad_physically(graph, target);
  select_kernels(graph, target, options.disable, tuning);  // Adds Maps that pack the weights.
  inline_maps(graph, target, stencils, ban("inline_maps"));
  if (enabled("choose_layouts")) choose_layouts(graph);  // Now that it is known what has a buffer.
  if (gpu) fuse_rows(graph, target, ban("fuse_rows"));   // Rows follow from the layouts.
  fuse_loads(graph, target, ban("fuse_loads"));          // Needs strides, and so layouts.
  copy_raw_operands(graph);
  separate_windows(graph, target, enabled("sliding_windows"));  // Their readers are final by now.
  // After fuse_loads, since a Map with stages can be inlined no further.
  if (stencils) fuse_stencils(graph, target, enabled("inline_stencils"), ban("fuse_stencils"));
  split_long_maps(graph, target);  // Fusion stops short of the limit, but one operator may pass it.
  note_fixed_stops(graph);
  if (target.half_precision) narrow_storage(graph);
  fold_constants(graph);  // Late, so that weights are scaled, packed and narrowed in one go.
  if (gpu && enabled("constant_memory")) use_constant_memory(graph, target);
  if (enabled("reuse_memory"))
    reuse_memory(graph, target.overlap != ir::Overlap::kNone && enabled("concurrent_branches"));
}

}  // namespace pixweld::passes
