// From a ModelProto to a Network.
#include <algorithm>

#include "base/types.hpp"
#include "onnx/flatten.hpp"
#include "onnx/functions.hpp"
#include "onnx/importer.hpp"
#include "onnx/limits.hpp"
#include "onnx/saved_format.hpp"
#include "onnx/tensor_proto.hpp"

namespace pixweld::onnx {
namespace {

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

bool is_saved_pipeline(const proto::ModelProto& model) {
  for (const proto::OperatorSetIdProto& opset : model.opset_import()) {
    if (opset.domain() != saved::kDomain) continue;
    if (opset.version() < 1 || opset.version() > saved::kFormatVersion) {
      refuse("the pipeline is in format {}, but this pixweld reads up to {}; upgrade pixweld",
             opset.version(), saved::kFormatVersion);
    }
    return true;
  }
  for (const proto::NodeProto& node : model.graph().node()) {
    if (node.domain() == saved::kDomain)
      refuse("the pipeline names no format (the file may be a partial download)");
  }
  return false;
}

// Takes a model's tensors out of its message, and hashes them.
class TensorReader {
 public:
  /// `path` is the model's file, or empty.
  explicit TensorReader(std::string path) : path_(std::move(path)) {}

  StoredTensor take(proto::TensorProto& tensor) {
    StoredTensor stored = take_tensor(tensor, path_);
    contents_.add(stored.data->identity());
    tensor.clear_external_data();
    tensor.clear_data_location();
    tensor.mutable_segment()->set_begin(std::ssize(original_.values));
    original_.values.push_back(stored.data);
    return stored;
  }

  /// Gives the network its identity and its original, from what is left of its message.
  void finish(const proto::ModelProto& rest, Network& network) {
    original_.outline = rest.SerializeAsString();
    network.identity = contents_.add(original_.outline).finish();
    network.original = std::make_shared<const Original>(std::move(original_));
  }

 private:
  std::string path_;
  Hasher contents_;
  Original original_;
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
    in_context(fmt::format("input '{}'", input.name()), [&] {
      if (network.weights.contains(input.name())) {
        read_port(input, network.optional_inputs, network.declared_optional_inputs);
      } else {
        read_port(input, network.inputs, network.declared_inputs);
      }
    });
  }
  for (const proto::ValueInfoProto& output : graph.output()) {
    in_context(fmt::format("output '{}'", output.name()),
               [&] { read_port(output, network.outputs, network.declared_outputs); });
  }
  if (network.outputs.empty()) refuse("the model has no outputs");
}

// External data can make a small model name any number of bytes.
void check_weight_bytes(const FlatGraph& flat) {
  std::uint64_t total = 0;
  for (const auto& weight : flat.weights) {
    in_context(fmt::format("tensor '{}'", weight.first), [&] {
      const auto& sizes = weight.second->dims();
      total += byte_count({sizes.begin(), sizes.end()}, element_type(weight.second->data_type()));
      if (total > kMostWeightBytes)
        refuse("with it the weights exceed the limit of {} GiB", kMostWeightBytes >> 30);
    });
  }
}

// Parsing stops soon after the limit, since a node takes far more memory than it does of a file.
void check_size_so_far(const proto::ModelProto& model) {
  check_counts(model.graph().node_size(), model.graph().initializer_size());
}

Network read_network(const std::string& name, const MessageSource& source) {
  proto::ModelProto model;
  parse_message(source, model, "an ONNX model", [&] { check_size_so_far(model); });
  if (!model.has_graph()) refuse("the file is not an ONNX model: it has no graph");
  const bool is_saved = is_saved_pipeline(model);
  inline_functions(model);
  proto::GraphProto& graph = *model.mutable_graph();

  Network network{.path = name, .opset = read_opset(model), .is_saved = is_saved};
  const std::string file = !is_saved && std::holds_alternative<std::string>(source) ? name : "";
  FlatGraph flat = flatten(graph, file);
  network.nodes = std::move(flat.nodes);
  // First, since a missing operator is what the user most needs to hear of.
  if (!is_saved) check_supported(network);
  check_weight_bytes(flat);

  for (const auto& [weight_name, weight] : flat.weights) {
    if (is_saved && weight->data_location() == proto::TensorProto::EXTERNAL) {
      refuse("tensor '{}' is in another file, but a saved pipeline holds all of its own",
             weight_name);
    }
  }
  TensorReader tensors(file);
  for (const auto& weight : flat.weights) {
    in_context(fmt::format("tensor '{}'", weight.first), [&] {
      if (!network.weights.emplace(weight.first, tensors.take(*weight.second)).second) {
        refuse("it is defined twice");
      }
    });
  }
  for (std::size_t i = 0; i < network.nodes.size(); ++i) {
    if (flat.messages[i] != nullptr) read_attributes(*flat.messages[i], network.nodes[i], tensors);
  }
  divide_data_dependent(network.nodes);
  read_ports(graph, network);
  for (const auto& entry : model.metadata_props()) network.metadata[entry.key()] = entry.value();
  order_nodes(network);
  find_casts_to_half(network);
  tensors.finish(model, network);
  return network;
}

}  // namespace

Network load_network(const std::string& path) {
  return in_context(path, [&] { return read_network(path, path); });
}

Network load_network(std::span<const std::byte> bytes) {
  const std::string name = "the model in memory";
  return in_context(name, [&] { return read_network(name, bytes); });
}

}  // namespace pixweld::onnx
