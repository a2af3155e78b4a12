// From a pipeline's operator graph to the nodes of a saved file.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "api/registry.hpp"
#include "api/saving.hpp"
#include "graph/user_call.hpp"
#include "io/labels.hpp"
#include "onnx/saved_format.hpp"
#include "pixweld/tasks.hpp"

namespace pixweld::api {
namespace {

namespace saved = onnx::saved;
using detail::Access;
using Names = std::vector<std::string>;
using Reals = std::vector<double>;

// ONNX's own real attributes are float32, which would round an argument.
onnx::StoredTensor float64_tensor(const Reals& values, Shape shape) {
  return {.dtype = DType::kFloat64,
          .shape = std::move(shape),
          .data = HostData::copy_of(values.data(), values.size() * sizeof(double))};
}

onnx::Attribute attribute_for(const Argument& argument) {
  if (const auto* flag = std::get_if<bool>(&argument)) return std::int64_t{*flag ? 1 : 0};
  if (const auto* number = std::get_if<std::int64_t>(&argument)) return *number;
  if (const auto* text = std::get_if<std::string>(&argument)) return *text;
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&argument)) return *list;
  if (const auto* number = std::get_if<double>(&argument)) return float64_tensor({*number}, {});
  if (const auto* list = std::get_if<Reals>(&argument))
    return float64_tensor(*list, {std::ssize(*list)});
  const auto& rows = std::get<std::vector<Reals>>(argument);
  Reals values;
  for (const Reals& row : rows) values.insert(values.end(), row.begin(), row.end());
  return float64_tensor(values, {std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])});
}

Names port_names(Names given, std::size_t count, const char* role) {
  if (given.empty()) {
    for (std::size_t i = 0; i < count; ++i) given.push_back(fmt::format("{}_{}", role, i));
  }
  if (given.size() != count)
    refuse("got {} {} names, but the pipeline has {} {}s", given.size(), role, count, role);
  if (std::ranges::count(given, "") > 0) refuse("an {}'s name is empty", role);
  return given;
}

bool is_task(const graph::OperatorGraph::Step& step) {
  return step.op->info.name == "classify" || step.op->info.name == "detect";
}

/// Whether the outputs are the results of the only task, and any boxes are in the first input's
/// pixels. The command line then prints them as it does for that task.
bool ends_in_task(const graph::OperatorGraph& graph) {
  if (std::ranges::count_if(graph.steps, is_task) != 1 || !is_task(graph.steps.back()))
    return false;
  const graph::OperatorGraph::Step& last = graph.steps.back();
  int values = static_cast<int>(graph.inputs.size() + graph.constants.size());
  for (const graph::OperatorGraph::Step& step : graph.steps) values += step.results;
  std::vector<int> results(static_cast<std::size_t>(last.results));
  std::iota(results.begin(), results.end(), values - last.results);
  return graph.outputs == results && (last.op->info.name == "classify" || last.operands[0] == 0);
}

class Writer {
 public:
  explicit Writer(std::map<std::string, std::string> metadata) {
    file_.metadata = std::move(metadata);
  }

  void add_input(const std::string& name, const graph::TensorType& type, const Shape& open) {
    file_.inputs.push_back({.name = name, .dtype = type.dtype, .shape = open});
    file_.metadata[saved::kInput + name] =
        type.plain ? saved::kNumberInput : fmt::format("{}", fmt::join(type.shape, " "));
    values_.push_back(name);
  }

  void add_constant(const Tensor& constant) {
    const graph::Source source = Access::state(constant).source();
    const std::string name = fmt::format("constant:{}", values_.size());
    values_.push_back(name);
    if (!source.number) {
      file_.weights[name] = {constant.dtype(), constant.shape(), HostData::from(source.storage)};
      return;
    }
    const auto data = HostData::allocate(dtype_size(source.number->dtype));
    source.number->write(data->data());
    file_.nodes.push_back(
        {.domain = saved::kDomain,
         .op = saved::kNumberNode,
         .name = {},
         .inputs = {},
         .outputs = {name},
         .attributes = {{"value", onnx::StoredTensor{source.number->dtype, {}, data}}}});
  }

