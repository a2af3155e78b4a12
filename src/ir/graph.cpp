#include "ir/graph.hpp"

#include <algorithm>
#include <set>

#include "base/check.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::ir {

int Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

Expr Graph::read(int id, Indices at) const {
  const Node& node = (*this)[id];
  expect(at.size() == node.shape.size(), "a load has a coordinate for each axis");
  std::optional<Interval> range;
  if (node.kind == NodeKind::kMap) range = node.value->range;
  return load(id, node.dtype, std::move(at), range);
}

int Graph::add_map(const Extents& shape, const Expr& value, int like) {
  std::vector<int> origins = (*this)[like].origins;
  if (origins.size() > 1) origins.resize(1);
  return add({.dtype = value->dtype, .shape = shape, .value = value, .origins = origins});
}

bool Graph::is_output(int id) const { return std::ranges::count(outputs, id) != 0; }

std::vector<Expr> expressions(const Node& node) {
  std::vector<Expr> all;
  if (node.value.defined()) all.push_back(node.value);
  for (const Operand& operand : node.kernel.operands) all.push_back(operand.value);
  return all;
}

void rewrite_loads(Node& node, const std::function<Expr(const Expr&)>& replace) {
  if (node.value.defined()) node.value = rewrite(node.value, Op::kLoad, replace);
  for (Operand& operand : node.kernel.operands)
    operand.value = rewrite(operand.value, Op::kLoad, replace);
}

std::vector<int> sources(const Node& node) {
  std::vector<int> ids = node.parts;
  for (const Expr& expr : expressions(node)) {
    for (const Expr& found : find_all(expr, Op::kLoad)) ids.push_back(found->id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::vector<int> step_sources(const Graph& graph, int id) {
  std::set<int> ids;
  std::vector<int> members = graph[id].stages;
  members.push_back(id);
  for (const int member : members) {
    for (const int source : sources(graph[member])) {
      if (!graph[source].is_stage) ids.insert(source);
    }
  }
  return {ids.begin(), ids.end()};
}

std::vector<int> live_nodes(const Graph& graph) {
  struct Visit {
    int id;
    bool sources_done;
  };
  // Depth first, with a stack of its own, since a network may be thousands of nodes deep.
  std::vector<Visit> stack;
  const auto push = [&](const std::vector<int>& ids) {
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) stack.push_back({*id, false});
  };
  std::vector<bool> seen(graph.nodes.size());
  std::vector<int> order;
  push(graph.outputs);
  while (!stack.empty()) {
    const auto [id, sources_done] = stack.back();
    stack.pop_back();
    if (sources_done) {
      order.push_back(id);
    } else if (!seen[static_cast<std::size_t>(id)]) {
      seen[static_cast<std::size_t>(id)] = true;
      stack.push_back({id, true});
      push(sources(graph[id]));
    }
  }
  return order;
}

}  // namespace pixweld::ir
