// A Kernel that feeds only a padded convolution can write inside a margin of zeros, and the
// convolution then checks nothing. The margin is zeroed once, so its buffer serves only values with
// the same margin. That costs memory, of which this pass spends a bounded share.
#include <algorithm>
#include <unordered_set>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "kernels/cpu_tiles.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using kernels::Convolution;

/// Elsewhere checks cost next to nothing: a GPU predicates its loads, and a CPU checks once for
/// many channels.
bool gains_from_margin(const Convolution& problem, const ir::Target& target) {
  return target.kind == ir::DeviceKind::kCpu && !problem.depthwise() &&
         problem.group_channels() <= kernels::kFewChannels;
}

/// The Kernel whose whole result is the convolution's input and nothing else.
std::optional<int> own_producer(const ir::Graph& graph, int id,
                                const NodeTable<std::set<int>>& readers) {
  const ir::Operand& input = graph[id].kernel.operands[kernels::kInput];
  if (input.value->op != ir::Op::kLoad) return std::nullopt;
  const int source = input.value->id;
  const ir::Node& node = graph[source];
  const bool is_own = node.kind == ir::NodeKind::kKernel && !node.kernel.raw && !node.home &&
                      node.shape == input.shape &&
                      input.value->operands == ir::indices(input.shape) &&
                      readers[source].size() == 1 && !graph.is_output(source);
  const auto loads_it = [&](const ir::Expr& expr) { return loads_from(expr, source); };
  if (!is_own || std::ranges::count_if(ir::expressions(graph[id]), loads_it) != 1)
    return std::nullopt;
  return source;
}

/// The same problem for an input that includes its padding.
Convolution with_margin(Convolution problem) {
  problem.height = std::max(problem.span_y(), problem.pad_top + problem.height);
  problem.width = std::max(problem.span_x(), problem.pad_left + problem.width);
  problem.pad_top = problem.pad_left = 0;
  return problem;
}

}  // namespace

void pad_physically(ir::Graph& graph, const ir::Target& target) {
  const NodeTable<std::set<int>> readers = find_readers(graph);
  const std::vector<int> order = ir::live_nodes(graph);
  // In elements: the largest result, with room for its margin.
  double budget = 0;
  for (const int id : order) {
    if (graph[id].kind == ir::NodeKind::kKernel)
      budget = std::max(budget, 2 * ir::typical_count(graph[id].shape));
  }
  std::unordered_set<ir::Expr> margins;
  for (const int id : order) {
    if (graph[id].kernel.problem != kernels::kConvolution) continue;
    const Convolution problem = Convolution::from(graph[id].kernel.attributes);
    if (!problem.padded() || !gains_from_margin(problem, target)) continue;
    const auto producer = own_producer(graph, id, readers);
    const Convolution padded = with_margin(problem);
    const ir::Extents shape{padded.batch, padded.height, padded.width, padded.channels};
    const double elements = ir::typical_count(shape);
    if (!producer || elements > static_cast<double>(kMaxElements) ||
        !fits_buffer(static_cast<std::int64_t>(elements), DType::kFloat32, target))
      continue;
    const ir::Indices at = ir::indices(graph[*producer].shape);
    ir::Home home{.group = *producer,
                  .elements = static_cast<std::int64_t>(elements),
                  .position = ir::flatten(
                      {at[0], at[1] + problem.pad_top, at[2] + problem.pad_left, at[3]}, shape),
                  .zeroed = true};
    if (!margins.contains(home.position)) {
      if (elements > budget) continue;
      budget -= elements;
      margins.insert(home.position);
    }

    graph[*producer].home = home;
    home.position = ir::flatten(ir::indices(shape), shape);
    const int whole = graph.add(
        {.kind = ir::NodeKind::kJoin, .shape = shape, .home = home, .parts = {*producer}});
    ir::Kernel& kernel = graph[id].kernel;
    kernel.operands[kernels::kInput].shape = shape;
    kernel.operands[kernels::kInput].value = graph.read(whole, ir::indices(shape));
    kernel.attributes = padded.attributes();
    kernel.padding = "physical";
    ++graph.applied["physical_padding"];
  }
}

}  // namespace pixweld::passes
