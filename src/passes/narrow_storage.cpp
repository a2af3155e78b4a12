// Half the bytes for a network's weights and activations. Arithmetic stays in float32.
#include <algorithm>
#include <map>

#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/affine.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

bool reads_raw(const ir::Node& node, int source) {
  return std::ranges::any_of(node.kernel.operands, [&](const ir::Operand& operand) {
    return operand.access.raw && operand.value->id == source;
  });
}

/// Whether the element is one of the source's, at least in some places.
bool takes_unchanged(const ir::Expr& element, int source) {
  if (element->op == ir::Op::kSelect) {
    return takes_unchanged(element->operands[1], source) ||
           takes_unchanged(element->operands[2], source);
  }
  return element->op == ir::Op::kLoad && element->id == source;
}

/// Whether the source is one of the node's operands as it stands. What only takes part in an
/// operand, such as a fused bias or the sum that normalises it, is small, and may have any range.
bool multiplies_by(const ir::Node& node, int source) {
  if (node.kernel.raw) return false;
  return std::ranges::any_of(node.kernel.operands, [&](const ir::Operand& operand) {
    return takes_unchanged(operand.value, source);
  });
}

/// Whether the node takes the source's values as int32, as it does exact sums of integers.
bool reads_integers(const ir::Node& node, int source) {
  bool found = false;
  ir::visit(ir::expressions(node), [&](const ir::Expr& part) {
    if (part->op != ir::Op::kCast || part->dtype != DType::kInt32) return;
    found = found || (part->operands[0]->op == ir::Op::kLoad && part->operands[0]->id == source);
  });
  return found;
}

/// Whether it multiplies two activations and stores that with a tensor mixed in, as attention does
/// with its mask. Masks go far beyond float16, and a row of infinities has no softmax.
bool may_be_masked(const ir::Node& node, const NodeTable<bool>& constant) {
  return !reads_constants(node.kernel.operands[kernels::kWeights].value, constant) &&
         std::ranges::any_of(ir::find_all(node.value, ir::Op::kLoad),
                             [](const ir::Expr& load) { return !load->variables.empty(); });
}

/// The convolutions whose results reach another. The last ones keep all their digits.
NodeTable<bool> find_hidden_layers(const ir::Graph& graph,
                                   const NodeTable<std::set<int>>& readers) {
  const auto is_layer = [&](int id) {
    return graph[id].kind == ir::NodeKind::kKernel && !graph[id].kernel.raw;
  };
  NodeTable<bool> reaches(graph);
  NodeTable<bool> is_hidden(graph);
  const std::vector<int> order = ir::live_nodes(graph);
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    reaches[*id] = std::ranges::any_of(
        readers[*id], [&](int reader) { return is_layer(reader) || reaches[reader]; });
    is_hidden[*id] = reaches[*id] && is_layer(*id);
  }
  return is_hidden;
}

void narrow(ir::Graph& graph, int id, const std::set<int>& readers) {
  ir::Node& node = graph[id];
  node.dtype = DType::kFloat16;
  if (node.value.defined()) node.value = ir::cast(node.dtype, node.value);
  widen_loads(graph, id, DType::kFloat32, readers);
}

}  // namespace

void narrow_storage(ir::Graph& graph) {
  const NodeTable<std::set<int>> readers = find_readers(graph);
  const auto any_reader = [&](int id, const auto& test) {
    return std::ranges::any_of(readers[id], [&](int reader) { return test(graph[reader], id); });
  };
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<bool> is_hidden = find_hidden_layers(graph, readers);
  const auto gains = [&](int id) {
    return any_reader(id, multiplies_by) ||
           (is_hidden[id] && !constant[id] && !may_be_masked(graph[id], constant));
  };
  const auto may_narrow = [&](int id) {
    const ir::Node& node = graph[id];
    return (node.value.defined() || node.kind == ir::NodeKind::kJoin) && !node.kernel.raw &&
           node.dtype == DType::kFloat32 && !graph.is_output(id) && !any_reader(id, reads_raw) &&
           !any_reader(id, reads_integers);
  };
  // The nodes in one buffer have one type.
  std::map<int, std::vector<int>> groups;
  for (const int id : ir::live_nodes(graph)) groups[ir::group_of(graph, id)].push_back(id);
  for (const auto& [group, nodes] : groups) {
    if (std::ranges::none_of(nodes, gains) || !std::ranges::all_of(nodes, may_narrow)) continue;
    for (const int id : nodes) narrow(graph, id, readers[id]);
  }
}

}  // namespace pixweld::passes
