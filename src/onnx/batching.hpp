// Whether a model keeps the items of a batch apart.
#pragma once

#include "graph/state.hpp"
#include "pixweld/model.hpp"

namespace pixweld::onnx {

/// Whether an item's results may depend on the others in its batch, as with x / x.max() and dynamic
/// quantisation. Also true of a model that takes no batch of two.
bool mixes_batch(const Model& model, const std::vector<graph::TensorType>& one_item);

}  // namespace pixweld::onnx
