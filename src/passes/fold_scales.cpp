// scale * convolution(x, w) + shift becomes convolution(x, scale * w) + shift.
#include "kernels/convolution_setup.hpp"
#include "passes/affine.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {

void fold_scales(ir::Graph& graph, const ir::Target& target) {
  const NodeTable<bool> constant = find_constants(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Kernel& kernel = graph[id].kernel;
    if (kernel.problem != kernels::kConvolution ||
        !reads_constants(kernel.operands[kernels::kWeights].value, constant))
      continue;
    const Affine affine = find_affine(ir::result(DType::kFloat32), graph[id].value, constant);
    if (affine.scale == ir::real(DType::kFloat32, 1)) continue;
    const auto scaled = scaled_weights(graph, id, affine.scale, target);
    if (!scaled) continue;
    replace_by_shift(graph, id, affine.whole, affine.shift);
    ir::Operand& weights = graph[id].kernel.operands[kernels::kWeights];
    weights.value = graph.read(*scaled, ir::indices(weights.shape));
    ++graph.applied["fold_scales"];
  }
}

}  // namespace pixweld::passes
