// The passes on the graph. optimize.cpp gives their order. A pass with a `ban` changes nothing,
// but gives that as the reason for what it would have fused.
#pragma once

#include "ir/graph.hpp"
#include "ir/target.hpp"
#include "ir/tuning.hpp"
#include "passes/fusion_stop.hpp"

namespace pixweld::passes {

/// Makes each output a Map or Kernel of its own, so that each has a buffer and a step.
void separate_outputs(ir::Graph& graph);
/// For a device whose floats round toward zero, or whose division is inexact: spells out rounding
/// to nearest wherever it decides an integer. The result is right in either rounding mode.
void round_portably(ir::Graph& graph, const ir::Target& target);
/// Joins elementwise Maps, so that x * sigmoid(x) is one reader of x.
void merge_pointwise(ir::Graph& graph, const ir::Target& target);
/// Moves the elementwise Maps and rearrangements that follow a Kernel into its store.
void fuse_stores(ir::Graph& graph, const ir::Target& target, const Stop& ban);
/// Moves an elementwise Map from after a concatenation to before it. Returns whether it did.
bool push_into_parts(ir::Graph& graph);
/// Makes one convolution of the sum of two 1x1 convolutions.
void fuse_shortcuts(ir::Graph& graph, const ir::Target& target);
/// Makes one convolution of the 1x1 convolutions of one input.
void fuse_siblings(ir::Graph& graph, const ir::Target& target);
/// Has convolutions write each channel to where a shuffle would have moved it.
void scatter_channels(ir::Graph& graph, const ir::Target& target);
/// Has the parts of a concatenation written in place, so that it needs no step.
void fuse_memory(ir::Graph& graph, const ir::Target& target, bool chooses_layouts);
/// Multiplies a convolution's weights by the constant scale of each filter, such as batch norm's.
void fold_scales(ir::Graph& graph, const ir::Target& target);
/// Moves a constant scale from an operand of a product of two activations to its result.
void hoist_scales(ir::Graph& graph);
/// Makes a depthwise convolution the load function of the 1x1 convolution after it, on GPUs.
void fuse_depthwise(ir::Graph& graph, const ir::Target& target, const Stop& ban);
/// Joins a convolution to the depthwise one that reads it, in a CPU's template for the two.
/// That template needs the first one's input padded physically, if at all.
void fuse_into_depthwise(ir::Graph& graph, const ir::Target& target, bool may_pad, const Stop& ban);
/// Has a Kernel write a convolution's input inside a margin of zeros, where that is faster.
void pad_physically(ir::Graph& graph, const ir::Target& target);
/// Gives each Kernel the template and the tunables with the lowest estimate.
void select_kernels(ir::Graph& graph, const ir::Target& target,
                    const std::vector<std::string>& disabled, ir::Tuning& tuning);
/// Settles each Map's offer of the texture sampler: it becomes that Kernel, or stays a plain Map.
void choose_samplers(ir::Graph& graph, const ir::Target& target,
                     const std::vector<std::string>& disabled, ir::Tuning& tuning);
/// Substitutes Maps into their readers wherever that costs less than a buffer.
/// With `leave_stencils`, a Map whose neighbouring elements are read is left for fuse_stencils.
void inline_maps(ir::Graph& graph, const ir::Target& target, bool leave_stencils, const Stop& ban);
/// Stages the Maps that stencils read, or if it `substitutes`, inlines those where that is cheaper.
void fuse_stencils(ir::Graph& graph, const ir::Target& target, bool substitutes, const Stop& ban);
/// Orders each buffer's axes in memory as its writer and its readers walk them.
void choose_layouts(ir::Graph& graph);
/// Makes one Map of a row's statistics and the elements that use them, on GPUs.
void fuse_rows(ir::Graph& graph, const ir::Target& target, const Stop& ban);
/// Substitutes views, and cheap Maps, into the operands of Kernels.
void fuse_loads(ir::Graph& graph, const ir::Target& target, const Stop& ban);
/// Copies any raw operand that is not yet a view of the kind that its template needs.
void copy_raw_operands(ir::Graph& graph);
/// Sums a window's columns in a Map of their own, unless it `may_slide` and can on this target.
void separate_windows(ir::Graph& graph, const ir::Target& target, bool may_slide);
/// Stores weights and activations as float16 where a template reads them through a function.
void narrow_storage(ir::Graph& graph);
/// Computes the Maps that depend on constants alone.
void fold_constants(ir::Graph& graph);
/// The values of one such Map, for a pass that runs before they are folded.
std::shared_ptr<const HostData> constant_data(const ir::Graph& graph, int id);
/// Passes small constants to a GPU's Maps in constant memory, where neighbours read them alike.
void use_constant_memory(ir::Graph& graph, const ir::Target& target);
/// Lets values whose lives don't overlap share a buffer.
void reuse_memory(ir::Graph& graph, bool branches_overlap);

}  // namespace pixweld::passes
