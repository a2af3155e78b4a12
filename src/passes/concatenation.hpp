// Concatenations and slices are Maps like any other. These functions find them by their form.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.hpp"

namespace pixweld::passes {

/// A Map of fixed sizes that takes each stretch of one axis from somewhere else.
struct Concatenation {
  std::size_t axis = 0;
  /// Where the parts start, and then the axis's length.
  Shape cuts;

  [[nodiscard]] std::size_t count() const { return cuts.size() - 1; }
};
std::optional<Concatenation> as_concatenation(const ir::Node& node);

/// The Map that is a stretch of one axis of Map `node`.
ir::Node stretch_of(const ir::Node& node, std::size_t axis, std::int64_t begin, std::int64_t end);
/// Where a Map starts along `axis` in the node that it loads, if it is just a stretch of that axis.
std::optional<std::int64_t> slice_start(const ir::Graph& graph, const ir::Node& node,
                                        std::size_t axis);
/// The element at coordinates 0, 1, ... of these nodes, laid end to end along an axis.
ir::Expr concatenated(const ir::Graph& graph, const std::vector<int>& parts, std::size_t axis);
/// A node's size along an axis, which must be fixed.
std::int64_t length_of(const ir::Node& node, std::size_t axis);

}  // namespace pixweld::passes
