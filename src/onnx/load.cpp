// From a ModelProto to a Network.
#include <algorithm>

#include "onnx/functions.hpp"
#include "onnx/importer.hpp"
#include "onnx/tensor_proto.hpp"

namespace pixweld::onnx {
namespace {

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

int read_opset(const proto::ModelProto& model) {
  for (const proto::OperatorSetIdProto& opset : model.opset_import()) {
    if (!is_default_domain(opset.domain())) continue;
    if (opset.version() < 1 || opset.version() > kNewestOpset) {
      refuse("opset {} is not supported; export the model with one from {} to {}", opset.version(),
             kOldestOpset, kNewestOpset);
    }
    return static_cast<int>(opset.version());
  }
  const auto& nodes = model.graph().node();
  if (std::any_of(nodes.begin(), nodes.end(),
                  [](const proto::NodeProto& node) { return is_default_domain(node.domain()); })) {
    refuse("the model names no opset (the file may be a partial download)");
  }
  return kNewestOpset;
}

// The node without its attributes.
Node read_node(const proto::NodeProto& node) {
  return {.domain = is_default_domain(node.domain()) ? "" : node.domain(),
          .op = node.op_type(),
          .name = node.name(),
          .inputs = {node.input().begin(), node.input().end()},
          .outputs = {node.output().begin(), node.output().end()},
          .attributes = {}};
}

// Takes a model's tensors out of its message, and hashes them.
class TensorReader {
 public:
  explicit TensorReader(std::string path) : path_(std::move(path)) {}

  StoredTensor take(proto::TensorProto& tensor) {
    StoredTensor stored = take_tensor(tensor, path_);
    contents_.add(stored.data->identity());
    return stored;
  }

  /// The identity of the whole model, given what is left of its message.
  Hash finish(const proto::ModelProto& rest) {
    return contents_.add(rest.SerializeAsString()).finish();
  }

 private:
  std::string path_;
  Hasher contents_;
};

Attribute read_attribute(proto::AttributeProto& attribute, TensorReader& tensors) {
  switch (attribute.type()) {
    case proto::AttributeProto::INT:
      return attribute.i();
    case proto::AttributeProto::FLOAT:
      return attribute.f();
    case proto::AttributeProto::STRING:
      return attribute.s();
    case proto::AttributeProto::INTS:
      return std::vector<std::int64_t>(attribute.ints().begin(), attribute.ints().end());
    case proto::AttributeProto::FLOATS:
      return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
    case proto::AttributeProto::TENSOR:
      return tensors.take(*attribute.mutable_t());
    default:
      return {};
  }
}

void read_attributes(proto::NodeProto& message, Node& node, TensorReader& tensors) {
  for (proto::AttributeProto& attribute : *message.mutable_attribute()) {
    in_context(fmt::format("{}: attribute '{}'", describe(node), attribute.name()), [&] {
      if (!node.attributes.emplace(attribute.name(), read_attribute(attribute, tensors)).second) {
        refuse("it is given twice");
      }
    });
  }
}

void read_port(const proto::ValueInfoProto& value, std::vector<ModelPort>& ports,
               std::vector<Declared>& declarations) {
  if (value.type().value_case() != proto::TypeProto::VALUE_NOT_SET &&
      !value.type().has_tensor_type()) {
    refuse("only tensors are supported, not sequences, maps, optional or sparse values");
  }
  const proto::TypeProto::Tensor& type = value.type().tensor_type();
  const Declared declared{.dtype = type.elem_type() != 0, .shape = type.has_shape()};
  ModelPort port{.name = value.name()};
  if (declared.dtype) port.dtype = element_type(type.elem_type());
  for (const auto& dimension : type.shape().dim()) {
    // Some exporters write an open size as -1.
    const bool open = !dimension.has_dim_value() || dimension.dim_value() < 0;
    port.shape.push_back(open ? -1 : dimension.dim_value());
    port.axis_names.push_back(dimension.dim_param());
  }
  ports.push_back(std::move(port));
  declarations.push_back(declared);
}

void read_ports(const proto::GraphProto& graph, Network& network) {
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (network.weights.contains(input.name())) continue;
    in_context(fmt::format("input '{}'", input.name()),
               [&] { read_port(input, network.inputs, network.declared_inputs); });
  }
  for (const proto::ValueInfoProto& output : graph.output()) {
    in_context(fmt::format("output '{}'", output.name()),
               [&] { read_port(output, network.outputs, network.declared_outputs); });
  }
  if (network.outputs.empty()) refuse("the model has no outputs");
}

Network read_network(const std::string& path) {
  proto::ModelProto model;
  parse_file(path, model, "an ONNX model");
  if (!model.has_graph()) refuse("the file is not an ONNX model: it has no graph");
  inline_functions(model);
  proto::GraphProto& graph = *model.mutable_graph();

  Network network{.path = path, .opset = read_opset(model)};
  for (const proto::NodeProto& node : graph.node()) network.nodes.push_back(read_node(node));
  // First, since a missing operator is what the user most needs to hear of.
  check_supported(network);
  if (graph.sparse_initializer_size() > 0) refuse("sparse weights are not supported");

  TensorReader tensors(path);
  for (proto::TensorProto& weight : *graph.mutable_initializer()) {
    in_context(fmt::format("tensor '{}'", weight.name()), [&] {
      if (!network.weights.emplace(weight.name(), tensors.take(weight)).second) {
        refuse("it is defined twice");
      }
    });
  }
  for (int i = 0; i < graph.node_size(); ++i) {
    read_attributes(*graph.mutable_node(i), network.nodes[static_cast<std::size_t>(i)], tensors);
  }
  read_ports(graph, network);
  for (const auto& entry : model.metadata_props()) network.metadata[entry.key()] = entry.value();
  order_nodes(network);
  network.identity = tensors.finish(model);
  return network;
}

}  // namespace

Network load_network(const std::string& path) {
  return in_context(path, [&] { return read_network(path); });
}

}  // namespace pixweld::onnx
