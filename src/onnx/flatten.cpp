#include "onnx/flatten.hpp"

#include <algorithm>

#include "ir/scalar.hpp"
#include "onnx/importer.hpp"
#include "onnx/limits.hpp"
#include "onnx/sequences.hpp"
#include "onnx/tensor_proto.hpp"

namespace pixweld::onnx {
namespace {

using Names = std::vector<std::string>;

proto::GraphProto& subgraph_of(proto::NodeProto& message, const std::string& name) {
  for (proto::AttributeProto& attribute : *message.mutable_attribute()) {
    if (attribute.name() != name) continue;
    if (!attribute.has_g()) refuse("attribute '{}' has the wrong type", name);
    return *attribute.mutable_g();
  }
  refuse("attribute '{}' is missing", name);
}

proto::GraphProto& branch_of(proto::NodeProto& message, const std::string& name) {
  proto::GraphProto& branch = subgraph_of(message, name);
  if (branch.input_size() != 0) refuse("its {} has inputs, but a branch takes none", name);
  if (branch.output_size() != message.output_size()) {
    refuse("its {} has {} outputs, but the node has {}", name, branch.output_size(),
           message.output_size());
  }
  return branch;
}

/// The single int64 and bool values that are known at loading, which a Loop needs for its count.
class StoredNumbers {
 public:
  explicit StoredNumbers(std::string path) : path_(std::move(path)) {}

  void define(const std::string& name, std::int64_t value) { numbers_[name] = value; }
  void forget(const std::string& name) { numbers_.erase(name); }

  void note(const std::string& name, const proto::TensorProto& tensor) {
    const auto is_one = [](std::int64_t size) { return size == 1; };
    const bool is_bool = tensor.data_type() == proto::TensorProto::BOOL;
    if ((!is_bool && tensor.data_type() != proto::TensorProto::INT64) ||
        !std::ranges::all_of(tensor.dims(), is_one))
      return;
    proto::TensorProto copy = tensor;
    const StoredTensor stored =
        in_context(fmt::format("tensor '{}'", name), [&] { return take_tensor(copy, path_); });
    define(name, ir::Scalar::read(stored.dtype, stored.data->data()).integer);
  }

  void note(const Node& node, const proto::NodeProto* message) {
    if (!node.domain.empty() || node.outputs.size() != 1) return;
    const std::string& name = node.outputs.front();
    const std::optional<std::int64_t> input =
        node.inputs.empty() ? std::nullopt : find(node.inputs[0]);
    if (node.op == "Identity" && input) define(name, *input);
    if (message == nullptr) return;
    for (const proto::AttributeProto& attribute : message->attribute()) {
      if (node.op == "Constant" && attribute.name() == "value") note(name, attribute.t());
      if (node.op == "Constant" && attribute.name() == "value_int") define(name, attribute.i());
      if (node.op == "Cast" && input && attribute.name() == "to" &&
          attribute.i() == proto::TensorProto::BOOL)
        define(name, *input != 0 ? 1 : 0);
    }
  }

  [[nodiscard]] std::optional<std::int64_t> find(const std::string& name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::string path_;
  std::unordered_map<std::string, std::int64_t> numbers_;
};

class Flattener {
 public:
  explicit Flattener(const std::string& path) : numbers_(path) {}

  void add_graph(proto::GraphProto& graph) {
    if (graph.sparse_initializer_size() > 0) refuse("sparse weights are not supported");
    check_counts(std::ssize(flat_.nodes) + graph.node_size(),
                 std::ssize(flat_.weights) + graph.initializer_size());
    for (proto::TensorProto& weight : *graph.mutable_initializer()) {
      flat_.weights.emplace_back(unique(weight.name()), &weight);
      numbers_.note(flat_.weights.back().first, weight);
    }
    // A caller may replace a weight that is also an input.
    if (scopes_.empty()) {
      for (const proto::ValueInfoProto& input : graph.input()) numbers_.forget(input.name());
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
      } else if (node.op == "Loop" && node.domain.empty()) {
        in_context(describe(node), [&] { add_loop(node, message); });
      } else {
        add(std::move(node), &message);
      }
    }
  }

  FlatGraph finish() { return std::move(flat_); }

 private:
  void add(Node node, proto::NodeProto* message) {
    const bool runs = in_context(describe(node), [&] {
      numbers_.note(node, message);
      return sequences_.resolve(node, message);
    });
    if (!runs) return;
    flat_.nodes.push_back(std::move(node));
    flat_.messages.push_back(message);
  }

  void check_nesting() const {
    if (std::ssize(scopes_) == kDeepestNesting)
      refuse("subgraphs are nested deeper than the limit of {}", kDeepestNesting);
  }

