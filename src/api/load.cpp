// Opening a model. The nodes of a saved pipeline become a function that calls their operators.
#include <algorithm>
#include <cstring>
#include <sstream>

#include "api/registry.hpp"
#include "api/saving.hpp"
#include "base/types.hpp"
#include "onnx/model_operator.hpp"
#include "onnx/saved_format.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace {

namespace saved = onnx::saved;
using detail::Access;
using Reals = std::vector<double>;
using Tensors = std::vector<Tensor>;

constexpr const char* kUpgrade = "a newer pixweld may have saved it";

template <typename T>
const T& value_of(const onnx::Attribute& attribute, std::string_view name) {
  const T* value = std::get_if<T>(&attribute);
  if (value == nullptr) refuse("attribute '{}' has the wrong type", name);
  return *value;
}

template <typename T>
const T& required(const onnx::Node& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) refuse("attribute '{}' is missing", name);
  return value_of<T>(found->second, name);
}

Reals reals_of(const onnx::Attribute& attribute, std::string_view name, std::size_t rank) {
  const auto& tensor = value_of<onnx::StoredTensor>(attribute, name);
  if (tensor.dtype != DType::kFloat64 || tensor.shape.size() != rank)
    refuse("attribute '{}' must be float64 with {} axes", name, rank);
  Reals values(tensor.data->size() / sizeof(double));
  if (!values.empty()) std::memcpy(values.data(), tensor.data->data(), tensor.data->size());
  return values;
}

std::vector<Reals> rows_of(const onnx::Attribute& attribute, std::string_view name) {
  const Reals values = reals_of(attribute, name, 2);
  const std::int64_t columns = std::get<onnx::StoredTensor>(attribute).shape[1];
  std::vector<Reals> rows;
  for (auto row = values.begin(); row != values.end(); row += columns)
    rows.emplace_back(row, row + columns);
  return rows;
}

Argument argument_from(const onnx::Attribute& attribute, const ParameterInfo& parameter) {
  const std::string& name = parameter.name;
  if (!api::is_storable(parameter))
    refuse("'{}' names a file, which a saved pipeline may not", name);
  switch (parameter.kind) {
    case ParameterKind::kBool:
      return value_of<std::int64_t>(attribute, name) != 0;
    case ParameterKind::kInteger:
      return value_of<std::int64_t>(attribute, name);
    case ParameterKind::kText:
      return value_of<std::string>(attribute, name);
    case ParameterKind::kIntegers:
      return value_of<std::vector<std::int64_t>>(attribute, name);
    case ParameterKind::kReal:
      return reals_of(attribute, name, 0).front();
    case ParameterKind::kReals:
      return reals_of(attribute, name, 1);
    case ParameterKind::kMatrix:
      return rows_of(attribute, name);
    case ParameterKind::kTensor:
    case ParameterKind::kTensors:
    case ParameterKind::kModel:
      break;
  }
  refuse("'{}' must be an input, not an attribute", name);
}

Tensor number_from(const onnx::Node& node) {
  const auto& value = required<onnx::StoredTensor>(node, "value");
  if (value.shape.empty()) {
    const ir::Scalar number = ir::Scalar::read(value.dtype, value.data->data());
    if (value.dtype == DType::kBool) return number.integer != 0;
    if (value.dtype == DType::kInt64) return number.integer;
    if (value.dtype == DType::kFloat64) return number.real;
  }
  refuse("its value must be one bool, int64 or float64");
}

/// The node's operator. When one's version rises, this is where older nodes are rewritten.
const graph::Operator& current_operator(const onnx::Node& node) {
  const graph::Operator* op = node.domain == saved::kDomain ? api::find_operator(node.op) : nullptr;
  if (op == nullptr) refuse("there is no such operator; {}", kUpgrade);
  const auto version = required<std::int64_t>(node, saved::kVersion);
  if (version != op->info.version) {
    refuse("it has version {} of the operator, but this pixweld knows version {}; {}", version,
           op->info.version, kUpgrade);
  }
  return *op;
}

std::size_t place_of(const OperatorInfo& info, const std::string& name) {
  const auto found = std::ranges::find(info.parameters, name, &ParameterInfo::name);
  if (found == info.parameters.end()) refuse("there is no parameter '{}'; {}", name, kUpgrade);
  return static_cast<std::size_t>(found - info.parameters.begin());
}

std::string metadata_entry(const onnx::Network& file, const std::string& key) {
  const auto found = file.metadata.find(key);
  if (found == file.metadata.end())
    refuse("the file is damaged: its metadata lacks '{}' (it may be a partial download)", key);
  return found->second;
}

