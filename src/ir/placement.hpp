// From coordinates to positions in memory.
#pragma once

#include <optional>

#include "ir/plan.hpp"

namespace pixweld::ir {

/// The node's axes from outermost to innermost in memory.
std::vector<int> memory_order(const Node& node);
/// Sizes or coordinates put into that order, and back.
std::vector<Expr> to_memory_order(const Node& node, const std::vector<Expr>& by_axis);
Indices from_memory_order(const Node& node, const Indices& loops);
/// Where an element lies in the node's buffer, in elements.
Expr position(const Node& node, const Indices& at);
/// The size of the node's buffer: in elements, and in bytes as int64.
Expr buffer_elements(const Node& node);
Expr byte_size(const Node& node);
/// A node's id that is the same for all the nodes that lie side by side in one buffer.
int group_of(const Graph& graph, int id);

/// The expression with each load's coordinates replaced by its position. Loads from stages
/// are left to the schedule that gives the stages their memory.
Expr place_loads(const Graph& graph, const Expr& expr);
/// A Map node, or a Kernel node's store, with node ids standing for buffers.
FlatMap place(const Graph& graph, int id);
/// The element of an operand of these fixed sizes as a pointer and strides, if it is a plain load
/// that they can describe. The node's id stands for its buffer.
std::optional<StridedView> as_strided_view(const Graph& graph, const Expr& element,
                                           const Extents& extents);
/// Gives the map's loads and its destination other buffer numbers.
void renumber_buffers(FlatMap& map, const std::function<int(int)>& number);

}  // namespace pixweld::ir
