#pragma once

#include "graph/operator.hpp"

namespace pixweld::onnx {

/// `model`, with the parameters `inputs` and `path`. It may throw NeedsCut (onnx/cut.hpp).
const graph::Operator& model_operator();

/// Calls a model inside another operator's lowering, where nothing can be cut.
std::vector<Tensor> call_uncut(const Model& model, const std::vector<Tensor>& inputs);

/// The model with these optional inputs as inputs, after its own.
Model with_optional_inputs(const Model& model, const std::vector<std::string>& names);

}  // namespace pixweld::onnx
