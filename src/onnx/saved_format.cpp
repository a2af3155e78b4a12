#include "onnx/saved_format.hpp"

#include <onnx_schema.pb.h>

#include <algorithm>
#include <limits>

#include "graph/state.hpp"

namespace pixweld::onnx::saved {
namespace {

// Old enough for every viewer. Identity is the only one of ONNX's own operators in the file.
constexpr int kIrVersion = 7;
constexpr int kOpset = 13;

void check_size(std::uint64_t bytes) {
  // Protobuf's limit, less room for the lengths that grow when the weights go in.
  constexpr std::uint64_t kMostBytes = std::numeric_limits<int>::max() - (1 << 24);
  if (bytes > kMostBytes) {
    refuse(
        "the pipeline needs {:.2f} GB, but one ONNX file holds at most {:.2f} GB; keep the model "
        "as a file of its own, and save the steps around it",
        static_cast<double>(bytes) / 1e9, static_cast<double>(kMostBytes) / 1e9);
  }
}

int type_code(DType dtype) {
  int code = proto::TensorProto::FLOAT;
  while (code == proto::TensorProto::STRING || element_type(code) != dtype) ++code;
  return code;
}

void write_tensor(const StoredTensor& tensor, proto::TensorProto& message) {
  message.set_data_type(type_code(tensor.dtype));
  for (const std::int64_t size : tensor.shape) message.add_dims(size);
  message.set_raw_data(tensor.data->data(), tensor.data->size());
}

// Undoes what the loader took out of a graph.
// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth.
void restore_values(proto::GraphProto& graph, const Original& original) {
  const auto restore = [&](proto::TensorProto& tensor) {
    const auto index = static_cast<std::size_t>(tensor.segment().begin());
    if (!tensor.has_segment() || index >= original.values.size()) return;
    tensor.clear_segment();
    tensor.set_raw_data(original.values[index]->data(), original.values[index]->size());
  };
  for (proto::TensorProto& weight : *graph.mutable_initializer()) restore(weight);
  for (proto::NodeProto& node : *graph.mutable_node()) {
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) restore(*attribute.mutable_t());
      if (attribute.has_g()) restore_values(*attribute.mutable_g(), original);
    }
  }
}

const Original& original_of(const Model& model) {
  const Network& network = *detail::Access::state(model).network;
  if (network.pipeline) {
    refuse("{} is a saved pipeline that was called outside the function; call it inside",
           network.path);
  }
  if (network.original == nullptr) {
    refuse("{}: a call that replaces some of a model's weights cannot be saved", network.path);
  }
  return *network.original;
}

StoredTensor whole_file(const Original& original) {
  proto::ModelProto model;
  expect(model.ParseFromString(original.outline), "a model's outline parses again");
  restore_values(*model.mutable_graph(), original);
  const auto data = HostData::allocate(model.ByteSizeLong());
  expect(model.SerializeToArray(data->data(), static_cast<int>(data->size())), "a model fits");
  return {.dtype = DType::kUint8, .shape = {static_cast<std::int64_t>(data->size())}, .data = data};
}

void write_attribute(const Attribute& value, proto::AttributeProto& message) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    message.set_type(proto::AttributeProto::INT);
    message.set_i(*number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    message.set_type(proto::AttributeProto::STRING);
    message.set_s(*text);
  } else if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
    message.set_type(proto::AttributeProto::INTS);
    for (const std::int64_t item : *list) message.add_ints(item);
  } else {
    message.set_type(proto::AttributeProto::TENSOR);
    write_tensor(std::get<StoredTensor>(value), *message.mutable_t());
  }
}

void write_node(const Node& node, proto::NodeProto& message) {
  message.set_domain(node.domain);
  message.set_op_type(node.op);
  message.set_name(node.name);
  for (const std::string& name : node.inputs) message.add_input(name);
  for (const std::string& name : node.outputs) message.add_output(name);
  for (const auto& [name, value] : node.attributes) {
    proto::AttributeProto& attribute = *message.add_attribute();
    attribute.set_name(name);
    write_attribute(value, attribute);
  }
}