/// A saved pipeline as a function. Recording its calls again gives the graph that was saved.
class Replay {
 public:
  explicit Replay(const onnx::Network& file) : inputs_(file.inputs), outputs_(file.outputs) {
    if (!file.optional_inputs.empty()) refuse("the file is damaged: a constant is also an input");
    for (const ModelPort& input : inputs_)
      is_number_.push_back(metadata_entry(file, saved::kInput + input.name) == saved::kNumberInput);
    for (const onnx::Node& node : file.nodes)
      onnx::in_context(describe(node), [&] { add(node, file); });
    // After the nodes, whose errors say more. Before the models, whose errors would mislead.
    if (metadata_entry(file, saved::kChecksum) != saved::checksum(file)) {
      refuse("the file is damaged, or was changed after it was saved: its checksum is wrong");
    }
    for (const ModelPort& input : inputs_) {
      takes_grey_.push_back(input.shape.size() == 3 && erases(Trait::kChannels, input.name));
      takes_any_depth_.push_back(erases(Trait::kDepth, input.name));
    }
    for (Step& step : steps_) embed_models(step, file);
    for (const auto& [name, weight] : file.weights) {
      if (!models_.contains(name))
        constants_[name] = graph::stored_tensor(weight.dtype, weight.shape, weight.data);
    }
  }

  Tensors operator()(const Tensors& inputs) const {
    if (inputs.size() != inputs_.size()) {
      refuse("the pipeline takes {} input{}, got {}", inputs_.size(),
             inputs_.size() == 1 ? "" : "s", inputs.size());
    }
    Values values = constants_;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[inputs_[i].name] = checked(inputs[i], i);
    for (const Step& step : steps_) {
      const Tensors results = run(step, values);
      if (results.size() != step.outputs.size()) {
        refuse("{} has {} results for these inputs, but was saved with {}", step.op->info.name,
               results.size(), step.outputs.size());
      }
      for (std::size_t i = 0; i < results.size(); ++i) values[step.outputs[i]] = results[i];
    }
    Tensors outputs;
    for (const ModelPort& output : outputs_) outputs.push_back(find(values, output.name));
    return outputs;
  }

 private:
  using Values = std::unordered_map<std::string, Tensor>;

  struct Step {
    /// Null for one that passes its operand on.
    const graph::Operator* op = nullptr;
    /// By parameter, with no tensors yet.
    std::vector<Argument> arguments{};
    /// The parameter and the value's name for each of the node's inputs.
    std::vector<std::pair<std::size_t, std::string>> operands{};
    std::vector<std::string> outputs{};
  };

  /// How photographs differ, apart from their sizes.
  enum class Trait : std::uint8_t { kChannels, kDepth };

  /// Whether all that reads the image makes this trait the same for every image, as to_rgb does for
  /// the channels and to_u8 for the depth. `further` allows for the other of those two before it.
  [[nodiscard]] bool erases(Trait trait, const std::string& image, bool further = true) const {
    const auto suits = [&](const Step& step, std::size_t place) {
      if (step.op == nullptr || place != 0) return false;
      const OperatorInfo& info = step.op->info;
      if (info.name == "classify" || info.name == "detect") {
        // These are in the image's own units.
        const auto is_statistic = [&](const auto& operand) {
          const std::string& parameter = info.parameters[operand.first].name;
          return parameter == "mean" || parameter == "std";
        };
        return trait == Trait::kChannels || std::ranges::none_of(step.operands, is_statistic);
      }
      if (info.name != "to_rgb" && info.name != "to_u8") return false;
      return (info.name == "to_rgb") == (trait == Trait::kChannels) ||
             (further && step.outputs.size() == 1 && erases(trait, step.outputs[0], false));
    };
    bool is_read = false;
    for (const Step& step : steps_) {
      for (const auto& [place, name] : step.operands) {
        if (name != image) continue;
        if (!suits(step, place)) return false;
        is_read = true;
      }
    }
    return is_read;
  }

  void add(const onnx::Node& node, const onnx::Network& file) {
    const bool one_result = node.outputs.size() == 1;
    if (node.domain == saved::kDomain && node.op == saved::kNumberNode && one_result) {
      constants_[node.outputs[0]] = number_from(node);
    } else if (node.domain.empty() && node.op == "Identity" && node.inputs.size() == 1 &&
               one_result) {
      steps_.push_back({.operands = {{0, node.inputs[0]}}, .outputs = node.outputs});
    } else {
      steps_.push_back(read_step(node, file));
    }
  }

  static Step read_step(const onnx::Node& node, const onnx::Network& file) {
    Step step{.op = &current_operator(node), .outputs = node.outputs};
    const OperatorInfo& info = step.op->info;
    for (const ParameterInfo& parameter : info.parameters) {
      step.arguments.push_back(parameter.kind == ParameterKind::kTensors ? Tensors() : Argument());
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (name == saved::kVersion || name == saved::kParameters) continue;
      const std::size_t place = place_of(info, name);
      step.arguments[place] = argument_from(attribute, info.parameters[place]);
    }
    std::istringstream parameters(required<std::string>(node, saved::kParameters));
    for (const std::string& input : node.inputs) {
      std::string name;
      if (!std::getline(parameters, name, ',')) refuse("input '{}' has no parameter", input);
      const std::size_t place = place_of(info, name);
      if (info.parameters[place].kind == ParameterKind::kModel && !file.weights.contains(input))
        refuse("the model '{}' is not in the file", input);
      step.operands.emplace_back(place, input);
    }
    return step;
  }

