#include "passes/optimize.hpp"

#include <algorithm>
#include <array>

#include "base/check.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

constexpr std::array kOptional{
    "fuse_stores",     "fold_scales",   "tuned_kernels",       "inline_maps",     "choose_layouts",
    "fuse_loads",      "fuse_stencils", "inline_stencils",     "reuse_memory",    "split_k",
    "virtual_padding", "sub_groups",    "concurrent_branches", "command_buffers", "tuning_table",
    "tensor_cores",    "warp_groups",   "fuse_depthwise"};

void check_names(const std::vector<std::string>& disabled) {
  for (const std::string& name : disabled) {
    if (std::ranges::count(kOptional, name) != 0) continue;
    std::string known;
    for (const std::string_view pass : kOptional)
      known += fmt::format("{}{}", known.empty() ? "" : ", ", pass);
    refuse("disable: there is no optional pass '{}'; the passes are {}", name, known);
  }
}

}  // namespace

void optimize(ir::Graph& graph, const ir::Target& device, const CompileOptions& options,
              ir::Tuning& tuning) {
  check_names(options.disable);
  ir::Target target = device;
  target.half_precision = options.precision == Precision::kFp16;
  const auto enabled = [&](std::string_view pass) {
    return std::ranges::count(options.disable, pass) == 0;
  };

  const bool stencils = enabled("fuse_stencils") && target.kind != ir::DeviceKind::kHost;

  separate_outputs(graph);
  if (enabled("inline_maps")) merge_pointwise(graph);  // Leaves views whole, for the next pass.
  if (enabled("fuse_stores")) fuse_stores(graph, target);
  if (enabled("fold_scales")) fold_scales(graph);  // Finds the scales in the fused stores.
  if (enabled("fuse_depthwise") && enabled("tuned_kernels")) fuse_depthwise(graph, target);
  select_kernels(graph, target, options.disable, tuning);  // Adds Maps that pack the weights.
  if (enabled("inline_maps")) inline_maps(graph, stencils || !enabled("fuse_stencils"));
  if (enabled("choose_layouts")) choose_layouts(graph);  // Now that it is known what has a buffer.
  if (enabled("fuse_loads")) fuse_loads(graph, target);  // Needs strides, and so layouts.
  copy_raw_operands(graph);
  // After fuse_loads, since a Map with stages can be inlined no further.
  if (stencils) fuse_stencils(graph, target, enabled("inline_stencils"));
  if (target.half_precision) narrow_storage(graph);
  fold_constants(graph);  // Late, so that weights are scaled, packed and narrowed in one go.
  if (enabled("reuse_memory")) reuse_memory(graph);
}

}  // namespace pixweld::passes
