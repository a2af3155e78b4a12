// The lowering in progress on this thread. Operators mostly need only graph/lowering.hpp.
#pragma once

#include <unordered_map>

#include "graph/operator.hpp"
#include "graph/operator_graph.hpp"
#include "graph/requirements.hpp"
#include "ir/graph.hpp"

namespace pixweld::graph {

/// While one lives, this thread's operator calls build IR instead of being recorded. That is what
/// lets a lowering call other operators as a user would.
class Lowering {
 public:
  enum class Purpose : std::uint8_t { kCompile, kTypes };

  explicit Lowering(Purpose purpose);
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;
  ~Lowering();

  /// Null outside a lowering.
  static Lowering* active();
  static Lowering& current();

  /// Adds the node, credited to the current origin.
  Tensor add(ir::Node node, ir::Expr number = {});
  /// An input with these sizes, or a run-time parameter if it is a plain number.
  Tensor input(int position, const TensorType& type, ir::Extents shape);
  /// A tensor that has values becomes a constant.
  Lowered lowered(const Tensor& tensor);

  Purpose purpose;
  ir::Graph graph;
  /// An index into graph.origins, or -1.
  int origin = -1;
  /// Elements of constant Maps that constant_values() has worked out, by their loads.
  std::unordered_map<ir::Expr, ir::Expr> known_elements;
  /// Those that depend on parameters.
  std::vector<Requirement> requirements;
  /// Whether the first model is left out, with inputs in place of its results; and if that has
  /// happened, its call and the nodes that it was given.
  bool omits_model = false;
  std::optional<ModelCall> omitted;
  std::vector<int> omitted_inputs;

 private:
  Lowering* outer_;
  std::unordered_map<const detail::TensorState*, std::pair<Tensor, Tensor>> constants_;
};

/// Passes each tensor among the arguments, in order, to `visitor`, which may replace it.
void for_each_tensor(std::vector<Argument>& arguments, const std::function<void(Tensor&)>& visitor);
/// Adds the operator and everything about the arguments but their tensors.
void hash_call(Hasher& hasher, const Operator& op, const std::vector<Argument>& arguments);
void hash_type(Hasher& hasher, const TensorType& type);
/// Completes the arguments with defaults, and converts each to its parameter's kind.
void normalize_arguments(const OperatorInfo& info, std::vector<Argument>& arguments);

}  // namespace pixweld::graph