  void add_if(Node node, proto::NodeProto& message) {
    const auto branches = in_context(describe(node), [&] {
      check_nesting();
      return std::pair(&branch_of(message, "then_branch"), &branch_of(message, "else_branch"));
    });
    Node condition = first_part(node, {fmt::format("condition #{}", flat_.nodes.size())});
    condition.importer = &condition_importer();
    node.inputs = condition.outputs;
    add(std::move(condition), nullptr);
    for (const bool when : {true, false}) {
      guards_.push_back({.condition = node.inputs.front(), .when = when});
      for (std::string& name : add_subgraph(when ? *branches.first : *branches.second, {})) {
        if (name.empty()) refuse("{}: a branch's output has no name", describe(node));
        node.inputs.push_back(std::move(name));
      }
      guards_.pop_back();
    }
    add(std::move(node), nullptr);
  }

  /// The inputs are the count, the condition and the carried values. The body takes the trip's
  /// number in place of the count, and gives the condition, the carried values, and those to stack.
  void add_loop(const Node& loop, proto::NodeProto& message) {
    check_nesting();
    const proto::GraphProto& body = subgraph_of(message, "body");
    Names values = loop.inputs;
    if (values.size() < 2 || body.input_size() != std::ssize(values) ||
        body.output_size() != message.output_size() + 1 ||
        body.output_size() + 1 < body.input_size())
      refuse("its body's inputs and outputs do not match its own");
    const std::size_t carried = values.size() - 2;
    const std::int64_t count = needed_number(values[0]);
    if (values[1].empty()) values[1] = add_number(DType::kBool, 1);

    std::vector<Names> stacks(loop.outputs.size() - carried);
    for (std::int64_t trip = 0; trip < count && needed_number(values[1]) != 0; ++trip) {
      unrolled_bytes_ += body.ByteSizeLong();
      if (unrolled_bytes_ > kMostUnrolledBytes)
        refuse("unrolled, the loops exceed the limit of {} MiB", kMostUnrolledBytes >> 20);
      values[0] = add_number(DType::kInt64, trip);
      const Names results = add_subgraph(flat_.trips.emplace_back(body), values);
      std::copy_n(results.begin(), 1 + carried, values.begin() + 1);
      for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[1 + carried + i]);
    }

    for (std::size_t i = 0; i < loop.outputs.size(); ++i) {
      const std::string& output = loop.outputs[i];
      if (output.empty()) continue;
      if (i < carried) {
        add(made("Identity", {values[2 + i]}, output), nullptr);
        continue;
      }
      if (stacks[i - carried].empty()) refuse("it makes no trips, so '{}' has no shape", output);
      add(made("SequenceConstruct", stacks[i - carried], output + " (trips)"), nullptr);
      Node stack = made("ConcatFromSequence", {output + " (trips)"}, output);
      stack.attributes = {{"axis", std::int64_t{0}}, {"new_axis", std::int64_t{1}}};
      add(std::move(stack), nullptr);
    }
  }

  [[nodiscard]] std::int64_t needed_number(const std::string& name) const {
    const std::optional<std::int64_t> number = numbers_.find(name);
    if (!number) refuse("only a loop whose count and condition are constants is supported");
    return *number;
  }

  [[nodiscard]] Node made(std::string op, Names inputs, const std::string& output) const {
    return {
        .op = std::move(op), .inputs = std::move(inputs), .outputs = {output}, .guards = guards_};
  }

  std::string add_number(DType dtype, std::int64_t value) {
    std::string name = fmt::format("number #{}", flat_.nodes.size());
    const auto data = HostData::allocate(dtype_size(dtype));
    ir::Scalar::of_integer(dtype, value).write(data->data());
    Node node = made("Constant", {}, name);
    node.attributes["value"] = StoredTensor{.dtype = dtype, .shape = {}, .data = data};
    add(std::move(node), nullptr);
    numbers_.define(name, value);
    return name;
  }

  /// Gives the names of its outputs.
  Names add_subgraph(proto::GraphProto& graph, const Names& inputs) {
    auto& names = scopes_.emplace_back();
    const std::string suffix = fmt::format(" (subgraph {})", ++subgraphs_);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      names[graph.input(static_cast<int>(i)).name()] = inputs[i];
    for (const proto::TensorProto& weight : graph.initializer())
      names[weight.name()] = weight.name() + suffix;
    for (const proto::NodeProto& node : graph.node()) {
      for (const std::string& name : node.output()) names[name] = name + suffix;
    }
    names.erase("");
    add_graph(graph);
    Names outputs;
    for (const proto::ValueInfoProto& output : graph.output())
      outputs.push_back(unique(output.name()));
    scopes_.pop_back();
    return outputs;
  }

  [[nodiscard]] std::string unique(const std::string& name) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    return name;
  }

  FlatGraph flat_;
  StoredNumbers numbers_;
  Sequences sequences_;
  /// For each branch around the current node.
  std::vector<Guard> guards_;
  /// For each subgraph around it, the new names of that subgraph's own values.
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
  int subgraphs_ = 0;
  std::size_t unrolled_bytes_ = 0;
};

}  // namespace

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

FlatGraph flatten(proto::GraphProto& graph, const std::string& path) {
  Flattener flattener(path);
  flattener.add_graph(graph);
  return flattener.finish();
}

}  // namespace pixweld::onnx
