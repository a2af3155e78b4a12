// On a CPU, a depthwise convolution takes in the convolution before it. Channels don't mix between
// the two, so cores can share them out with nothing computed twice.
#include <algorithm>

#include "ir/rewrite.hpp"
#include "kernels/convolution_depthwise.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using kernels::Convolution;

/// Whether `node` is a convolution that stores a function of each result and its channel, in the
/// order of its domain, and `operand` is just that.
bool feeds_plainly(const ir::Node& node, const ir::Operand& operand) {
  constexpr int kChannelAxis = 3;
  return node.kernel.problem == kernels::kConvolution && node.dtype == DType::kFloat32 &&
         ir::to_extents(node.kernel.domain) == operand.shape &&
         operand.value->operands == node.kernel.destination &&
         !ir::find_all(node.value, ir::Op::kResult).empty() &&
         std::ranges::all_of(node.value->variables, [](int axis) { return axis == kChannelAxis; });
}

}  // namespace

void fuse_into_depthwise(ir::Graph& graph, const ir::Target& target, bool may_pad,
                         const Stop& ban) {
  if (target.kind != ir::DeviceKind::kCpu) return;
  const NodeTable<std::set<int>> readers = find_readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    if (graph[id].kernel.problem != kernels::kConvolution) continue;
    const ir::Operand input = graph[id].kernel.operands[kernels::kInput];
    if (input.value->op != ir::Op::kLoad) continue;
    const int first = input.value->id;
    if (graph.is_output(first) || readers[first].size() != 1 || !feeds_plainly(graph[first], input))
      continue;
    if (loads_from(graph[id].value, first)) continue;
    const Convolution problem = Convolution::from(graph[first].kernel.attributes);
    const Convolution second = Convolution::from(graph[id].kernel.attributes);
    if (!second.depthwise()) continue;
    Stop stop = ban;
    if (problem.padded() && !may_pad) stop = "physical_padding is disabled";
    if (!kernels::gains_from_fusing(problem, second, target))
      stop = "no template is faster for it and the depthwise convolution after it together";
    if (stop) {
      graph[first].fusion_stop = *stop;
      continue;
    }
    kernels::Setup setup(graph, first);
    if (problem.padded()) {
      kernels::pad_input(setup);
      ++graph.applied["physical_padding"];
    }
    kernels::absorb_first(graph, first, id);
    merge_origins(graph[id], graph[first]);
    ++graph.applied["fuse_depthwise"];
  }
}

}  // namespace pixweld::passes
