// Calling a model. One whose shapes depend on data is cut, and runs piece by piece.
#include <algorithm>

#include "api/evaluate.hpp"
#include "api/tracing.hpp"
#include "onnx/cut.hpp"
#include "onnx/model_operator.hpp"

namespace pixweld {
namespace {

using detail::Access;
using Tensors = std::vector<Tensor>;

/// An integer literal is a constant to a type rule, but a parameter to a plan. As a tensor, it is
/// the same to both.
Tensors without_literals(Tensors inputs, const onnx::Network& network) {
  for (std::size_t i = 0; i < std::min(inputs.size(), network.inputs.size()); ++i) {
    if (!inputs[i].has_value()) continue;
    const std::optional<ir::Scalar> number = Access::state(inputs[i]).source().number;
    if (!number || !is_integer(number->dtype)) continue;
    const DType dtype = network.declared_inputs[i].dtype ? network.inputs[i].dtype : number->dtype;
    const ir::Scalar value = ir::convert(ir::Op::kCast, dtype, *number);
    if (!is_float(dtype) && value.as_double() != number->as_double()) continue;  // It is refused.
    const auto data = HostData::allocate(dtype_size(value.dtype));
    value.write(data->data());
    inputs[i] = graph::stored_tensor(value.dtype, {}, data);
  }
  return inputs;
}

/// Records the call in `outputs`, or gives the cut that it needs.
std::shared_ptr<const onnx::Cut> try_call(const Model& model, const Tensors& inputs,
                                          Tensors& outputs) {
  auto& cuts = Access::state(model).network->findings->cuts;
  const bool complete = std::ranges::all_of(inputs, &Tensor::has_value);
  const Hash key = complete ? api::hash_types(inputs) : Hash();
  if (auto known = cuts.find(key)) return *known;
  try {
    outputs = graph::invoke(onnx::model_operator(), {inputs, model});
    return nullptr;
  } catch (const onnx::NeedsCut& need) {
    return cuts.insert(key, need.cut());
  }
}

/// Inside a trace that can be cut.
Tensors call_in_pieces(Model model, Tensors inputs) {
  Tensors outputs;
  while (const auto cut = try_call(model, inputs, outputs)) {
    if (cut->head) {
      const Tensors computed = onnx::call_uncut(*cut->head, inputs);
      inputs.insert(inputs.end(), computed.begin(), computed.end());
    }
    const auto pick = [&](const std::vector<std::size_t>& positions) {
      Tensors picked;
      for (const std::size_t position : positions) picked.push_back(inputs[position]);
      return picked;
    };
    Tensors carried = pick(cut->carried);
    model = cut->resume(api::cut_trace(pick(cut->asked), carried));
    inputs = std::move(carried);
  }
  return outputs;
}

std::size_t position_of(const std::vector<ModelPort>& ports, const std::string& name) {
  return static_cast<std::size_t>(std::ranges::find(ports, name, &ModelPort::name) - ports.begin());
}

std::string names_of(const std::vector<ModelPort>& ports) {
  std::string text;
  for (const ModelPort& port : ports)
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", port.name);
  return "[" + text + "]";
}

}  // namespace

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  const bool lowered = std::ranges::any_of(inputs, [](const Tensor& input) {
    return input.has_value() && Access::state(input).lowered.has_value();
  });
  if (lowered) return onnx::call_uncut(*this, inputs);
  if (const onnx::Network& network = *state_->network; network.pipeline) {
    // A trace gets a saved pipeline's own operators. Outside one, this model carries the options.
    if (!api::TraceScope::active()) return onnx::call_uncut(*this, inputs);
    return onnx::in_context(network.path, [&] { return network.pipeline(inputs); });
  }
  const Tensors given = without_literals(inputs, *state_->network);
  if (api::can_cut_trace()) return call_in_pieces(*this, given);

  Tensors outputs;
  if (try_call(*this, given, outputs) == nullptr) return outputs;
  if (api::TraceScope::active()) {
    refuse(
        "{}: its shapes or branches depend on data, so a function that calls it is no single "
        "graph; keep the model as a file of its own, and call it between two such functions",
        state_->network->path);
  }
  // Never destroyed, like the cache of plans.
  static auto* const traces = new api::Traces(256);
  const api::Destination where(state_->options);
  const Pipeline::Function function = [this](const Tensors& stand_ins) {
    return call_in_pieces(*this, stand_ins);
  };
  const Hash key = Hasher().add(state_->identity).add(api::signature(given, where)).finish();
  return api::TracedCall(function, *traces, key, given, where).results();
}

Tensor Model::operator()(const Tensor& input) const {
  if (outputs().size() != 1) {
    refuse("{}: the model has {} outputs; call it with a vector of inputs to get them all",
           state_->network->path, outputs().size());
  }
  return (*this)(std::vector{input}).front();
}

std::vector<Tensor> Model::run(const std::vector<std::string>& names,
                               const std::map<std::string, Tensor>& feeds) const {
  const std::string& path = state_->network->path;
  std::vector<std::string> optional;
  for (const auto& [name, value] : feeds) {
    if (position_of(inputs(), name) < inputs().size()) continue;
    if (position_of(optional_inputs(), name) == optional_inputs().size())
      refuse("{}: no input is called '{}'; use {}", path, name, names_of(inputs()));
    optional.push_back(name);
  }
  for (const std::string& name : names) {
    if (position_of(outputs(), name) == outputs().size())
      refuse("{}: no output is called '{}'; use {}", path, name, names_of(outputs()));
  }
  const Model model = onnx::with_optional_inputs(*this, optional);
  Tensors given;
  std::vector<ModelPort> missing;
  for (const ModelPort& port : model.inputs()) {
    if (const auto found = feeds.find(port.name); found != feeds.end()) {
      given.push_back(found->second);
    } else {
      missing.push_back(port);
    }
  }
  if (!missing.empty()) refuse("{}: feeds has no value for {}", path, names_of(missing));

  Tensors all = model(given);
  if (names.empty()) return all;
  Tensors chosen;
  for (const std::string& name : names) chosen.push_back(all[position_of(outputs(), name)]);
  return chosen;
}

}  // namespace pixweld
