#include "api/evaluate.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "api/compilation.hpp"
#include "api/select_device.hpp"
#include "base/check.hpp"
#include "runtime/memory.hpp"
#include "runtime/recorder.hpp"

namespace pixweld {
namespace api {
namespace {

using detail::Access;
using CallPointer = std::shared_ptr<const graph::Call>;

int& trace_depth() {
  thread_local int depth = 0;
  return depth;
}

/// The call's results that someone still holds, and that have no values yet.
void add_results(const graph::Call& call, std::vector<Tensor>& tensors) {
  for (const std::weak_ptr<detail::TensorState>& handle : call.handles) {
    std::shared_ptr<detail::TensorState> state = handle.lock();
    if (state != nullptr && state->source().call != nullptr) {
      tensors.push_back(Access::tensor(std::move(state)));
    }
  }
}

/// The tensors that need work, each once. An operator's other results come along, or reading a
/// network's outputs one by one would compile and run it for each.
std::vector<Tensor> pending_among(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> pending;
  std::unordered_set<CallPointer> calls;
  for (const Tensor& tensor : tensors) {
    const graph::Source source = Access::state(tensor).source();
    if (source.storage != nullptr || source.number) continue;
    if (source.call == nullptr) {
      pending.push_back(tensor);  // A stand-in, which graph::capture() refuses.
    } else if (calls.insert(source.call).second) {
      add_results(*source.call, pending);
    }
  }
  return pending;
}

const Model* model_among(const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) {
    if (const auto* model = std::get_if<Model>(&argument)) return model;
  }
  return nullptr;
}

/// The caller's options, with the model's wherever the caller's say nothing.
CompileOptions with_options_of(const Model& model, CompileOptions options) {
  const CompileOptions& own = Access::state(model).options;
  if (options.device.empty()) options.device = own.device;
  if (options.precision == Precision::kFp32) options.precision = own.precision;
  if (options.disable.empty()) options.disable = own.disable;
  if (options.tuning_table.empty()) options.tuning_table = own.tuning_table;
  if (options.limits.empty()) options.limits = own.limits;
  options.shared_borders = options.shared_borders || own.shared_borders;
  return options;
}

/// The options for the whole graph; nothing if its models ask for different ones.
std::optional<CompileOptions> common_options(const graph::OperatorGraph& graph,
                                             const CompileOptions& given) {
  std::optional<CompileOptions> common;
  for (const graph::OperatorGraph::Step& step : graph.steps) {
    const Model* model = model_among(step.arguments);
    if (model == nullptr) continue;
    CompileOptions options = with_options_of(*model, given);
    if (common) {
      if (options.device.empty()) options.device = common->device;
      if (!common->device.empty() && options.device != common->device) return std::nullopt;
      if (options.precision != common->precision || options.disable != common->disable ||
          options.tuning_table != common->tuning_table || options.limits != common->limits ||
          options.shared_borders != common->shared_borders) {
        return std::nullopt;
      }
    }
    common = std::move(options);
  }
  return common.value_or(given);
}

/// The calls of models that the tensors wait for, each after those that it waits for.
std::vector<CallPointer> model_calls(std::vector<Tensor> unvisited) {
  std::vector<CallPointer> found;
  std::unordered_set<CallPointer> visited;
  while (!unvisited.empty()) {
    const CallPointer call = Access::state(unvisited.back()).source().call;
    unvisited.pop_back();
    if (call == nullptr || !visited.insert(call).second) continue;
    if (model_among(call->arguments) != nullptr) found.push_back(call);
    for (const Argument& argument : call->arguments) {
      if (const auto* tensor = std::get_if<Tensor>(&argument)) unvisited.push_back(*tensor);
      if (const auto* list = std::get_if<std::vector<Tensor>>(&argument)) {
        unvisited.insert(unvisited.end(), list->begin(), list->end());
      }
    }
  }
  std::ranges::stable_sort(found, {}, [](const CallPointer& call) { return call->depth; });
  return found;
}

/// The device that holds the most of the inputs' bytes, or null if none holds any.
runtime::Device* home_of(const std::vector<Tensor>& inputs) {
  std::map<const runtime::Device*, std::size_t> bytes;
  runtime::Device* home = nullptr;
  for (const Tensor& input : inputs) {
    const std::shared_ptr<const Storage> storage = Access::state(input).source().storage;
    const auto* resident = dynamic_cast<const runtime::Resident*>(storage.get());
    if (resident == nullptr) continue;
    const std::size_t total = bytes[&resident->device()] += resident->size();
    if (home == nullptr || total > bytes[home]) home = &resident->device();
  }
  return home;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): the inner calls have at most one model each, and so stop.
void evaluate(const std::vector<Tensor>& tensors, const CompileOptions& options,
              runtime::Device* preferred) {
  const std::vector<Tensor> outputs = pending_among(tensors);
  if (outputs.empty()) return;
  const auto span = runtime::HostSpan::call();
  graph::Capture captured = graph::capture(outputs);

  std::optional<CompileOptions> common = common_options(captured.graph, options);
  if (!common) {
    // Each model runs where and how it asks to, so the graph is cut after each.
    for (const CallPointer& call : model_calls(outputs)) {
      std::vector<Tensor> results;
      add_results(*call, results);
      evaluate(results, options, preferred);
    }
    evaluate(outputs, options, preferred);
    return;
  }

  runtime::Device* device = nullptr;
  if (common->device.empty()) device = preferred != nullptr ? preferred : home_of(captured.inputs);
  Selection where = device != nullptr ? Selection{device} : select_devices(common->device);
  const Destination destination(std::move(where), std::move(*common));
  const runtime::Storages results =
      find_compilation(std::move(captured.graph), destination)->run(captured.inputs);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Tensor& output = outputs[index];
    expect(results[index]->size() == byte_count(output.shape(), output.dtype()),
           "a plan's result has the size that its operator promised");
    Access::state(output).resolve(results[index]);
  }
}

std::shared_ptr<const Storage> storage_to_read(const Tensor& tensor) {
  // Even a tensor that has values: what the function did with them would be frozen unnoticed.
  if (TraceScope::active()) {
    refuse(
        "a tensor cannot be read while a compiled function is traced; return it from the "
        "function, or read it before the call");
  }
  tensor.eval();
  return storage_of(tensor);
}

TraceScope::TraceScope() { ++trace_depth(); }
TraceScope::~TraceScope() { --trace_depth(); }
bool TraceScope::active() { return trace_depth() > 0; }

}  // namespace api

void eval(const std::vector<Tensor>& tensors, const CompileOptions& options) {
  api::evaluate(tensors, options, nullptr);
}

void Tensor::eval() const { pixweld::eval({*this}); }

void Tensor::wait() const {
  eval();
  api::storage_of(*this)->wait();
}

void Tensor::read(std::span<std::byte> destination) const {
  const std::size_t bytes = byte_count(shape(), dtype());
  if (destination.size() != bytes) {
    refuse("read: a {} tensor of shape {} takes {} bytes, but the destination has {}",
           dtype_name(dtype()), shape_text(shape()), bytes, destination.size());
  }
  const std::shared_ptr<const Storage> storage = api::storage_to_read(*this);
  expect(storage->size() == bytes, "a tensor's storage is just its size");
  if (const auto* data = dynamic_cast<const HostData*>(storage.get())) {
    runtime::copy_on_threads({data->data(), bytes}, destination.data());
  } else {
    storage->read(destination.data());
  }
}

}  // namespace pixweld
