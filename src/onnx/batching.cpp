// The network is lowered for one item and for two. The axis that doubles shows where each value
// keeps its batch, however it was reshaped or transposed.
#include "onnx/batching.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "graph/lowering.hpp"
#include "onnx/cut.hpp"
#include "onnx/model_operator.hpp"

namespace pixweld::onnx {
namespace {

using Axes = std::vector<std::int64_t>;

/// The axes along which a node normalises, scans or ranks its first input. Such a node can mix a
/// batch and still give a result for each item.
Axes compared_axes(const Node& node, const std::vector<Tensor>& inputs, std::int64_t opset) {
  const auto rank = std::ssize(inputs[0].shape());
  const auto integer = [&](std::string_view name, std::int64_t otherwise) {
    const auto* given = node.attribute<std::int64_t>(name);
    return given != nullptr ? *given : otherwise;
  };
  const auto from = [&](std::int64_t first) {
    Axes axes(
        static_cast<std::size_t>(std::max<std::int64_t>(first < 0 ? -first : rank - first, 0)));
    std::iota(axes.begin(), axes.end(), first);
    return axes;
  };
  const std::string& op = node.op;
  if (op.ends_with("Softmax") || op == "Hardmax") {
    const bool flattens = integer("opset", opset) < 13;
    return flattens ? from(integer("axis", 1)) : Axes{integer("axis", -1)};
  }
  if (op == "TopK" || op == "LpNormalization") return {integer("axis", -1)};
  if (op.ends_with("LayerNormalization") || op == "RMSNormalization")
    return from(integer("axis", -1));
  if (op == "InstanceNormalization") return from(2);
  if (op == "GroupNormalization") return from(1);
  if (op.starts_with("DynamicQuantize") || integer("training_mode", 0) != 0) return from(0);
  if (op == "MeanVarianceNormalization") {
    const auto* listed = node.attribute<Axes>("axes");
    return listed != nullptr ? *listed : Axes{0, 2, 3};
  }
  if (!op.starts_with("Cum")) return {};
  const auto axis = graph::constant_values(inputs[1]);
  return axis ? Axes{axis->front().integer} : from(0);
}

/// A value that is computed from the input's elements.
struct Value {
  std::int64_t size = 0;
  /// The length of each axis that its node compared along.
  Shape compared;
};

std::map<std::string, Value> values_from_data(const Network& network,
                                              const std::vector<graph::TensorType>& types) {
  std::map<std::string, Value> values;
  std::unordered_set<std::string> from_data;
  for (const ModelPort& input : network.inputs) from_data.insert(input.name);
  const auto holds_data = [&](const std::string& name) { return from_data.contains(name); };
  const auto visit = [&](const Node& node, const std::vector<Tensor>& inputs,
                         const std::vector<Tensor>& results) {
    if (node.op == "Shape" || node.op == "Size" || std::ranges::none_of(node.inputs, holds_data))
      return;
    if (node.op == "CastLike" && !holds_data(node.inputs[0])) return;
    Shape compared;
    if (!node.inputs[0].empty()) {
      const Shape& shape = inputs[0].shape();
      for (const std::int64_t axis : compared_axes(node, inputs, network.opset)) {
        const auto place = static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
        if (place < shape.size()) compared.push_back(shape[place]);
      }
    }
    for (std::size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      if (node.outputs[i].empty()) continue;
      from_data.insert(node.outputs[i]);
      values[node.outputs[i]] = {.size = results[i].size(), .compared = compared};
    }
  };
  visit_nodes(network, types, visit);
  return values;
}

}  // namespace

bool mixes_batch(const Model& model, const std::vector<graph::TensorType>& one_item) {
  const Network& network = *detail::Access::state(model).network;
  // A saved pipeline's operators don't say what they do with a batch.
  if (network.pipeline) return true;
  std::vector<graph::TensorType> two_items = one_item;
  for (graph::TensorType& type : two_items) type.shape[0] = 2;
  const auto is_apart = [](const auto& one, const auto& two) {
    return one.first == two.first && 2 * one.second.size == two.second.size &&
           one.second.compared == two.second.compared;
  };
  try {
    return !std::ranges::equal(values_from_data(network, one_item),
                               values_from_data(network, two_items), is_apart);
  } catch (const NeedsCut&) {
    return true;
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace pixweld::onnx
