// Questions about the graph that several passes ask.
#pragma once

#include <set>
#include <vector>

#include "ir/graph.hpp"
#include "ir/target.hpp"
#include "passes/fusion_stop.hpp"

namespace pixweld::passes {

/// A value for each node, by id.
template <typename T>
class NodeTable {
 public:
  explicit NodeTable(const ir::Graph& graph) : values_(graph.nodes.size()) {}
  decltype(auto) operator[](int id) { return values_[static_cast<std::size_t>(id)]; }
  decltype(auto) operator[](int id) const { return values_[static_cast<std::size_t>(id)]; }

 private:
  std::vector<T> values_;
};

/// The live nodes that load from each node.
NodeTable<std::set<int>> find_readers(const ir::Graph& graph);
/// Updates those when node `id` is fused into `heir`, which then reads its sources.
void inherit_sources(const ir::Graph& graph, int id, int heir, NodeTable<std::set<int>>& readers);
/// Which live nodes are known at compile time. An output never counts, since a step must write it.
NodeTable<bool> find_constants(const ir::Graph& graph);

/// Whether the node is a Map that only moves elements: one load, at computed coordinates.
bool is_view(const ir::Node& node);
/// Whether `reader` is a Map that reads `source` only at its own coordinates.
bool reads_pointwise(const ir::Graph& graph, int reader, int source);
bool loads_from(const ir::Expr& expr, int source);
/// Whether one of the node's Kernel operands loads from `source`.
bool has_operand_from(const ir::Node& node, int source);
/// Whether some Kernel's operand loads from the node.
bool is_operand(const ir::Graph& graph, int id, const NodeTable<std::set<int>>& readers);

/// The axes by rising depth; a greater depth lies further inside.
std::vector<int> order_by(const std::vector<int>& depths);
/// The order that is contiguous for a walk, in row-major order, that visits `coordinates`.
std::vector<int> order_of_walk(const ir::Indices& coordinates);

/// Whether a tensor that a pass would make is within the limits on one buffer.
bool fits_buffer(std::int64_t elements, DType dtype, const ir::Target& target);
/// With a Kernel's operands and some scalars, so many fit the 256 bytes of arguments of OpenCL's
/// embedded profile.
inline constexpr std::size_t kMaxFusedBuffers = 20;
/// Unless fused code is still short enough, and has few enough buffers, for one kernel.
Stop overflow(const ir::Expr& expr, int max_size);

/// `expr` with the loads from Map `source` replaced by that Map's expression.
ir::Expr with_inlined(const ir::Graph& graph, const ir::Expr& expr, int source);
/// After node `id` got a narrower type: has its readers convert what they load to `declared`.
void widen_loads(ir::Graph& graph, int id, DType declared, const std::set<int>& readers);
/// Credits `node` with the origins of `other` too.
void merge_origins(ir::Node& node, const ir::Node& other);

}  // namespace pixweld::passes
