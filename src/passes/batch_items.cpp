// A tensor that depends on the batch must hold its items one after another, so they divide its
// first axis of more than one element. An expression then may use the item's number only to find
// the same item in its sources.
#include "passes/batch_items.hpp"

#include <algorithm>

#include "ir/rewrite.hpp"
#include "kernels/convolution.hpp"
#include "passes/analysis.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

struct ItemAxis {
  std::size_t axis = 0;
  /// The positions along it that one item takes; 0 if the items don't divide it.
  std::int64_t length = 0;
};

ItemAxis item_axis(const ir::Node& node, std::int64_t batch) {
  const Shape shape = ir::evaluate(node.shape, {});
  const auto first = std::ranges::find_if(shape, [](std::int64_t size) { return size != 1; });
  if (first == shape.end() || *first % batch != 0) return {};
  return {.axis = static_cast<std::size_t>(first - shape.begin()), .length = *first / batch};
}

bool map_keeps_items(const ir::Graph& graph, int id, const NodeTable<bool>& batched,
                     std::int64_t batch) {
  const Expr item = ir::index(graph.next_variable, batch);
  const ItemAxis own = item_axis(graph[id], batch);
  const auto variable = static_cast<int>(own.axis);
  const Expr value = ir::substitute(graph[id].value, variable,
                                    item * own.length + ir::index(variable, own.length));
  const Expr within_item = ir::rewrite(value, ir::Op::kLoad, [&](const Expr& load) {
    if (!batched[load->id]) return load;
    const ItemAxis source = item_axis(graph[load->id], batch);
    ir::Indices at = load->operands;
    at[source.axis] = at[source.axis] - item * source.length;
    return ir::load(load->id, load->dtype, std::move(at), load->range);
  });
  return !ir::depends_on(within_item, graph.next_variable);
}

bool kernel_keeps_items(const ir::Graph& graph, int id, const NodeTable<bool>& batched,
                        std::int64_t batch) {
  const ir::Kernel& kernel = graph[id].kernel;
  if (kernel.raw) {
    // These sizes count problems that have nothing to do with each other.
    const auto count = kernel.sizes.find(kernel.sizes.contains("batch") ? "batch" : "rows");
    return kernel.operands.size() == 1 && count != kernel.sizes.end() &&
           ir::evaluate(count->second, {}).integer % batch == 0;
  }
  if (kernel.problem != kernels::kConvolution) return false;
  for (const Expr& load : ir::find_all(kernel.operands[1].value, ir::Op::kLoad)) {
    if (batched[load->id]) return false;
  }
  const auto problem = kernels::Convolution::from(kernel.attributes);
  const bool by_pixel = problem.kernel_height * problem.kernel_width == 1 && !problem.padded() &&
                        problem.stride_y * problem.stride_x == 1;
  return problem.batch > 1 || (by_pixel && problem.pixels() > 1);
}

}  // namespace

bool items_are_independent(const ir::Graph& graph, std::int64_t batch) {
  const auto starts_with_batch = [&](int id) {
    return !graph[id].shape.empty() && graph[id].shape[0] == Expr(batch);
  };
  NodeTable<bool> batched(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    const auto is_batched = [&](int source) -> bool { return batched[source]; };
    if (node.kind == ir::NodeKind::kInput) batched[id] = starts_with_batch(id);
    if (std::ranges::none_of(ir::sources(node), is_batched)) continue;
    batched[id] = true;
    const auto keeps_items = node.kind == ir::NodeKind::kMap ? map_keeps_items : kernel_keeps_items;
    if (item_axis(node, batch).length == 0 || !keeps_items(graph, id, batched, batch)) return false;
  }
  return std::ranges::all_of(graph.outputs,
                             [&](int id) { return batched[id] && starts_with_batch(id); });
}

}  // namespace pixweld::passes