void write_port(const ModelPort& port, proto::ValueInfoProto& message) {
  message.set_name(port.name);
  proto::TypeProto::Tensor& type = *message.mutable_type()->mutable_tensor_type();
  type.set_elem_type(type_code(port.dtype));
  proto::TensorShapeProto& shape = *type.mutable_shape();
  for (const std::int64_t size : port.shape) {
    proto::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (size >= 0) dimension.set_dim_value(size);
  }
}

proto::ModelProto without_weights(const Network& pipeline) {
  proto::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("pixweld");
  for (const auto& [domain, version] : {std::pair("", kOpset), {kDomain, kFormatVersion}}) {
    proto::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const auto& [key, value] : pipeline.metadata) {
    proto::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  proto::GraphProto& graph = *model.mutable_graph();
  graph.set_name("pipeline");
  for (const ModelPort& port : pipeline.inputs) write_port(port, *graph.add_input());
  for (const ModelPort& port : pipeline.outputs) write_port(port, *graph.add_output());
  for (const Node& node : pipeline.nodes) write_node(node, *graph.add_node());
  return model;
}

void hash_tensor(Hasher& hasher, const StoredTensor& tensor) {
  hasher.add(dtype_name(tensor.dtype)).add_all(tensor.shape).add(tensor.data->identity());
}

Hash hash_node(const Node& node) {
  Hasher hasher;
  hasher.add(node.op).add_all(node.inputs).add_all(node.outputs);
  for (const auto& [name, value] : node.attributes) {
    hasher.add(name);
    if (const auto* number = std::get_if<std::int64_t>(&value)) hasher.add(*number);
    if (const auto* text = std::get_if<std::string>(&value)) hasher.add(*text);
    if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) hasher.add_all(*list);
    if (const auto* tensor = std::get_if<StoredTensor>(&value)) hash_tensor(hasher, *tensor);
  }
  return hasher.finish();
}

}  // namespace

std::string checksum(const Network& pipeline) {
  std::vector<Hash> parts;
  parts.reserve(pipeline.nodes.size());
  for (const Node& node : pipeline.nodes) parts.push_back(hash_node(node));
  for (const auto& [name, weight] : pipeline.weights) {
    Hasher hasher;
    hash_tensor(hasher.add(name), weight);
    parts.push_back(hasher.finish());
  }
  std::ranges::sort(parts);

  Hasher hasher;
  hasher.add_all(parts);
  for (const auto* ports : {&pipeline.inputs, &pipeline.outputs}) {
    for (const ModelPort& port : *ports)
      hasher.add(port.name).add(dtype_name(port.dtype)).add_all(port.shape);
  }
  for (const auto& [key, value] : pipeline.metadata) {
    if (key.starts_with(kPrefix) && key != kChecksum) hasher.add(key).add(value);
  }
  return hasher.finish().hex();
}

std::string serialize(Network pipeline, const std::map<std::string, Model>& models) {
  std::uint64_t bytes = without_weights(pipeline).ByteSizeLong();
  for (const auto& [name, weight] : pipeline.weights) bytes += weight.data->size();
  for (const auto& [name, model] : models) {
    const Original& original = original_of(model);
    bytes += original.outline.size();
    for (const auto& values : original.values) bytes += values->size();
  }
  check_size(bytes);

  for (const auto& [name, model] : models) pipeline.weights[name] = whole_file(original_of(model));
  order_nodes(pipeline);
  pipeline.metadata[kChecksum] = checksum(pipeline);
  proto::ModelProto file = without_weights(pipeline);
  // In order, so that equal pipelines give equal files.
  std::map<std::string, StoredTensor> weights(pipeline.weights.begin(), pipeline.weights.end());
  pipeline.weights.clear();
  for (auto& [name, weight] : weights) {
    proto::TensorProto& message = *file.mutable_graph()->add_initializer();
    message.set_name(name);
    write_tensor(std::exchange(weight, {}), message);
  }
  std::string contents;
  if (!file.SerializeToString(&contents)) check_size(file.ByteSizeLong());
  return contents;
}

}  // namespace pixweld::onnx::saved
