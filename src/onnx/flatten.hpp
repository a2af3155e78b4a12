// A graph and its subgraphs as one list of nodes.
#pragma once

#include <onnx_schema.pb.h>

#include <deque>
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
  /// A copy of each Loop's body for each trip, since reading a message takes its tensors out.
  std::deque<proto::GraphProto> trips;
};

/// An If becomes a node that gives its condition, the nodes of both branches with that condition as
/// a guard, and a choice between the branches' results. A Loop is unrolled, and sequences are
/// resolved. `path` is the model's file, or empty.
FlatGraph flatten(proto::GraphProto& graph, const std::string& path);

bool is_default_domain(const std::string& domain);

}  // namespace pixweld::onnx
