// A GPU's constant cache gives one value to many work-items at once, but takes their requests in
// turn where they differ. So it is for small constants that neighbouring items read at one place,
// in a loop. A few loads outside any loop gain nothing from it.
#include <algorithm>
#include <map>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

/// The variables of a Map that have one value across many neighbouring work-items.
std::set<int> uniform_variables(const ir::Node& node) {
  // Longer loops may be shared out among a work-group.
  constexpr double kShortLoop = 64;
  constexpr double kLongRun = 512;
  std::set<int> uniform;
  for (const Expr& loop : ir::find_all(node.value, ir::Op::kReduce)) {
    if (ir::typical(loop->operands[1]) <= kShortLoop) uniform.insert(loop->operands[0]->id);
  }
  const std::vector<int> order = ir::memory_order(node);
  double run = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const double size = ir::typical(node.shape[static_cast<std::size_t>(*axis)]);
    const bool is_unrolled = run * size <= ir::kShortAxis;
    if (is_unrolled || run >= kLongRun) uniform.insert(*axis);
    run *= size;
  }
  return uniform;
}

/// For each constant that the step reads: whether all its loads are uniform, and in loops.
std::map<int, bool> find_uniform_reads(const ir::Graph& graph, int id) {
  std::map<int, bool> reads;
  std::vector<int> members = graph[id].stages;
  members.push_back(id);
  for (const int member : members) {
    const std::set<int> uniform = uniform_variables(graph[member]);
    for (const Expr& load : ir::find_all(graph[member].value, ir::Op::kLoad)) {
      if (graph[load->id].kind != ir::NodeKind::kConstant) continue;
      bool& all = reads.try_emplace(load->id, true).first->second;
      all = all && ir::is_in_loop(load) && std::ranges::includes(uniform, load->variables);
    }
  }
  return reads;
}

}  // namespace

void use_constant_memory(ir::Graph& graph, const ir::Target& target) {
  // About what the cache holds. Drivers round buffers up, and have constants of their own.
  constexpr std::int64_t kCacheBytes = 8192;
  const std::int64_t budget = std::min(kCacheBytes, target.constant_memory_bytes / 4);
  const int most = target.max_constant_arguments / 2;
  for (const int id : ir::live_nodes(graph)) {
    ir::Node& node = graph[id];
    if (node.kind != ir::NodeKind::kMap || node.is_stage || node.host_table ||
        !ir::can_compute(target, node.value))
      continue;
    std::int64_t bytes = 0;
    for (const auto& [source, is_uniform] : find_uniform_reads(graph, id)) {
      const auto size = static_cast<std::int64_t>(graph[source].data->size());
      if (!is_uniform || bytes + size > budget || std::ssize(node.constant_sources) >= most)
        continue;
      bytes += size;
      node.constant_sources.push_back(source);
      ++graph.applied["constant_memory"];
    }
  }
}

}  // namespace pixweld::passes
