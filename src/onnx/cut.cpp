#include "onnx/cut.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/lowering.hpp"
#include "onnx/importer.hpp"

namespace pixweld::onnx {
namespace {

using Names = std::unordered_set<std::string>;

StoredTensor stored(DType dtype, const Shape& shape, const std::vector<ir::Scalar>& values) {
  const auto data = HostData::allocate(byte_count(shape, dtype));
  for (std::size_t i = 0; i < values.size(); ++i)
    ir::convert(ir::Op::kCast, dtype, values[i]).write(data->data() + i * dtype_size(dtype));
  return {.dtype = dtype, .shape = shape, .data = data};
}

template <typename Visit>
void for_each_read(const Node& node, const Visit& visit) {
  for (const Guard& guard : node.guards) visit(guard.condition);
  for (const std::string& name : node.inputs) visit(name);
}

Names names_read(const Network& network) {
  Names names;
  for (const Node& node : network.nodes)
    for_each_read(node, [&](const std::string& name) { names.insert(name); });
  for (const ModelPort& output : network.outputs) names.insert(output.name);
  return names;
}

std::size_t position_of(const std::vector<ModelPort>& ports, const std::string& name) {
  return static_cast<std::size_t>(std::ranges::find(ports, name, &ModelPort::name) - ports.begin());
}

class Cutter {
 public:
  Cutter(const Network& network, const Progress& progress)
      : network_(network), progress_(progress), head_(copy_of(network)) {
    cut_.rest = copy_of(network);
    cut_.rest.inputs.clear();
    cut_.rest.declared_inputs.clear();
    head_.outputs.clear();
    head_.declared_outputs.clear();
  }

  Cut finish() {
    // With these known, nothing may be left to cut.
    for (const ModelPort& input : network_.inputs) {
      if (progress_.asked.contains(input.name)) ask(input.name);
    }
    if (cut_.asked.empty()) {
      divide();
    } else {
      for (const ModelPort& input : network_.inputs) {
        if (!progress_.asked.contains(input.name)) carry(input.name);
      }
    }
    return std::move(cut_);
  }

 private:
  // Two cuts of one network that leave the same nodes, ports and constants have the same parts.
  [[nodiscard]] Network copy_of(const Network& network) const {
    Network copy = network.derive();
    Hasher hasher;
    hasher.add(network.identity).add_all(progress_.asked);
    for (const ModelPort& input : network.inputs) {
      const Tensor& value = progress_.values.at(input.name);
      hasher.add(value.dtype()).add_all(value.shape());
    }
    copy.identity = hasher.finish();
    return copy;
  }

  void divide() {
    Network& rest = cut_.rest;
    const std::vector<std::string> handed = choose_nodes();
    // Ordering drops the nodes that nothing reads, and needs every name to be defined.
    for (const std::string& name : handed) rest.inputs.push_back({.name = name});
    order_nodes(rest);
    rest.inputs.clear();

    const Names read = names_read(rest);
    std::erase_if(rest.weights, [&](const auto& weight) { return !read.contains(weight.first); });
    for (const std::string& name : handed) {
      if (progress_.asked.contains(name)) {
        ask(name);
      } else if (read.contains(name) && progress_.values.contains(name) && !freeze(name)) {
        carry(name);
      }
    }
    head_.nodes = progress_.done;
    head_.identity = Hasher().add(head_.identity).add("head").finish();
    order_nodes(head_);
    cut_.head = make_model(std::move(head_), {});
  }

  // Gives the rest its nodes, and returns the values that it cannot compute by itself. What follows
  // from weights alone is lowered again, so that it stays constant.
  std::vector<std::string> choose_nodes() {
    std::vector<std::string> handed;
    for (const ModelPort& input : network_.inputs) handed.push_back(input.name);
    Names varying(handed.begin(), handed.end());
    cut_.rest.nodes = progress_.waiting;
    for (const Node& node : progress_.done) {
      bool varies = std::ranges::any_of(
          node.outputs, [&](const std::string& name) { return progress_.asked.contains(name); });
      for_each_read(node, [&](const std::string& name) { varies |= varying.contains(name); });
      if (!varies) {
        cut_.rest.nodes.push_back(node);
        continue;
      }
      for (const std::string& name : node.outputs) {
        if (!name.empty() && varying.insert(name).second) handed.push_back(name);
      }
    }
    return handed;
  }

  // Makes a weight of a value that follows from shapes, since more shapes may follow from it.
  bool freeze(const std::string& name) {
    const Tensor& value = progress_.values.at(name);
    const auto known = value.size() <= kLongestList ? graph::constant_values(value) : std::nullopt;
    if (known) cut_.rest.weights[name] = stored(value.dtype(), value.shape(), *known);
    return known.has_value();
  }

  void ask(const std::string& name) {
    const Tensor& value = progress_.values.at(name);
    cut_.questions.push_back({.name = name, .dtype = value.dtype(), .shape = value.shape()});
    cut_.asked.push_back(source_of(name));
  }

  void carry(const std::string& name) {
    const std::size_t source = source_of(name);
    const bool is_input = source < network_.inputs.size();
    cut_.rest.inputs.push_back(is_input ? network_.inputs[source] : ModelPort{.name = name});
    cut_.rest.declared_inputs.push_back(is_input ? network_.declared_inputs[source] : Declared{});
    cut_.carried.push_back(source);
  }

  std::size_t source_of(const std::string& name) {
    const std::size_t input = position_of(network_.inputs, name);
    if (input < network_.inputs.size()) return input;
    head_.outputs.push_back({.name = name});
    head_.declared_outputs.emplace_back();
    return network_.inputs.size() + head_.outputs.size() - 1;
  }

  const Network& network_;
  const Progress& progress_;
  Network head_;
  Cut cut_;
};

}  // namespace

Model Cut::resume(const Answers& answers) const {
  Network network = rest.derive();
  Hasher hasher;
  hasher.add(rest.identity);
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const ModelPort& question = questions[i];
    const StoredTensor answer = stored(question.dtype, question.shape, answers[i]);
    hasher.add(answer.data->identity());
    network.weights[question.name] = answer;
  }
  network.identity = hasher.finish();
  return make_model(std::move(network), {});
}

Cut make_cut(const Network& network, const Progress& progress) {
  return Cutter(network, progress).finish();
}

}  // namespace pixweld::onnx
