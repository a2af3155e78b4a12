#include "pixweld/pipeline.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "api/compilation.hpp"
#include "api/evaluate.hpp"
#include "api/explain.hpp"
#include "api/select_device.hpp"
#include "api/tuning.hpp"
#include "base/check.hpp"
#include "base/lru_cache.hpp"
#include "runtime/counters.hpp"

namespace pixweld {
namespace {

/// What one trace found.
struct Trace {
  std::shared_ptr<api::Compilation> compilation;
  std::vector<graph::TensorType> results;
};

/// A call's inputs and destination, and the trace that served it.
struct Served {
  const runtime::Device* device = nullptr;
  ir::Target target;
  /// Tuning in this process changes it.
  std::uint64_t tables = 0;
  std::vector<graph::TensorType> inputs;
  std::shared_ptr<const Trace> trace;

  [[nodiscard]] bool matches(const std::vector<Tensor>& tensors,
                             const api::Destination& where) const {
    const auto same = [](const graph::TensorType& type, const Tensor& tensor) {
      const graph::TensorType& given = graph::type_of(tensor);
      return type.dtype == given.dtype && type.plain == given.plain && type.shape == given.shape;
    };
    return device == where.device && target == where.target &&
           tables == tuner::TableFile::generation() && std::ranges::equal(inputs, tensors, same);
  }
};

Hash signature(const std::vector<Tensor>& inputs, const api::Destination& destination) {
  Hasher hasher;
  hasher.add(destination.key(destination.advice()));
  for (const Tensor& input : inputs) {
    const graph::TensorType& type = graph::type_of(input);
    hasher.add(type.dtype).add(type.plain).add_all(type.shape);
  }
  return hasher.finish();
}

std::vector<Tensor> placeholders_for(const std::vector<Tensor>& inputs) {
  std::vector<Tensor> placeholders;
  placeholders.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    placeholders.push_back(graph::placeholder(graph::type_of(input)));
  }
  return placeholders;
}

std::vector<Tensor> run_traced(const Pipeline::Function& function,
                               const std::vector<Tensor>& inputs) {
  const api::TraceScope scope;
  std::vector<Tensor> results = function(inputs);
  if (!std::ranges::all_of(results, &Tensor::has_value)) {
    refuse("compile: the function returned a tensor that has no value");
  }
  return results;
}

}  // namespace

struct Pipeline::State {
  State(Function traced, CompileOptions how)
      : function(std::move(traced)), options(std::move(how)) {}

  [[nodiscard]] api::Destination destination() const {
    return {api::select_device(options.device), options};
  }

  /// No lock is held while the function runs, since it may need one of its own. So threads that
  /// arrive together each trace it; they still share one compilation.
  std::shared_ptr<const Trace> find_trace(const std::vector<Tensor>& inputs,
                                          const api::Destination& where) {
    const Hash key = signature(inputs, where);
    if (auto known = traces.find(key)) return *known;

    const std::vector<Tensor> placeholders = placeholders_for(inputs);
    const std::vector<Tensor> results = run_traced(function, placeholders);
    auto trace = std::make_shared<Trace>();
    for (const Tensor& result : results) trace->results.push_back(graph::type_of(result));
    trace->compilation = api::find_compilation(graph::trace(placeholders, results), where);
    return traces.insert(key, trace);
  }

  /// Most calls are like the one before, and hashing would cost a fifth of a launch.
  std::shared_ptr<const Trace> recall_trace(const std::vector<Tensor>& inputs,
                                            const api::Destination& where) {
    {
      const std::lock_guard lock(latest_mutex);
      if (latest.matches(inputs, where)) return latest.trace;
    }
    Served served{.device = where.device,
                  .target = where.target,
                  .tables = tuner::TableFile::generation(),
                  .inputs = {},
                  .trace = find_trace(inputs, where)};
    for (const Tensor& input : inputs) served.inputs.push_back(graph::type_of(input));
    const std::lock_guard lock(latest_mutex);
    std::swap(latest, served);
    return latest.trace;
  }

