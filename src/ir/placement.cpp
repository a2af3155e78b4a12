#include "ir/placement.hpp"

#include <numeric>

#include "ir/linear.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::ir {

std::vector<int> memory_order(const Node& node) {
  if (!node.layout.empty()) return node.layout;
  std::vector<int> order(node.shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<Expr> to_memory_order(const Node& node, const std::vector<Expr>& by_axis) {
  std::vector<Expr> result;
  for (const int axis : memory_order(node))
    result.push_back(by_axis[static_cast<std::size_t>(axis)]);
  return result;
}

Indices from_memory_order(const Node& node, const Indices& loops) {
  const std::vector<int> order = memory_order(node);
  Indices at(order.size());
  for (std::size_t loop = 0; loop < order.size(); ++loop)
    at[static_cast<std::size_t>(order[loop])] = loops[loop];
  return at;
}

Expr position(const Node& node, const Indices& at) {
  if (node.home) return substitute(node.home->position, at);
  return flatten(to_memory_order(node, at), to_memory_order(node, node.shape));
}

Expr buffer_elements(const Node& node) {
  return node.home ? Expr(node.home->elements) : product(node.shape);
}

Expr byte_size(const Node& node) {
  return cast(DType::kInt64, buffer_elements(node)) * dtype_size(node.dtype);
}

int group_of(const Graph& graph, int id) {
  const std::optional<Home>& home = graph[id].home;
  return home ? home->group : id;
}

Expr place_loads(const Graph& graph, const Expr& expr) {
  return rewrite(expr, Op::kLoad, [&](const Expr& found) {
    if (graph[found->id].is_stage) return found;
    return load(found->id, found->dtype, {position(graph[found->id], found->operands)},
                found->range);
  });
}

FlatMap place(const Graph& graph, int id) {
  const Node& node = graph[id];
  if (node.kind == NodeKind::kKernel && !node.kernel.raw) {
    return {.extents = to_extents(node.kernel.domain),
            .value = place_loads(graph, node.value),
            .buffer = id,
            .position = position(node, node.kernel.destination)};
  }
  const Extents extents = to_memory_order(node, node.shape);
  const Indices at = from_memory_order(node, indices(extents));
  return {.extents = extents,
          .value = place_loads(graph, substitute(node.value, at)),
          .buffer = id,
          .position = position(node, at)};
}

std::optional<StridedView> as_strided_view(const Graph& graph, const Expr& element,
                                           const Extents& extents) {
  const Shape shape = as_shape(extents).value();
  if (element->op != Op::kLoad) return std::nullopt;
  const Linear sum = to_linear(position(graph[element->id], element->operands));
  StridedView view{.buffer = element->id,
                   .dtype = element->dtype,
                   .offset = sum.offset,
                   .shape = shape,
                   .strides = Shape(shape.size(), 0)};
  if (!shape.empty() && shape.back() == 1) view.strides.back() = 1;
  for (const auto& [atom, factor] : sum.terms) {
    if (atom->op != Op::kIndex) return std::nullopt;
    view.strides[static_cast<std::size_t>(atom->id)] = factor;
  }
  return view;
}

void renumber_buffers(FlatMap& map, const std::function<int(int)>& number) {
  map.buffer = number(map.buffer);
  map.value = rewrite(map.value, Op::kLoad, [&](const Expr& found) {
    return load(number(found->id), found->dtype, found->operands, found->range);
  });
}

}  // namespace pixweld::ir
