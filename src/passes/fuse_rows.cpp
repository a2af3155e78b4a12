// A softmax or a layer norm is several Maps, because substituting a reduction into the Map that
// broadcasts it would repeat it for each element. A work-group for each row repeats nothing.
#include <algorithm>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

constexpr int kMaxSize = 300;
// What lies between the reductions is computed again for each of them.
constexpr double kMostRepeatedWork = 100;

/// Substitutes Map `source` into Map `root`, if that leaves it with rows.
bool absorb(ir::Graph& graph, int root, int source, const Stop& ban) {
  const ir::Expr before = graph[root].value;
  const ir::Expr& added = graph[source].value;
  if (!ir::has_reduction(added) &&
      (!ir::has_reduction(before) || ir::work(added) > kMostRepeatedWork))
    return false;
  graph[root].value = with_inlined(graph, before, source);
  const bool has_rows = ir::as_rows(ir::place(graph, root)).has_value();
  const Stop stop = ban ? ban : overflow(graph[root].value, kMaxSize);
  if (!has_rows || stop) {
    if (has_rows && stop) graph[source].fusion_stop = *stop;
    graph[root].value = before;
    return false;
  }
  merge_origins(graph[root], graph[source]);
  ++graph.applied["fuse_rows"];
  return true;
}

}  // namespace

void fuse_rows(ir::Graph& graph, const ir::Target& target, const Stop& ban) {
  const NodeTable<bool> constant = find_constants(graph);
  NodeTable<std::set<int>> readers = find_readers(graph);
  const auto is_launched_map = [&](int id) {
    const ir::Node& node = graph[id];
    return node.kind == ir::NodeKind::kMap && !constant[id] && !node.host_table &&
           ir::can_compute(target, node.value);
  };
  // From the outputs back, so that a Map's readers have become one by the time it is reached.
  std::vector<int> order = ir::live_nodes(graph);
  std::ranges::reverse(order);
  for (const int id : order) {
    if (readers[id].size() != 1 || graph.is_output(id) || graph[id].home) continue;
    const int root = *readers[id].begin();
    if (!is_launched_map(id) || !is_launched_map(root) || !absorb(graph, root, id, ban)) continue;
    inherit_sources(graph, id, root, readers);
  }
}

}  // namespace pixweld::passes
