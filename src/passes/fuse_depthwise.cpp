// On a GPU, a depthwise convolution becomes the load function of the 1x1 convolution after it.
// That saves a launch, and its results never reach global memory.
#include <algorithm>

#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using kernels::Convolution;

// The window is written out in each of a template's loads.
constexpr std::int64_t kMaxTaps = 25;
constexpr int kMaxLoadSize = 200;

/// Whether the node is a depthwise convolution that stores its results in its domain's order.
bool is_plain_depthwise(const ir::Node& node) {
  if (node.kind != ir::NodeKind::kKernel || node.kernel.problem != kernels::kConvolution)
    return false;
  const Convolution problem = Convolution::from(node.kernel.attributes);
  return problem.depthwise() && problem.depth() <= kMaxTaps &&
         node.shape == ir::to_extents(node.kernel.domain) &&
         node.kernel.destination == ir::indices(node.shape);
}

/// Whether `reader` is a 1x1 convolution that uses node `id` as its input, and in no other way.
bool is_pointwise_of(const ir::Graph& graph, const ir::Node& reader, int id) {
  if (reader.kind != ir::NodeKind::kKernel || reader.kernel.problem != kernels::kConvolution)
    return false;
  const Convolution problem = Convolution::from(reader.kernel.attributes);
  ir::Node others = reader;
  others.kernel.operands[kernels::kInput].value = 0;
  return problem.depth() == problem.channels && problem.kernel_height * problem.kernel_width == 1 &&
         reader.kernel.operands[kernels::kInput].value ==
             graph.read(id, ir::indices(graph[id].shape)) &&
         std::ranges::count(ir::sources(others), id) == 0;
}

/// The depthwise node's element. It adds a Map for the weights, with the channels innermost.
Expr written_out(ir::Graph& graph, int id) {
  const ir::Kernel kernel = graph[id].kernel;
  const Convolution problem = Convolution::from(kernel.attributes);
  const ir::Extents shape =
      ir::to_extents({problem.kernel_height, problem.kernel_width, problem.channels});
  const ir::Indices tap = ir::indices(shape);
  const int weights = graph.add_map(
      shape, ir::substitute(kernel.operands[kernels::kWeights].value, {tap[2], tap[0], tap[1], 0}),
      id);

  const ir::Indices at = ir::indices(graph[id].shape);
  Expr sum = ir::real(DType::kFloat32, 0);
  for (std::int64_t row = 0; row < problem.kernel_height; ++row) {
    for (std::int64_t column = 0; column < problem.kernel_width; ++column) {
      const Expr y = at[1] * problem.stride_y + (row * problem.dilation_y - problem.pad_top);
      const Expr x = at[2] * problem.stride_x + (column * problem.dilation_x - problem.pad_left);
      const Expr inside = (y >= 0) & (y < problem.height) & (x >= 0) & (x < problem.width);
      const Expr input = ir::substitute(
          kernel.operands[kernels::kInput].value,
          {at[0], ir::clamp(y, 0, problem.height - 1), ir::clamp(x, 0, problem.width - 1), at[3]});
      sum = ir::select(inside, sum + input * graph.read(weights, {row, column, at[3]}), sum);
    }
  }
  return ir::rewrite(graph[id].value, ir::Op::kResult, [&](const Expr&) { return sum; });
}

}  // namespace

void fuse_depthwise(ir::Graph& graph, const ir::Target& target, const Stop& ban) {
  if (target.kind != ir::DeviceKind::kGpu) return;
  const NodeTable<std::set<int>> readers = find_readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    if (!is_plain_depthwise(graph[id]) || graph.is_output(id) || readers[id].size() != 1) continue;
    const int reader = *readers[id].begin();
    if (!is_pointwise_of(graph, graph[reader], id)) continue;
    if (ban) {
      graph[id].fusion_stop = *ban;
      continue;
    }
    const Expr element = written_out(graph, id);
    if (const Stop stop = overflow(element + graph[reader].value, kMaxLoadSize)) {
      graph[id].fusion_stop = *stop;
      continue;
    }

    ir::Kernel fused = graph[reader].kernel;
    fused.operands[kernels::kInput].value = element;
    const auto time = [&](const ir::Kernel& kernel) {
      return kernels::with_launch(kernels::fewest_cycles(kernel, target));
    };
    if (time(fused) >= time(graph[id].kernel) + time(graph[reader].kernel)) {
      graph[id].fusion_stop = "one launch with the 1x1 convolution after it would be slower";
      continue;
    }
    graph[reader].kernel = std::move(fused);
    merge_origins(graph[reader], graph[id]);
    ++graph.applied["fuse_depthwise"];
  }
}

}  // namespace pixweld::passes