  std::mutex latest_mutex;
  Served latest;
  Function function;
  CompileOptions options;
  LruCache<std::shared_ptr<const Trace>> traces{256};
};

Pipeline::Pipeline(Function function, const CompileOptions& options)
    : state_(std::make_shared<State>(std::move(function), options)) {
  if (!state_->function) refuse("compile: the function is empty");
}

std::vector<Tensor> Pipeline::operator()(const std::vector<Tensor>& inputs) const {
  if (api::TraceScope::active()) return state_->function(inputs);

  const api::Destination destination = state_->destination();
  const std::shared_ptr<const Trace> trace = state_->recall_trace(inputs, destination);
  api::evaluate(inputs, {}, destination.device);
  const runtime::Storages storages = trace->compilation->run(inputs);
  std::vector<Tensor> results;
  results.reserve(storages.size());
  for (std::size_t index = 0; index < storages.size(); ++index) {
    const graph::TensorType& type = trace->results[index];
    expect(storages[index]->size() == byte_count(type.shape, type.dtype),
           "a plan's result has the size that its trace promised");
    results.push_back(graph::stored_tensor(type.dtype, type.shape, storages[index]));
  }
  return results;
}

Tensor Pipeline::operator()(const Tensor& input) const {
  const std::vector<Tensor> results = (*this)(std::vector<Tensor>(1, input));
  if (results.size() != 1) {
    refuse("compile: the function has {} results, so call it with a vector of inputs",
           results.size());
  }
  return results[0];
}

Explanation Pipeline::explain(const std::vector<Tensor>& inputs) const {
  const api::Destination destination = state_->destination();
  const auto compilation = state_->find_trace(inputs, destination)->compilation;
  return api::explain(*compilation->plan(), compilation->bands().get(), destination.target, inputs);
}

TuneReport tune(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                const TuneOptions& options) {
  const tuner::Clock::time_point start = tuner::Clock::now();
  if (api::TraceScope::active()) refuse("tune: nothing can be tuned while a function is traced");
  const api::Destination destination = pipeline.state_->destination();
  const std::vector<Tensor> placeholders = placeholders_for(inputs);
  const std::vector<Tensor> results = run_traced(pipeline.state_->function, placeholders);
  return api::tune_graph(graph::trace(placeholders, results), inputs, destination, options, start);
}

std::string Pipeline::device() const {
  return api::select_device(state_->options.device).info().name;
}

Tensor Pipeline::upload(const Tensor& tensor) const {
  if (graph::type_of(tensor).plain) return tensor;  // It travels as a kernel's argument.
  runtime::Device& device = api::select_device(state_->options.device);
  api::evaluate({tensor}, {}, &device);
  const std::shared_ptr<const Storage> storage = api::storage_of(tensor);
  if (std::cmp_less_equal(storage->size(), device.target().max_buffer_bytes)) {
    return graph::stored_tensor(tensor.dtype(), tensor.shape(), device.upload(storage));
  }
  // Still a copy, since the source may be a borrowed array.
  const std::shared_ptr<HostData> copy = HostData::allocate(storage->size());
  storage->read(copy->data());
  return graph::stored_tensor(tensor.dtype(), tensor.shape(), copy);
}

Pipeline compile(Pipeline::Function function, const CompileOptions& options) {
  return Pipeline(std::move(function), options);
}

Pipeline compile(std::function<Tensor(const Tensor&)> function, const CompileOptions& options) {
  if (!function) refuse("compile: the function is empty");
  auto on_lists = [function = std::move(function)](const std::vector<Tensor>& inputs) {
    if (inputs.size() != 1) refuse("compile: the function takes 1 input, got {}", inputs.size());
    return std::vector<Tensor>(1, function(inputs[0]));
  };
  return Pipeline(std::move(on_lists), options);
}

Stats stats() {
  const runtime::Counters& totals = runtime::counters();
  return {
      .kernels_compiled = totals.programs_from_source.value() + totals.programs_from_disk.value(),
      .launches = totals.launches.value(),
      .bytes_copied = totals.bytes_copied.value(),
  };
}

}  // namespace pixweld
