// Lowers a network, node by node.
#include "onnx/model_operator.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "graph/context.hpp"
#include "graph/lowering.hpp"
#include "onnx/cut.hpp"
#include "onnx/importer.hpp"
#include "ops/tensor/elementwise.hpp"

namespace pixweld::onnx {
namespace {

// Such as "[batch, 3, 224, 224]".
std::string declared_shape(const ModelPort& port) {
  std::string text;
  for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
    if (axis > 0) text += ", ";
    if (port.shape[axis] >= 0) {
      text += std::to_string(port.shape[axis]);
    } else {
      text += port.axis_names[axis].empty() ? "?" : port.axis_names[axis];
    }
  }
  return "[" + text + "]";
}

// For a shape that an image has when a step of its preparation is missing.
const char* image_advice(const Shape& given, const Shape& wanted) {
  if (wanted.size() != 4 || given.size() < 2 || given.size() > 4) return "";
  const bool channels_first = wanted[1] == 3;
  if (!channels_first && wanted[3] != 3) return "";
  if (given.size() < 4) return channels_first ? "; to_nchw gives an image that layout" : "";
  const std::int64_t channels = given[channels_first ? 1 : 3];
  if (channels == 1 || channels == 2 || channels == 4)
    return "; to_rgb gives any image three channels";
  return channels_first && channels != 3 && given[3] == 3 ? "; to_nchw gives an image that layout"
                                                          : "";
}

Tensor checked_input(const Tensor& given, const ModelPort& port, const Declared& declared) {
  const auto suits = [](std::int64_t wanted, std::int64_t size) {
    return wanted < 0 || wanted == size;
  };
  const Shape& shape = given.shape();
  if (declared.shape &&
      !std::equal(port.shape.begin(), port.shape.end(), shape.begin(), shape.end(), suits)) {
    refuse("input '{}' must have shape {}, got {}{}", port.name, declared_shape(port),
           shape_text(shape), image_advice(shape, port.shape));
  }
  if (!declared.dtype) return widened(given);
  if (ops::is_plain(given) && (is_float(port.dtype) || !is_float(given.dtype()))) {
    ops::check_fits(given, port.dtype);
    return widened(ops::convert(given, port.dtype));
  }
  if (given.dtype() != port.dtype) {
    refuse("input '{}' must be {}, got {}; cast it first", port.name, dtype_name(port.dtype),
           dtype_name(given.dtype()));
  }
  return widened(given);
}

Tensor checked_output(const Tensor& value, const ModelPort& port, const Declared& declared) {
  if (!declared.dtype) return value;
  if (value.dtype() != ops::working_type(port.dtype)) {
    refuse("output '{}' is declared as {}, but computed as {}", port.name, dtype_name(port.dtype),
           dtype_name(value.dtype()));
  }
  return ops::convert(value, port.dtype);
}

// Lowers every node that doesn't wait for a value from run time.
class NetworkLowering {
 public:
  NetworkLowering(const Network& network, NodeVisitor visitor)
      : network_(network), visitor_(std::move(visitor)) {}

  void define(const std::string& name, const Tensor& value) { progress_.values[name] = value; }

  // A weight enters the graph when something first reads it.
  const Tensor& value(const std::string& name) {
    if (const auto found = progress_.values.find(name); found != progress_.values.end())
      return found->second;
    const auto weight = network_.weights.find(name);
    if (weight == network_.weights.end()) {
      refuse("'{}' is an optional output of its node, which is not supported", name);
    }
    return progress_.values[name] = constant(weight->second);
  }

  // Throws NeedsCut unless all were lowered.
  void lower_nodes() {
    for (const Node& node : network_.nodes) in_context(describe(node), [&] { visit(node); });
    if (waiting_.empty()) return;
    for (const Node* node : done_) progress_.done.push_back(*node);
    throw NeedsCut(fmt::format("{}: {}", network_.path, first_question_),
                   std::make_shared<const Cut>(make_cut(network_, progress_)));
  }

 private:
  // Nothing while it waits.
  std::optional<bool> condition(const std::string& name) {
    if (waiting_.contains(name)) return std::nullopt;
    const auto known = graph::constant_values(value(name));
    expect(known.has_value(), "a condition is a constant");
    return known->front().integer != 0;
  }

  void visit(const Node& node) {
    for (const Guard& guard : node.guards) {
      const std::optional<bool> known = condition(guard.condition);
      if (!known) return postpone(node);
      if (*known != guard.when) return;
    }
    const std::optional<bool> taken = node.is_choice() ? condition(node.inputs[0]) : std::nullopt;
    if (!taken) return lower_or_postpone(node);
    Node& choice = choices_.emplace_back(node);
    const auto count = std::ssize(node.outputs);
    std::fill_n(choice.inputs.begin() + 1 + (*taken ? count : 0), count, "");
    lower_or_postpone(choice);
  }