  void add_step(const graph::OperatorGraph::Step& step) {
    const OperatorInfo& info = step.op->info;
    if (find_operator(info.name) != step.op) refuse("the operator {} cannot be saved", info.name);
    onnx::Node node;
    node.domain = saved::kDomain;
    node.op = info.name;
    node.name = fmt::format("{}_{}", info.name, file_.nodes.size());
    Names parameters;
    auto operand = step.operands.begin();
    for (std::size_t i = 0; i < info.parameters.size(); ++i) {
      const Argument& argument = step.arguments[i];
      if (std::holds_alternative<Tensor>(argument)) {
        node.inputs.push_back(name_of(*operand++));
      } else if (const auto* tensors = std::get_if<std::vector<Tensor>>(&argument)) {
        for (std::size_t count = 0; count < tensors->size(); ++count)
          node.inputs.push_back(name_of(*operand++));
      } else if (const auto* model = std::get_if<Model>(&argument)) {
        node.inputs.push_back(embed(*model));
      } else if (is_task(step) && info.parameters[i].name == "labels") {
        add_labels(step);
      } else if (!std::holds_alternative<std::monostate>(argument)) {
        if (!is_storable(info.parameters[i]))
          refuse("{}: its {} cannot be saved", info.name, info.parameters[i].name);
        node.attributes[info.parameters[i].name] = attribute_for(argument);
      }
      parameters.resize(node.inputs.size(), info.parameters[i].name);
    }
    node.attributes[saved::kVersion] = std::int64_t{info.version};
    node.attributes[saved::kParameters] = fmt::format("{}", fmt::join(parameters, ","));
    for (int result = 0; result < step.results; ++result) {
      node.outputs.push_back(values_.emplace_back(fmt::format("{}:{}", node.name, result)));
    }
    file_.nodes.push_back(std::move(node));
  }

  /// An output may be an input, a constant or another output, so each has a node that names it.
  void add_output(const std::string& name, int value, DType dtype, const Shape& open) {
    file_.outputs.push_back({.name = name, .dtype = dtype, .shape = open});
    onnx::Node& node = file_.nodes.emplace_back();
    node.op = "Identity";
    node.inputs = {name_of(value)};
    node.outputs = {name};
  }

  std::string finish(Precision precision) {
    file_.metadata[saved::kPrecision] = precision == Precision::kFp16 ? "fp16" : "fp32";
    return saved::serialize(std::move(file_), models_);
  }

 private:
  [[nodiscard]] const std::string& name_of(int value) const {
    return values_[static_cast<std::size_t>(value)];
  }

  std::string embed(const Model& model) {
    for (const auto& [name, known] : models_) {
      if (Access::state(known).identity == Access::state(model).identity) return name;
    }
    return models_.emplace(fmt::format("model:{}", models_.size()), model).first->first;
  }

  // A task only counts its labels, so the graph is the same without their file.
  void add_labels(const graph::OperatorGraph::Step& step) {
    const graph::Arguments arguments(step.op->info, step.arguments);
    Names labels = arguments.has("labels") ? io::read_labels(arguments.text("labels")) : Names();
    if (step.op->info.name == "detect") {
      labels = detail::detection_labels(arguments.model("model"),
                                        arguments.choice<DetectionLayout>("layout"), labels);
    }
    if (labels.empty()) return;
    const std::string key =
        ++label_lists_ == 1 ? saved::kLabels : fmt::format("{}.{}", saved::kLabels, label_lists_);
    file_.metadata.try_emplace(key, fmt::format("{}", fmt::join(labels, "\n")));
  }

  onnx::Network file_;
  std::map<std::string, Model> models_;
  /// The name of each of the operator graph's values.
  Names values_;
  int label_lists_ = 0;
};

}  // namespace

bool is_storable(const ParameterInfo& parameter) {
  return parameter.kind != ParameterKind::kText || !parameter.choices.empty() ||
         parameter.name == "dtype";
}

std::string saved_contents(const Pipeline::Function& function, Precision precision,
                           const std::vector<Tensor>& inputs, const SaveOptions& options) {
  const Traced traced = trace_whole(function, inputs);
  const graph::OperatorGraph& graph = traced.graph;
  if (graph::calls_user_kernel(graph))
    refuse("a kernel of your own cannot be saved, since a saved file never holds code");
  if (graph.outputs.empty()) refuse("the function returns no tensor, so there is nothing to save");
  const Names input_names = port_names(options.input_names, graph.inputs.size(), "input");
  const Names output_names = port_names(options.output_names, graph.outputs.size(), "output");
  const OpenShapes open = find_open_shapes(function, traced);

  std::map<std::string, std::string> metadata = options.metadata;
  metadata.erase(saved::kTask);
  if (ends_in_task(graph)) metadata[saved::kTask] = graph.steps.back().op->info.name;
  Writer writer(std::move(metadata));
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    writer.add_input(input_names[i], graph.inputs[i], open.inputs[i]);
  for (const Tensor& constant : graph.constants) writer.add_constant(constant);
  for (const graph::OperatorGraph::Step& step : graph.steps) writer.add_step(step);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    writer.add_output(output_names[i], graph.outputs[i], traced.results[i].dtype, open.outputs[i]);
  return writer.finish(precision);
}

}  // namespace pixweld::api
