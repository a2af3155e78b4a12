// The network is lowered for one item and for two. The axis that doubles shows where each value
// keeps its batch, however it was reshaped or transposed.
#include "onnx/batching.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_set>

#include "onnx/cut.hpp"
#include "onnx/importer.hpp"
#include "onnx/model_operator.hpp"

namespace pixweld::onnx {
namespace {

using Axes = Integers;

/// The axes whose amount is negative: a step that reverses, or padding that shifts.
Axes negative_axes(const Integers& amounts, const Axes& axes, std::int64_t rank) {
  Axes found;
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] >= 0) continue;
    found.push_back(axes.empty() ? static_cast<std::int64_t>(i) % rank : axes[i % axes.size()]);
  }
  return found;
}

/// Operators that combine elements anywhere but along their first axis.
bool works_within_items(std::string_view op) {
  constexpr std::array kParts = {"Conv", "Pool", "LRN", "GridSample", "Attention"};
  return std::ranges::any_of(
      kParts, [&](const char* part) { return op.find(part) != std::string_view::npos; });
}

/// The axes along which a node combines or reorders its first input's elements. Such a node
/// can mix a batch and still give a result for each item.
Axes mixed_axes(const Node& node, const std::vector<Tensor>& inputs, std::int64_t opset) {
  const auto rank = std::ssize(inputs[0].shape());
  NodeView view(node, opset, inputs);
  const auto list = [&](const char* name, int moved, std::size_t position) {
    return view.moved_integers(name, moved, position).value_or(Integers{});
  };
  const auto from = [&](std::int64_t first) {
    Axes axes(
        static_cast<std::size_t>(std::max<std::int64_t>(first < 0 ? -first : rank - first, 0)));
    std::iota(axes.begin(), axes.end(), first);
    return axes;
  };
  const std::string& op = node.op;
  if (op.ends_with("Softmax") || op == "Hardmax") {
    const bool flattens = view.integer("opset", opset) < 13;
    return flattens ? from(view.integer("axis", 1)) : Axes{view.integer("axis", -1)};
  }
  if (op == "TopK" || op == "LpNormalization") return {view.integer("axis", -1)};
  if (op.ends_with("LayerNormalization") || op == "RMSNormalization")
    return from(view.integer("axis", -1));
  if (op == "InstanceNormalization") return from(2);
  if (op == "GroupNormalization") return from(1);
  if (op.starts_with("DynamicQuantize") || view.flag("training_mode")) return from(0);
  if (op == "MeanVarianceNormalization") return view.get("axes", Axes{0, 2, 3});
  if (works_within_items(op)) return from(1);
  if (op.find("MatMul") != std::string_view::npos) return {-1};
  if (op == "Gemm") return {view.flag("transA") ? 0 : 1};
  if (op == "Trilu") return from(-2);
  if (op == "Slice") return negative_axes(list("steps", 10, 4), list("axes", 10, 3), rank);
  if (op == "Pad") return negative_axes(list("pads", 11, 1), list("axes", 18, 3), rank);
  if (op == "ReverseSequence") return {view.integer("time_axis", 0)};
  if (op == "GatherND") return from(view.integer("batch_dims", 0));
  if (op == "ScatterND") return from(0);
  if (op.starts_with("Gather") || op.starts_with("Scatter")) return {view.integer("axis", 0)};
  if (op.starts_with("Cum")) return view.constant_integers(1, "axis");
  return {};
}

/// A value that is computed from the input's elements.
struct Value {
  std::int64_t size = 0;
  /// The length of each axis that its node combined or reordered along.
  Shape mixed;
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
    Shape mixed;
    if (!node.inputs[0].empty()) {
      const Shape& shape = inputs[0].shape();
      for (const std::int64_t axis : mixed_axes(node, inputs, network.opset)) {
        const auto place = static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
        if (place < shape.size()) mixed.push_back(shape[place]);
      }
    }
    for (std::size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      if (node.outputs[i].empty()) continue;
      from_data.insert(node.outputs[i]);
      values[node.outputs[i]] = {.size = results[i].size(), .mixed = mixed};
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
           one.second.mixed == two.second.mixed;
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
