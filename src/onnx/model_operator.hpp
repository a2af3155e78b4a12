#pragma once

#include "graph/operator.hpp"
#include "onnx/network.hpp"

namespace pixweld::onnx {

/// `model`, with the parameters `inputs` and `path`. It may throw NeedsCut (onnx/cut.hpp).
const graph::Operator& model_operator();

/// Calls a model inside another operator's lowering, where nothing can be cut.
std::vector<Tensor> call_uncut(const Model& model, const std::vector<Tensor>& inputs);

using NodeVisitor = std::function<void(const Node&, const std::vector<Tensor>& inputs,
                                       const std::vector<Tensor>& results)>;
/// Lowers the network for inputs of these types, only to show each node with the inputs and results
/// that it then has. It may throw NeedsCut.
void visit_nodes(const Network& network, const std::vector<graph::TensorType>& types,
                 const NodeVisitor& visitor);

/// The model with these optional inputs as inputs, after its own.
Model with_optional_inputs(const Model& model, const std::vector<std::string>& names);

}  // namespace pixweld::onnx
