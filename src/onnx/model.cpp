// The Model class, but for opening and calling one, which need the registry and so are in api.
#include "pixweld/model.hpp"

#include <algorithm>

#include "onnx/model_operator.hpp"
#include "onnx/network.hpp"

namespace pixweld {

Model onnx::make_model(Network network, const CompileOptions& options) {
  const Hash identity = network.identity;
  return detail::Access::model(std::make_shared<const detail::ModelState>(
      detail::ModelState{.identity = identity,
                         .options = options,
                         .network = std::make_shared<const Network>(std::move(network))}));
}

Model onnx::with_optional_inputs(const Model& model, const std::vector<std::string>& names) {
  if (names.empty()) return model;
  const detail::ModelState& state = detail::Access::state(model);
  const Network& original = *state.network;
  const Hash identity = Hasher().add(state.identity).add_all(names).finish();
  if (auto known = original.findings->variants.find(identity)) return *known;

  Network network = original.derive();
  network.identity = identity;
  for (const std::string& name : names) {
    const auto& ports = original.optional_inputs;
    const auto port = std::ranges::find(ports, name, &ModelPort::name);
    network.weights.erase(name);
    network.inputs.push_back(*port);
    network.declared_inputs.push_back(
        original.declared_optional_inputs[static_cast<std::size_t>(port - ports.begin())]);
  }
  return original.findings->variants.insert(identity,
                                            make_model(std::move(network), state.options));
}

const std::vector<ModelPort>& Model::inputs() const { return state_->network->inputs; }

const std::vector<ModelPort>& Model::optional_inputs() const {
  return state_->network->optional_inputs;
}

const std::vector<ModelPort>& Model::outputs() const { return state_->network->outputs; }

const std::map<std::string, std::string>& Model::metadata() const {
  return state_->network->metadata;
}

}  // namespace pixweld
