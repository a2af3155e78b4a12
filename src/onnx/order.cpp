#include <limits>
#include <string_view>
#include <utility>

#include "onnx/network.hpp"

namespace pixweld::onnx {
namespace {

// The producer of inputs and weights.
constexpr std::size_t kGiven = std::numeric_limits<std::size_t>::max();

using Producers = std::unordered_map<std::string_view, std::size_t>;

Producers find_producers(const Network& network) {
  Producers producers;
  const auto define = [&](const std::string& name, std::size_t producer) {
    if (producers.emplace(name, producer).second) return;
    refuse("{}the value '{}' is defined twice",
           producer == kGiven ? "" : describe(network.nodes[producer]) + ": ", name);
  };
  for (const auto& [name, weight] : network.weights) define(name, kGiven);
  for (const ModelPort& input : network.inputs) define(input.name, kGiven);
  for (std::size_t i = 0; i < network.nodes.size(); ++i) {
    for (const std::string& name : network.nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  return producers;
}

// A depth-first walk with a stack of its own, since a graph may be deeper than the call stack.
class Walk {
 public:
  explicit Walk(const Network& network)
      : nodes_(network.nodes), producers_(find_producers(network)), marks_(nodes_.size()) {}

  void reach(const ModelPort& output) {
    if (!enter(output.name)) refuse("nothing computes the output '{}'", output.name);
    while (!path_.empty()) {
      const std::size_t current = path_.back().node;
      const Node& node = nodes_[current];
      if (path_.back().next_input == node.guards.size() + node.inputs.size()) {
        marks_[current] = Mark::kDone;
        order_.push_back(current);
        path_.pop_back();
        continue;
      }
      const std::size_t next = path_.back().next_input++;
      const std::string& name = next < node.guards.size() ? node.guards[next].condition
                                                          : node.inputs[next - node.guards.size()];
      if (!name.empty() && !enter(name)) {
        refuse("{}: nothing defines its input '{}'", describe(node), name);
      }
    }
  }

  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }

 private:
  enum class Mark : std::uint8_t { kNew, kOnPath, kDone };
  struct Visit {
    std::size_t node = 0;
    std::size_t next_input = 0;
  };

  // Goes to the producer of `name`, unless it was visited. False if there is none.
  bool enter(const std::string& name) {
    const auto found = producers_.find(name);
    if (found == producers_.end()) return false;
    const std::size_t node = found->second;
    if (node == kGiven || marks_[node] == Mark::kDone) return true;
    if (marks_[node] == Mark::kOnPath) {
      refuse("{} depends on its own output '{}': the graph has a cycle", describe(nodes_[node]),
             name);
    }
    marks_[node] = Mark::kOnPath;
    path_.push_back({.node = node});
    return true;
  }

  const std::vector<Node>& nodes_;
  Producers producers_;
  std::vector<Mark> marks_;
  std::vector<Visit> path_;
  std::vector<std::size_t> order_;
};

}  // namespace

std::string describe(const Node& node) {
  if (!node.name.empty()) return fmt::format("node '{}' ({})", node.name, node.op);
  return fmt::format(
      "the {} node that gives '{}'", node.op,
      node.known_by.empty() && !node.outputs.empty() ? node.outputs.front() : node.known_by);
}

Node first_part(const Node& node, std::vector<std::string> outputs) {
  Node part = node;
  if (!node.outputs.empty()) part.known_by = node.outputs.front();
  part.outputs = std::move(outputs);
  return part;
}

void order_nodes(Network& network) {
  Walk walk(network);
  for (const ModelPort& output : network.outputs) walk.reach(output);
  std::vector<Node> ordered;
  for (const std::size_t node : walk.order()) ordered.push_back(std::move(network.nodes[node]));
  network.nodes = std::move(ordered);
}

}  // namespace pixweld::onnx
