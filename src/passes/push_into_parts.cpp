// f(concat(a, b)) becomes concat(f(a), f(b)), so that f can reach the stores of a and b.
#include <algorithm>

#include "passes/analysis.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

/// The nodes that the concatenation joins, if each is computed for it alone and one is a Kernel.
std::vector<int> own_parts(const ir::Graph& graph, int id, const Concatenation& form,
                           const NodeTable<std::set<int>>& readers) {
  std::vector<int> parts;
  for (std::size_t i = 0; i < form.count(); ++i) {
    const ir::Node stretch = stretch_of(graph[id], form.axis, form.cuts[i], form.cuts[i + 1]);
    if (!slice_start(graph, stretch, form.axis)) return {};
    const int part = stretch.value->id;
    const ir::Node& node = graph[part];
    if (readers[part].size() != 1 || graph.is_output(part) || !node.value.defined() ||
        node.kernel.raw || node.host_table || node.shape != stretch.shape ||
        std::ranges::count(parts, part) != 0)
      return {};
    parts.push_back(part);
  }
  const auto is_kernel = [&](int part) { return graph[part].kind == ir::NodeKind::kKernel; };
  return std::ranges::any_of(parts, is_kernel) ? parts : std::vector<int>();
}

}  // namespace

bool push_into_parts(ir::Graph& graph) {
  const NodeTable<std::set<int>> readers = find_readers(graph);
  std::set<int> changed;
  for (const int id : ir::live_nodes(graph)) {
    const auto form = as_concatenation(graph[id]);
    if (!form || changed.contains(id) || graph.is_output(id) || readers[id].size() != 1) continue;
    const int reader = *readers[id].begin();
    if (changed.contains(reader) || !reads_pointwise(graph, reader, id)) continue;
    std::vector<int> parts = own_parts(graph, id, *form, readers);
    if (parts.empty()) continue;

    ir::Node whole = graph[reader];
    whole.value = with_inlined(graph, whole.value, id);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      ir::Node stretch = stretch_of(whole, form->axis, form->cuts[i], form->cuts[i + 1]);
      if (graph[parts[i]].kind == ir::NodeKind::kMap) {
        stretch.value = with_inlined(graph, stretch.value, parts[i]);
        merge_origins(stretch, graph[parts[i]]);
      }
      parts[i] = graph.add(std::move(stretch));
    }
    graph[reader].value = concatenated(graph, parts, form->axis);
    graph[reader].origins = graph[id].origins;
    graph[reader].inverse.reset();
    changed.insert(reader);
  }
  return !changed.empty();
}

}  // namespace pixweld::passes