  void lower_or_postpone(const Node& node) {
    if (!waiting_.empty() &&
        std::ranges::any_of(node.inputs, [&](const auto& name) { return waiting_.contains(name); }))
      return postpone(node);
    try {
      lower(node);
      done_.push_back(&node);
    } catch (const NeedsValue& need) {
      ask(node, need);
      postpone(node);
    }
  }

  void lower(const Node& node) {
    const graph::OriginScope origin({.op = node.op, .name = node.name});
    std::vector<Tensor> inputs;
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? Tensor() : value(name));
    NodeView view(node, network_.opset, inputs);
    const std::vector<Tensor> results = find_importer(node, network_.opset)->lower(view).tensors;
    view.check_all_used();
    if (visitor_) visitor_(node, inputs, results);
    for (std::size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      if (!node.outputs[i].empty()) define(node.outputs[i], results[i]);
    }
  }

  // The short lists of integers that follow, such as a Slice's ends after its starts, are asked for
  // at once, since each cut makes the host wait.
  void ask(const Node& node, const NeedsValue& need) {
    if (first_question_.empty()) {
      first_question_ = fmt::format("{}: its '{}' depends on data", describe(node), need.name);
    }
    progress_.asked.insert(node.inputs[need.position]);
    for (std::size_t i = need.position + 1; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const Tensor& input = value(node.inputs[i]);
      if (input.dtype() == DType::kInt64 && input.rank() <= 1 && input.size() <= ir::kMaxRank &&
          !graph::constant_values(input)) {
        progress_.asked.insert(node.inputs[i]);
      }
    }
  }

  void postpone(const Node& node) {
    progress_.waiting.push_back(node);
    for (const std::string& name : node.outputs) {
      if (!name.empty()) waiting_.insert(name);
    }
  }

  const Network& network_;
  NodeVisitor visitor_;
  Progress progress_;
  std::vector<const Node*> done_;
  std::deque<Node> choices_;
  /// The results of the nodes that wait.
  std::unordered_set<std::string> waiting_;
  std::string first_question_;
};

std::vector<Tensor> lower_network(const Network& network, const std::vector<Tensor>& inputs,
                                  const NodeVisitor& visitor = {}) {
  if (inputs.size() != network.inputs.size()) {
    std::string names;
    for (const ModelPort& port : network.inputs)
      names += fmt::format("{}'{}'", names.empty() ? " (" : ", ", port.name);
    refuse("the model takes {} input{}{}, got {}", network.inputs.size(),
           network.inputs.size() == 1 ? "" : "s", names.empty() ? "" : names + ")", inputs.size());
  }
  NetworkLowering lowering(network, visitor);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ModelPort& port = network.inputs[i];
    lowering.define(port.name, checked_input(inputs[i], port, network.declared_inputs[i]));
  }
  lowering.lower_nodes();
  std::vector<Tensor> outputs;
  for (std::size_t i = 0; i < network.outputs.size(); ++i) {
    const ModelPort& port = network.outputs[i];
    outputs.push_back(checked_output(lowering.value(port.name), port, network.declared_outputs[i]));
  }
  return outputs;
}

std::vector<Tensor> lower_model(const graph::Arguments& arguments) {
  const Network& network = *detail::Access::state(arguments.model("path")).network;
  const std::vector<Tensor>& inputs = arguments.tensors("inputs");
  return in_context(network.path, [&] {
    return network.pipeline ? network.pipeline(inputs) : lower_network(network, inputs);
  });
}

}  // namespace

const graph::Operator& model_operator() {
  static const graph::Operator op{
      .info = {.name = "model",
               .help = "Runs an ONNX network, and gives its outputs in graph order. Sizes that the "
                       "file leaves open are taken from the inputs.",
               .parameters = {{.name = "inputs", .kind = ParameterKind::kTensors},
                              {.name = "path", .kind = ParameterKind::kModel}},
               .results = {}},
      .lower = lower_model};
  return op;
}

void visit_nodes(const Network& network, const std::vector<graph::TensorType>& types,
                 const NodeVisitor& visitor) {
  graph::Lowering lowering(graph::Lowering::Purpose::kTypes);
  std::vector<Tensor> inputs;
  for (const graph::TensorType& type : types) {
    inputs.push_back(
        lowering.input(static_cast<int>(inputs.size()), type, ir::to_extents(type.shape)));
  }
  lower_network(network, inputs, visitor);
}

std::vector<Tensor> call_uncut(const Model& model, const std::vector<Tensor>& inputs) {
  try {
    return graph::invoke(model_operator(), {inputs, model});
  } catch (const NeedsCut& need) {
    refuse("{}, so the model cannot be part of this operator; call the model by itself",
           need.what());
  }
}

}  // namespace pixweld::onnx
