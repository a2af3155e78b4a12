// Convolutions work channels last. This pass carries that order through the Maps between them, so
// that the transposes around each convolution move nothing.
#include <algorithm>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

/// The order in which a Map walks its largest source contiguously.
std::vector<int> inherited_order(const ir::Graph& graph, const ir::Node& node,
                                 const NodeTable<bool>& constant) {
  Expr largest;
  double largest_count = 0;
  for (const Expr& load : ir::find_all(node.value, ir::Op::kLoad)) {
    const ir::Node& source = graph[load->id];
    const double count = ir::typical_count(source.shape);
    if (constant[load->id] || source.host_table || count <= largest_count) continue;
    largest = load;
    largest_count = count;
  }
  if (!largest.defined() || graph[largest->id].layout.empty()) return {};

  std::vector<int> depths(node.shape.size(), -1);
  const std::vector<int>& source_order = graph[largest->id].layout;
  for (std::size_t depth = 0; depth < source_order.size(); ++depth) {
    const Expr& at = largest->operands[static_cast<std::size_t>(source_order[depth])];
    for (const int axis : at->variables) {
      if (axis < ir::kMaxRank) depths[static_cast<std::size_t>(axis)] = static_cast<int>(depth);
    }
  }
  return order_by(depths);
}

}  // namespace

void choose_layouts(ir::Graph& graph) {
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<std::set<int>> readers = find_readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    ir::Node& node = graph[id];
    if (node.kind == ir::NodeKind::kInput || constant[id] || node.host_table || node.home ||
        graph.is_output(id) || is_operand(graph, id, readers)) {
      continue;
    }
    const auto view = std::ranges::find_if(readers[id], [&](int reader) {
      return is_view(graph[reader]) && is_operand(graph, reader, readers);
    });
    if (node.kind == ir::NodeKind::kKernel) {
      node.layout = order_of_walk(node.kernel.destination);
    } else if (view != readers[id].end()) {
      node.layout = order_of_walk(graph[*view].value->operands);
    } else {
      node.layout = inherited_order(graph, node, constant);
    }
    if (!std::ranges::is_sorted(node.layout)) ++graph.applied["choose_layouts"];
  }
}

}  // namespace pixweld::passes
