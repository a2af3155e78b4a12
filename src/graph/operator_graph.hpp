// The operators behind some tensors, as a flat list: what is hashed for the plan cache and lowered.
#pragma once

#include <optional>
#include <vector>

#include "graph/state.hpp"
#include "ir/graph.hpp"

namespace pixweld::graph {

/// Which part of a graph is lowered, so that its first model can run on a batch in between.
enum class Part : std::uint8_t {
  kWhole,
  /// The outputs are the model's inputs.
  kBeforeModel,
  /// The model's outputs are further inputs.
  kAfterModel,
};

/// Values are numbered: the inputs, then the constants, then each step's results in turn.
struct OperatorGraph {
  struct Step {
    const Operator* op = nullptr;
    /// As called, but with empty handles for the tensors.
    std::vector<Argument> arguments;
    /// The value of each of those tensors, in order.
    std::vector<int> operands;
    int results = 0;
  };

  std::vector<TensorType> inputs;
  std::vector<Tensor> constants;
  std::vector<Step> steps;
  std::vector<int> outputs;
  Part part = Part::kWhole;
};

struct ModelCall {
  Model model;
  std::vector<TensorType> inputs;
  std::vector<TensorType> results;
};

/// The first call of a model, which may be inside another operator.
std::optional<ModelCall> first_model_call(const OperatorGraph& graph);

struct Capture {
  OperatorGraph graph;
  /// The tensor for each of the graph's inputs; each has storage or is a plain number.
  std::vector<Tensor> inputs;
};

/// For lazy evaluation: every tensor that has values is an input, so that other values of the
/// same types give the same graph. Refuses tensors that depend on a traced function's arguments.
Capture capture(const std::vector<Tensor>& outputs);

/// A stand-in for an argument of a function that is being traced.
Tensor placeholder(TensorType type);
/// For a traced function: `placeholders` are the inputs, and whatever else has values is frozen.
OperatorGraph trace(const std::vector<Tensor>& placeholders, const std::vector<Tensor>& outputs);

enum class Sizes : std::uint8_t {
  kFixed,
  /// The height and width of each input that is shaped like an image are given at run time.
  kGeneral,
};

/// Equal for graphs that lower to the same IR.
Hash fingerprint(const OperatorGraph& graph, Sizes sizes);
/// With kGeneral this may throw NeedsFixedSizes (graph/lowering.hpp).
ir::Graph lower(const OperatorGraph& graph, Sizes sizes);

}  // namespace pixweld::graph