  void embed_models(Step& step, const onnx::Network& file) {
    for (const auto& [place, name] : step.operands) {
      if (step.op == nullptr || step.op->info.parameters[place].kind != ParameterKind::kModel)
        continue;
      if (!models_.contains(name)) {
        const HostData& bytes = *file.weights.at(name).data;
        onnx::Network network = onnx::load_network(std::span(bytes.data(), bytes.size()));
        if (network.is_saved) refuse("'{}' is a saved pipeline, and not a model", name);
        network.path = "the embedded model";
        models_.emplace(name, onnx::make_model(std::move(network), {}));
      }
      step.arguments[place] = models_.at(name);
    }
  }

  [[nodiscard]] Tensor checked(const Tensor& given, std::size_t position) const {
    const ModelPort& port = inputs_[position];
    // Not Tensor::shape(), which would rule out one plan for all sizes.
    const graph::TensorType& type = graph::type_of(given);
    if (is_number_[position]) {
      if (!type.shape.empty())
        refuse("input '{}' must be a number, got shape {}", port.name, shape_text(type.shape));
      return type.plain && is_float(port.dtype) && !is_float(type.dtype) ? given * 1.0 : given;
    }
    const bool is_grey = type.shape.size() == 2 && port.shape.size() == 3;
    if ((type.dtype != port.dtype && !takes_any_depth_[position]) ||
        (type.shape.size() != port.shape.size() && !(is_grey && takes_grey_[position]))) {
      refuse("input '{}' must be {} with {} axes, as when the pipeline was saved, got {} {}{}",
             port.name, dtype_name(port.dtype), port.shape.size(), dtype_name(type.dtype),
             shape_text(type.shape), is_grey ? "; to_rgb gives any image three channels" : "");
    }
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
      if (port.shape[axis] < 0 || given.shape()[axis] == port.shape[axis]) continue;
      refuse(
          "input '{}' must have size {} on axis {}, got shape {}: the saved function depends on "
          "that size, so save it again with such an input",
          port.name, port.shape[axis], axis, shape_text(type.shape));
    }
    return given;
  }

  static const Tensor& find(const Values& values, const std::string& name) {
    const auto found = values.find(name);
    if (found == values.end()) refuse("the file is damaged: '{}' is no tensor", name);
    return found->second;
  }

  static Tensors run(const Step& step, const Values& values) {
    if (step.op == nullptr) return {find(values, step.operands[0].second)};
    std::vector<Argument> arguments = step.arguments;
    for (const auto& [place, name] : step.operands) {
      if (auto* list = std::get_if<Tensors>(&arguments[place])) {
        list->push_back(find(values, name));
      } else if (!std::holds_alternative<Model>(arguments[place])) {
        arguments[place] = find(values, name);
      }
    }
    return call(step.op->info.name, std::move(arguments));
  }

  std::vector<ModelPort> inputs_;
  std::vector<ModelPort> outputs_;
  std::vector<bool> is_number_;
  std::vector<bool> takes_grey_;
  std::vector<bool> takes_any_depth_;
  Values constants_;
  std::map<std::string, Model> models_;
  std::vector<Step> steps_;
};

Model opened(onnx::Network network, CompileOptions options) {
  if (!network.is_saved) return onnx::make_model(std::move(network), options);
  onnx::in_context(network.path, [&] {
    const std::string precision = metadata_entry(network, saved::kPrecision);
    if (precision != "fp32" && precision != "fp16")
      refuse("there is no precision '{}'; {}", precision, kUpgrade);
    if (precision == "fp16") options.precision = Precision::kFp16;
    network.pipeline = [replay = std::make_shared<const Replay>(network)](const Tensors& inputs) {
      return (*replay)(inputs);
    };
  });
  // The models have been copied out of them.
  network.weights.clear();
  network.original = nullptr;
  return onnx::make_model(std::move(network), options);
}

Pipeline as_pipeline(const Model& model, const LoadOptions& options) {
  return Pipeline(model,
                  {.device = options.device,
                   .precision = options.precision.value_or(Access::state(model).options.precision),
                   .disable = options.disable,
                   .tuning_table = options.tuning_table,
                   .shared_borders = options.shared_borders,
                   .limits = options.limits});
}

}  // namespace

Model::Model(const std::string& path, const CompileOptions& options)
    : Model(opened(onnx::load_network(path), options)) {}

Model::Model(std::span<const std::byte> bytes, const CompileOptions& options)
    : Model(opened(onnx::load_network(bytes), options)) {}

Pipeline load(const std::string& path, const LoadOptions& options) {
  return as_pipeline(Model(path), options);
}

Pipeline load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return as_pipeline(Model(bytes), options);
}

}  // namespace pixweld
