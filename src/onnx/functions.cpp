#include "onnx/functions.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "base/check.hpp"

namespace pixweld::onnx {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<proto::NodeProto>;

// Functions that each call the next twice make a huge graph from a small file.
constexpr int kDeepestCall = 64;
constexpr int kMostInlinedNodes = 1'000'000;
constexpr std::size_t kMostInlinedBytes = std::size_t{1} << 31;

// One call: what the names and attribute references of the function's body stand for.
class Call {
 public:
  Call(const proto::NodeProto& caller, const proto::FunctionProto& function, int number)
      : name_(caller.name().empty() ? function.name() : caller.name()),
        prefix_(fmt::format("{}#{}/", function.name(), number)) {
    if (caller.input_size() > function.input_size() ||
        caller.output_size() > function.output_size()) {
      refuse("node '{}' has {} inputs and {} outputs, but the function '{}' has {} and {}", name_,
             caller.input_size(), caller.output_size(), function.name(), function.input_size(),
             function.output_size());
    }
    for (int i = 0; i < function.input_size(); ++i)
      inputs_[function.input(i)] = i < caller.input_size() ? caller.input(i) : "";
    for (const auto& fallback : function.attribute_proto())
      attributes_[fallback.name()] = &fallback;
    for (const auto& given : caller.attribute()) attributes_[given.name()] = &given;
  }

  [[nodiscard]] std::string value(const std::string& name) const {
    if (name.empty()) return name;
    const auto input = inputs_.find(name);
    return input == inputs_.end() ? prefix_ + name : input->second;
  }

  void bind(proto::NodeProto& node) const {
    node.set_name(name_ + "/" + (node.name().empty() ? node.op_type() : node.name()));
    for (std::string& name : *node.mutable_input()) name = value(name);
    for (std::string& name : *node.mutable_output()) name = value(name);
    google::protobuf::RepeatedPtrField<proto::AttributeProto> bound;
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) bind(*attribute.mutable_g());
        bound.Add(std::move(attribute));
      } else if (const auto given = attributes_.find(attribute.ref_attr_name());
                 given != attributes_.end()) {
        proto::AttributeProto& copy = *bound.Add();
        copy = *given->second;
        copy.set_name(attribute.name());
      }
    }
    node.mutable_attribute()->Swap(&bound);
  }

 private:
  void bind(proto::GraphProto& graph) const {
    for (auto& input : *graph.mutable_input()) input.set_name(value(input.name()));
    for (auto& output : *graph.mutable_output()) output.set_name(value(output.name()));
    for (auto& weight : *graph.mutable_initializer()) weight.set_name(value(weight.name()));
    for (proto::NodeProto& node : *graph.mutable_node()) bind(node);
  }

  std::string name_;
  std::string prefix_;
  std::map<std::string, std::string> inputs_;
  std::map<std::string, const proto::AttributeProto*> attributes_;
};

class Inliner {
 public:
  explicit Inliner(const proto::ModelProto& model) {
    for (const proto::FunctionProto& function : model.functions()) {
      const Key key{function.domain(), function.name(), function.overload()};
      if (!functions_.emplace(key, &function).second)
        refuse("the function '{}' is defined twice", function.name());
    }
  }

  void expand(proto::GraphProto& graph, int depth) {
    Nodes expanded;
    for (proto::NodeProto& node : *graph.mutable_node()) append(std::move(node), depth, expanded);
    graph.mutable_node()->Swap(&expanded);
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  void append(proto::NodeProto node, int depth, Nodes& nodes) {
    const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
    if (found != functions_.end()) {
      append_body(node, *found->second, depth + 1, nodes);
      return;
    }
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) expand(*attribute.mutable_g(), depth + 1);
    }
    nodes.Add(std::move(node));
  }

  void append_body(const proto::NodeProto& caller, const proto::FunctionProto& function, int depth,
                   Nodes& nodes) {
    if (depth > kDeepestCall) {
      refuse("the function '{}' calls itself, or is nested more than {} deep", function.name(),
             kDeepestCall);
    }
    const Call call(caller, function, calls_++);
    for (proto::NodeProto node : function.node()) {
      call.bind(node);
      count(node, function);
      append(std::move(node), depth, nodes);
    }
    for (int i = 0; i < caller.output_size(); ++i) {
      if (caller.output(i).empty()) continue;
      proto::NodeProto& result = *nodes.Add();
      result.set_op_type("Identity");
      result.add_input(call.value(function.output(i)));
      result.add_output(caller.output(i));
      count(result, function);
    }
  }

  void count(const proto::NodeProto& node, const proto::FunctionProto& function) {
    bytes_ += node.ByteSizeLong();
    if (++nodes_ > kMostInlinedNodes || bytes_ > kMostInlinedBytes) {
      refuse("at the function '{}', the model's functions exceed {} nodes or {} bytes",
             function.name(), kMostInlinedNodes, kMostInlinedBytes);
    }
  }

  std::map<Key, const proto::FunctionProto*> functions_;
  int calls_ = 0;
  int nodes_ = 0;
  std::size_t bytes_ = 0;
};

// A model whose own nodes are all calls need not name the opsets that its functions use. Where both
// name one, ONNX requires that they agree on every operator in the function.
void adopt_opsets(proto::ModelProto& model) {
  for (const proto::FunctionProto& function : model.functions()) {
    for (const proto::OperatorSetIdProto& used : function.opset_import()) {
      const bool named =
          std::any_of(model.opset_import().begin(), model.opset_import().end(),
                      [&](const auto& own) { return own.domain() == used.domain(); });
      if (!named) *model.add_opset_import() = used;
    }
  }
}

}  // namespace

void inline_functions(proto::ModelProto& model) {
  if (model.functions().empty()) return;
  adopt_opsets(model);
  Inliner(model).expand(*model.mutable_graph(), 0);
  model.clear_functions();
}

}  // namespace pixweld::onnx
