#include "onnx/importer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/lowering.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

std::vector<ir::Scalar> known_values(const Tensor& tensor, std::size_t position, const char* name) {
  if (tensor.rank() > 1)
    refuse("input '{}' must be a list, but has shape {}", name, shape_text(tensor.shape()));
  if (tensor.size() == 0) return {};
  if (tensor.size() > kLongestList) {
    refuse("input '{}' has {} values, but at most {} can determine a shape", name, tensor.size(),
           kLongestList);
  }
  auto values = graph::constant_values(tensor);
  if (!values) throw NeedsValue(position, name);
  return *std::move(values);
}

// By domain and operator.
using Table = std::map<std::pair<std::string_view, std::string_view>, Importer>;

Table make_table() {
  Table table;
  for (const auto family : {activation_importers,
                            attention_importers,
                            cast_importers,
                            convolution_importers,
                            data_dependent_importers,
                            elementwise_importers,
                            fused_importers,
                            gather_scatter_importers,
                            grid_importers,
                            indexing_importers,
                            layer_importers,
                            loss_importers,
                            normalization_importers,
                            pattern_importers,
                            pooling_importers,
                            quantization_importers,
                            quantized_product_importers,
                            reduction_importers,
                            region_importers,
                            resize_importers,
                            shape_importers,
                            trigonometry_importers}) {
    for (const Importer& importer : family())
      table.emplace(std::pair(importer.domain, importer.op), importer);
  }
  return table;
}

}  // namespace

NodeView::NodeView(const Node& node, int opset, std::vector<Tensor> inputs)
    : node_(node), opset_(opset), inputs_(std::move(inputs)) {}

std::size_t NodeView::output_count() const {
  std::size_t count = node_.outputs.size();
  while (count > 0 && node_.outputs[count - 1].empty()) --count;
  return count;
}

bool NodeView::has_input(std::size_t position) const {
  return position < inputs_.size() && inputs_[position].has_value();
}

const Tensor& NodeView::input(std::size_t position) {
  if (!has_input(position)) refuse("input {} is missing", position);
  inputs_asked_ = std::max(inputs_asked_, position + 1);
  return inputs_[position];
}

Tensor NodeView::optional_input(std::size_t position) {
  return has_input(position) ? input(position) : Tensor();
}

const std::vector<Tensor>& NodeView::inputs() {
  for (std::size_t i = 0; i < std::max<std::size_t>(inputs_.size(), 1); ++i) input(i);
  return inputs_;
}

Tensor NodeView::scalar_input(std::size_t position, const char* name) {
  if (!has_input(position)) return {};
  const Tensor& tensor = input(position);
  if (tensor.size() != 1)
    refuse("input '{}' must be one value, but has shape {}", name, shape_text(tensor.shape()));
  return tensor.rank() == 0 ? tensor : reshape(tensor, {});
}

Integers NodeView::constant_integers(std::size_t position, const char* name) {
  const Tensor& tensor = input(position);
  if (!is_integer(tensor.dtype()) && tensor.size() > 0) {
    refuse("input '{}' must hold integers, got {}", name, dtype_name(tensor.dtype()));
  }
  Integers values;
  for (const ir::Scalar& value : known_values(tensor, position, name))
    values.push_back(value.integer);
  return values;
}

std::vector<double> NodeView::constant_reals(std::size_t position, const char* name) {
  std::vector<double> values;
  for (const ir::Scalar& value : known_values(input(position), position, name))
    values.push_back(value.as_double());
  return values;
}

std::optional<Integers> NodeView::moved_integers(const char* name, int moved,
                                                 std::size_t position) {
  if (opset_ < moved && has(name)) return get<Integers>(name);
  if (opset_ >= moved && has_input(position)) return constant_integers(position, name);
  return std::nullopt;
}

bool NodeView::has(std::string_view attribute) const {
  return node_.attributes.contains(attribute);
}

const Attribute& NodeView::find(std::string_view attribute) {
  const auto found = node_.attributes.find(attribute);
  if (found == node_.attributes.end()) refuse("attribute '{}' is missing", attribute);
  asked_.insert(found->first);
  return found->second;
}

std::size_t NodeView::choice_index(std::string_view attribute,
                                   const std::vector<std::string_view>& choices) {
  const std::string text = get(attribute, std::string(choices.front()));
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end()) {
    refuse("attribute '{}' is '{}', but must be one of {}", attribute, text,
           fmt::join(choices, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

Tensor NodeView::lower_with(const std::string& op, std::vector<Tensor> inputs, int opset) {
  NodeView view(node_, opset, std::move(inputs));
  Tensor result = standard_importer(op).lower(view).tensors.front();
  asked_.merge(view.asked_);
  return result;
}

void NodeView::check_all_used() const {
  for (const auto& [name, value] : node_.attributes) {
    if (!asked_.contains(name)) refuse("attribute '{}' is not supported in opset {}", name, opset_);
  }
  for (std::size_t position = inputs_asked_; position < inputs_.size(); ++position) {
    if (has_input(position)) refuse("input {} is not supported in opset {}", position, opset_);
  }
}

const Importer* find_importer(const Node& node, int opset) {
  if (node.importer != nullptr) return node.importer;
  static const auto table = make_table();
  const auto found = table.find({node.domain, node.op});
  if (found == table.end() || opset < found->second.since) return nullptr;
  return &found->second;
}

const Importer& standard_importer(const std::string& op) {
  const Importer* importer = find_importer({.op = op}, kNewestOpset);
  if (importer == nullptr) report_bug("an operator is defined in terms of supported ones");
  return *importer;
}

void check_supported(const Network& network) {
  std::set<std::string> missing;
  for (const Node& node : network.nodes) {
    if (find_importer(node, network.opset) != nullptr) continue;
    if (node.domain == "com.microsoft.nchwc") {
      refuse(
          "ONNX Runtime saved this model in a layout for one kind of processor (NCHWc); use the "
          "original, or save it with graph_optimization_level = ORT_ENABLE_EXTENDED");
    }
    if (find_importer(node, kNewestOpset) != nullptr) {
      missing.insert(fmt::format("{} (in opset {})", node.op, network.opset));
    } else {
      missing.insert(node.domain.empty() ? node.op : node.domain + "." + node.op);
    }
  }
  if (missing.empty()) return;
  refuse("unsupported operator{}: {}{}", missing.size() == 1 ? "" : "s", fmt::join(missing, ", "),
         network.opset < kOldestOpset
             ? fmt::format("; convert the model to opset {} or later", kOldestOpset)
             : "");
}

Tensor widened(const Tensor& tensor) {
  return ops::convert(tensor, ops::working_type(tensor.dtype()));
}

Tensor constant(const StoredTensor& tensor) {
  return widened(graph::stored_tensor(tensor.dtype, tensor.shape, tensor.data));
}

}  // namespace pixweld::onnx
