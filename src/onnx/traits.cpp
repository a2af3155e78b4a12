#include "onnx/traits.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

#include "graph/operator.hpp"
#include "onnx/network.hpp"

namespace pixweld::onnx {
namespace {

using Integers = std::vector<std::int64_t>;

bool is_set(const Node& node, std::string_view flag) {
  const auto* value = node.attribute<std::int64_t>(flag);
  return value != nullptr && *value != 0;
}

/// Nothing unless it is a weight or a Constant's value, of int64.
std::optional<Integers> stored_integers(const Network& network, const std::string& name) {
  const StoredTensor* tensor = nullptr;
  if (const auto weight = network.weights.find(name); weight != network.weights.end()) {
    tensor = &weight->second;
  } else {
    const auto source = std::ranges::find_if(
        network.nodes, [&](const Node& node) { return node.outputs.front() == name; });
    if (source == network.nodes.end() || source->op != "Constant") return std::nullopt;
    if (const auto* list = source->attribute<Integers>("value_ints")) return *list;
    tensor = source->attribute<StoredTensor>("value");
  }
  if (tensor == nullptr || tensor->dtype != DType::kInt64) return std::nullopt;
  Integers values(tensor->data->size() / sizeof(std::int64_t));
  if (!values.empty())
    std::memcpy(values.data(), tensor->data->data(), values.size() * sizeof(std::int64_t));
  return values;
}

bool takes_batch_statistics(const Network& network, const Node& node) {
  if (node.op.starts_with("DynamicQuantize")) return true;
  if (node.op == "BatchNormalization") return is_set(node, "training_mode");
  if (!node.op.starts_with("Reduce")) return false;
  std::optional<Integers> axes = Integers();
  if (const auto* listed = node.attribute<Integers>("axes")) axes = *listed;
  if (node.inputs.size() > 1 && !node.inputs[1].empty())
    axes = stored_integers(network, node.inputs[1]);
  if (!axes) return false;
  if (axes->empty()) return !is_set(node, "noop_with_empty_axes");
  // Axis 0 alone is that of a stack: over one image it would do nothing.
  return axes->size() > 1 && std::ranges::count(*axes, 0) > 0;
}

}  // namespace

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

bool mixes_batch(const Model& model) {
  const Network& network = *detail::Access::state(model).network;
  std::unordered_set<std::string_view> from_data;
  for (const ModelPort& input : network.inputs) from_data.insert(input.name);
  const auto holds_data = [&](const std::string& name) {
    return !name.empty() && from_data.contains(name);
  };
  for (const Node& node : network.nodes) {
    if (node.op == "Shape" || node.op == "Size" || std::ranges::none_of(node.inputs, holds_data))
      continue;
    if (takes_batch_statistics(network, node)) return true;
    from_data.insert(node.outputs.begin(), node.outputs.end());
  }
  return false;
}

}  // namespace pixweld::onnx
