// What a model's nodes say about how it may be used.
#pragma once

#include "pixweld/model.hpp"

namespace pixweld::onnx {

/// Whether the first output is a Softmax's result, perhaps reshaped, transposed, cast or quantised.
bool ends_in_softmax(const Model& model);

}  // namespace pixweld::onnx
