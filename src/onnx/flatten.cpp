#include "onnx/flatten.hpp"

#include <algorithm>

#include "onnx/importer.hpp"
#include "onnx/limits.hpp"

namespace pixweld::onnx {
namespace {

proto::GraphProto& branch_of(proto::NodeProto& message, const std::string& name) {
  for (proto::AttributeProto& attribute : *message.mutable_attribute()) {
    if (attribute.name() != name) continue;
    if (!attribute.has_g()) refuse("attribute '{}' has the wrong type", name);
    const proto::GraphProto& branch = attribute.g();
    if (branch.input_size() != 0) refuse("its {} has inputs, but a branch takes none", name);
    if (branch.output_size() != message.output_size()) {
      refuse("its {} has {} outputs, but the node has {}", name, branch.output_size(),
             message.output_size());
    }
    return *attribute.mutable_g();
  }
  refuse("attribute '{}' is missing", name);
}

class Flattener {
 public:
  void add_graph(proto::GraphProto& graph) {
    if (graph.sparse_initializer_size() > 0) refuse("sparse weights are not supported");
    check_counts(std::ssize(flat_.nodes) + graph.node_size(),
                 std::ssize(flat_.weights) + graph.initializer_size());
    for (proto::TensorProto& weight : *graph.mutable_initializer()) {
      flat_.weights.emplace_back(unique(weight.name()), &weight);
    }
    for (proto::NodeProto& message : *graph.mutable_node()) {
      Node node{.domain = is_default_domain(message.domain()) ? "" : message.domain(),
                .op = message.op_type(),
                .name = message.name(),
                .guards = guards_};
      for (const std::string& name : message.input()) node.inputs.push_back(unique(name));
      for (const std::string& name : message.output()) node.outputs.push_back(unique(name));
      if (node.is_choice()) {
        add_if(std::move(node), message);
      } else {
        add(std::move(node), &message);
      }
    }
  }

  FlatGraph finish() { return std::move(flat_); }

 private:
  void add(Node node, proto::NodeProto* message) {
    flat_.nodes.push_back(std::move(node));
    flat_.messages.push_back(message);
  }

  void add_if(Node node, proto::NodeProto& message) {
    const auto branches = in_context(describe(node), [&] {
      if (std::ssize(guards_) == kDeepestNesting)
        refuse("subgraphs are nested deeper than the limit of {}", kDeepestNesting);
      return std::pair(&branch_of(message, "then_branch"), &branch_of(message, "else_branch"));
    });
    Node condition = first_part(node, {fmt::format("condition #{}", flat_.nodes.size())});
    condition.importer = &condition_importer();
    node.inputs = condition.outputs;
    add(std::move(condition), nullptr);
    add_branch(*branches.first, true, node);
    add_branch(*branches.second, false, node);
    add(std::move(node), nullptr);
  }

  void add_branch(proto::GraphProto& branch, bool when, Node& choice) {
    auto& names = scopes_.emplace_back();
    const std::string suffix = fmt::format(" (branch {})", ++branches_);
    for (const proto::TensorProto& weight : branch.initializer())
      names[weight.name()] = weight.name() + suffix;
    for (const proto::NodeProto& node : branch.node()) {
      for (const std::string& name : node.output()) names[name] = name + suffix;
    }
    names.erase("");
    guards_.push_back({.condition = choice.inputs.front(), .when = when});
    add_graph(branch);
    for (const proto::ValueInfoProto& output : branch.output()) {
      if (output.name().empty()) refuse("{}: a branch's output has no name", describe(choice));
      choice.inputs.push_back(unique(output.name()));
    }
    guards_.pop_back();
    scopes_.pop_back();
  }

  [[nodiscard]] std::string unique(const std::string& name) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    return name;
  }

  FlatGraph flat_;
  /// For each branch around the current node: its guard, and the new names of its own values.
  std::vector<Guard> guards_;
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
  int branches_ = 0;
};

}  // namespace

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

FlatGraph flatten(proto::GraphProto& graph) {
  Flattener flattener;
  flattener.add_graph(graph);
  return flattener.finish();
}

}  // namespace pixweld::onnx
