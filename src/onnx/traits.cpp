#include "onnx/traits.hpp"

#include <algorithm>
#include <array>

#include "graph/state.hpp"
#include "onnx/network.hpp"

namespace pixweld::onnx {

bool ends_in_softmax(const Model& model) {
  constexpr std::array<std::string_view, 10> kKeepValues{
      "Cast",           "DequantizeLinear", "Dropout", "Flatten",   "Identity",
      "QuantizeLinear", "Reshape",          "Squeeze", "Transpose", "Unsqueeze"};
  const Network& network = *detail::Access::state(model).network;
  std::string_view value = network.outputs.front().name;
  for (auto node = network.nodes.rbegin(); node != network.nodes.rend(); ++node) {
    if (node->outputs.front() != value) continue;
    if (node->inputs.empty() || std::ranges::count(kKeepValues, node->op) == 0)
      return node->op == "Softmax" || node->op == "QLinearSoftmax";
    value = node->inputs.front();
  }
  return false;
}

}  // namespace pixweld::onnx
