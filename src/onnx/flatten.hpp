// A graph and its subgraphs as one list of nodes.
#pragma once

#include <onnx_schema.pb.h>

#include <string>
#include <utility>
#include <vector>

#include "onnx/network.hpp"

namespace pixweld::onnx {

struct FlatGraph {
  /// Without their attributes. A subgraph's values have names that are unique in the whole model.
  std::vector<Node> nodes;
  /// The message that has each node's attributes, or null.
  std::vector<proto::NodeProto*> messages;
  std::vector<std::pair<std::string, proto::TensorProto*>> weights;
};

/// An If becomes a node that gives its condition, the nodes of both branches with that condition as
/// a guard, and a choice between the branches' results.
FlatGraph flatten(proto::GraphProto& graph);

bool is_default_domain(const std::string& domain);

}  // namespace pixweld::onnx
