#include "passes/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "ir/cost.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::passes {

using ir::Expr;
using ir::Op;

NodeTable<std::set<int>> find_readers(const ir::Graph& graph) {
  NodeTable<std::set<int>> readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    for (const int source : ir::sources(graph[id])) readers[source].insert(id);
  }
  return readers;
}

void inherit_sources(const ir::Graph& graph, int id, int heir, NodeTable<std::set<int>>& readers) {
  for (const int source : ir::sources(graph[id])) {
    readers[source].erase(id);
    readers[source].insert(heir);
  }
}

NodeTable<bool> find_constants(const ir::Graph& graph) {
  NodeTable<bool> constant(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    constant[id] = node.kind == ir::NodeKind::kConstant ||
                   (node.kind == ir::NodeKind::kMap && !graph.is_output(id) && !node.home &&
                    ir::as_shape(node.shape) && ir::find_all(node.value, Op::kParameter).empty() &&
                    std::ranges::all_of(ir::sources(node), [&](int source) {
                      return static_cast<bool>(constant[source]);
                    }));
  }
  return constant;
}

bool is_view(const ir::Node& node) {
  return node.kind == ir::NodeKind::kMap && node.value->op == Op::kLoad &&
         std::ranges::none_of(node.value->operands,
                              [](const Expr& at) { return at->reads_memory; });
}

bool reads_pointwise(const ir::Graph& graph, int reader, int source) {
  const ir::Node& node = graph[reader];
  if (node.kind != ir::NodeKind::kMap || node.shape != graph[source].shape) return false;
  const ir::Indices own = ir::indices(node.shape);
  return std::ranges::all_of(ir::find_all(node.value, Op::kLoad), [&](const Expr& load) {
    return load->id != source || load->operands == own;
  });
}

bool loads_from(const Expr& expr, int source) {
  return std::ranges::any_of(ir::find_all(expr, Op::kLoad),
                             [&](const Expr& load) { return load->id == source; });
}

bool has_operand_from(const ir::Node& node, int source) {
  return std::ranges::any_of(node.kernel.operands, [&](const ir::Operand& operand) {
    return loads_from(operand.value, source);
  });
}

bool is_operand(const ir::Graph& graph, int id, const NodeTable<std::set<int>>& readers) {
  return std::ranges::any_of(readers[id],
                             [&](int reader) { return has_operand_from(graph[reader], id); });
}

std::vector<int> order_by(const std::vector<int>& depths) {
  std::vector<int> order(depths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int axis) { return depths[static_cast<std::size_t>(axis)]; });
  return order;
}

std::vector<int> order_of_walk(const ir::Indices& coordinates) {
  std::vector<int> depths;
  for (const Expr& at : coordinates)
    depths.push_back(at->variables.empty() ? -1 : at->variables.back());
  return order_by(depths);
}

bool fits_buffer(std::int64_t elements, DType dtype, const ir::Target& target) {
  return elements <= kMaxElements &&
         elements * static_cast<std::int64_t>(dtype_size(dtype)) <= target.max_buffer_bytes;
}

Stop overflow(const Expr& expr, int max_size) {
  std::set<int> buffers;
  for (const Expr& load : ir::find_all(expr, Op::kLoad)) buffers.insert(load->id);
  if (buffers.size() > kMaxFusedBuffers) return kHasTooManyBuffers;
  if (ir::code_size(expr) > max_size) return "the fused code would be too long";
  return std::nullopt;
}

Expr with_inlined(const ir::Graph& graph, const Expr& expr, int source) {
  return ir::rewrite(expr, Op::kLoad, [&](const Expr& load) {
    return load->id == source ? ir::substitute(graph[source].value, load->operands) : load;
  });
}

void widen_loads(ir::Graph& graph, int id, DType declared, const std::set<int>& readers) {
  for (const int reader : readers) {
    ir::rewrite_loads(graph[reader], [&](const Expr& load) {
      return load->id == id ? ir::cast(declared, graph.read(id, load->operands)) : load;
    });
  }
}

void merge_origins(ir::Node& node, const ir::Node& other) {
  std::vector<int> all;
  std::ranges::set_union(node.origins, other.origins, std::back_inserter(all));
  node.origins = std::move(all);
}

}  // namespace pixweld::passes
