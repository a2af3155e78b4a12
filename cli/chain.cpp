#include "chain.hpp"

#include <algorithm>

#include "arguments.hpp"
#include "messages.hpp"

namespace pixweld::cli {
namespace {

/// The parameters that a chain writes: all but the first, which is piped in.
std::span<const ParameterInfo> written_parameters(const OperatorInfo& op) {
  const auto takes_tensors = [](const ParameterInfo& parameter) {
    return parameter.kind == ParameterKind::kTensor || parameter.kind == ParameterKind::kTensors;
  };
  if (op.parameters.empty() || !takes_tensors(op.parameters.front())) {
    reject("it takes no tensor first, so it cannot be in a chain");
  }
  return std::span(op.parameters).subspan(1);
}

const ParameterInfo& parameter_for(const OperatorInfo& op, const StepSyntax& step,
                                   std::size_t index) {
  const std::span<const ParameterInfo> parameters = written_parameters(op);
  if (parameters.empty()) reject("it takes no arguments");
  std::vector<std::string> names;
  for (const ParameterInfo& parameter : parameters) names.push_back(parameter.name);

  const std::string& name = step.arguments[index].name;
  if (name.empty()) {
    if (index > 0 && !step.arguments[index - 1].name.empty()) {
      reject("an argument after a named one needs a name too; a list goes in brackets");
    }
    if (index >= parameters.size()) reject("too many arguments; it takes {}", joined(names));
    return parameters[index];
  }
  const auto found = std::ranges::find(parameters, name, &ParameterInfo::name);
  if (found == parameters.end()) reject("unknown parameter '{}'; {}", name, advice(name, names));
  return *found;
}

}  // namespace

const OperatorInfo& find_operator(const std::string& name) {
  std::vector<std::string> names;
  for (const OperatorInfo& op : operators()) {
    if (op.name == name) return op;
    names.push_back(op.name);
  }
  reject("unknown operator '{}'; {}", name, advice(name, names, "'pixweld ops' lists them"));
}

Chain::Chain(std::string_view text) {
  for (const StepSyntax& syntax : parse_chain(text)) steps_.push_back(bind(text, syntax));
}

Chain::Step Chain::bind(std::string_view text, const StepSyntax& syntax) {
  Step step;
  std::size_t position = syntax.position;
  try {
    step.op = &find_operator(syntax.name);
    for (std::size_t i = 0; i < syntax.arguments.size(); ++i) {
      const ArgumentSyntax& argument = syntax.arguments[i];
      position = argument.position;
      const ParameterInfo& parameter = parameter_for(*step.op, syntax, i);
      if (step.arguments.contains(parameter.name)) reject("{} is given twice", parameter.name);
      step.arguments[parameter.name] = to_argument(parameter, argument.value);
      paths_.push_back(to_path(argument.value));
    }
    position = syntax.position;
    for (const ParameterInfo& parameter : written_parameters(*step.op)) {
      if (!parameter.default_value && !step.arguments.contains(parameter.name)) {
        reject("{} is missing; see 'pixweld ops {}'", parameter.name, syntax.name);
      }
    }
  } catch (const InputError& error) {
    reject_at(text, position, (step.op != nullptr ? syntax.name + ": " : "") + error.what());
  }
  return step;
}

std::vector<Tensor> Chain::operator()(const std::vector<Tensor>& inputs) const {
  return apply(steps_, inputs);
}

std::vector<Tensor> Chain::before_last(const std::vector<Tensor>& inputs) const {
  return apply(std::span(steps_).first(steps_.size() - 1), inputs);
}

std::vector<Tensor> Chain::last(const std::vector<Tensor>& values) const {
  return apply(std::span(steps_).last(1), values);
}

bool Chain::has_operator(std::string_view name) const {
  return std::ranges::any_of(steps_, [&](const Step& step) { return step.op->name == name; });
}

std::vector<Tensor> Chain::apply(std::span<const Step> steps, std::vector<Tensor> values) {
  for (const Step& step : steps) {
    const bool takes_many = step.op->parameters.front().kind == ParameterKind::kTensors;
    if (!takes_many && values.size() != 1) {
      reject("{}: it takes one tensor, but the operator before it gives {}", step.op->name,
             values.size());
    }
    values = call(step.op->name, {takes_many ? Argument(values) : Argument(values.front())},
                  {step.arguments.begin(), step.arguments.end()});
  }
  return values;
}

const Argument* Chain::last_argument(const std::string& name) const {
  const auto found = steps_.back().arguments.find(name);
  return found == steps_.back().arguments.end() ? nullptr : &found->second;
}

std::vector<Model> Chain::models() const {
  std::vector<Model> found;
  for (const Step& step : steps_) {
    for (const auto& [name, argument] : step.arguments) {
      if (const auto* model = std::get_if<Model>(&argument)) found.push_back(*model);
    }
  }
  return found;
}

}  // namespace pixweld::cli
