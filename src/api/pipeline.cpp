#include "pixweld/pipeline.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "api/compilation.hpp"
#include "api/copies.hpp"
#include "api/evaluate.hpp"
#include "api/explain.hpp"
#include "api/lazy_frames.hpp"
#include "api/map_files.hpp"
#include "api/saving.hpp"
#include "api/select_device.hpp"
#include "api/split.hpp"
#include "api/tracing.hpp"
#include "api/tuning.hpp"
#include "base/check.hpp"
#include "io/file.hpp"
#include "runtime/counters.hpp"
#include "runtime/recorder.hpp"

namespace pixweld {
namespace {

using api::Trace;

/// A call's inputs and destination, and the trace that served it.
struct Served {
  const runtime::Device* device = nullptr;
  std::shared_ptr<const api::Team> team;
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
    return device == where.device && team == where.team && target == where.target &&
           tables == tuner::TableFile::generation() && std::ranges::equal(inputs, tensors, same);
  }
};

}  // namespace

struct Pipeline::State {
  State(Function traced, CompileOptions how)
      : function(std::move(traced)), options(std::move(how)) {}

  [[nodiscard]] api::Destination destination() const { return api::Destination(options); }

  api::TracedCall start(const std::vector<Tensor>& inputs, const api::Destination& where) {
    return {function, traces, api::signature(inputs, where), inputs, where};
  }

  /// Most calls are like the one before, and hashing would cost a fifth of a launch.
  std::shared_ptr<const Trace> recall(const std::vector<Tensor>& inputs,
                                      const api::Destination& where) {
    const std::lock_guard lock(latest_mutex);
    return latest.matches(inputs, where) ? latest.trace : nullptr;
  }

  void remember(Served served, const std::vector<Tensor>& inputs) {
    served.inputs = api::types_of(inputs);
    const std::lock_guard lock(latest_mutex);
    std::swap(latest, served);
  }

  void follow(const Trace& trace) {
    std::shared_ptr<const api::Split> followed = trace.compilation->split();
    const std::lock_guard lock(latest_mutex);
    std::swap(split, followed);
  }

  /// For a call that was handed to another pipeline.
  void follow(State& other) {
    Served outdated;
    const std::scoped_lock lock(latest_mutex, other.latest_mutex);
    std::swap(latest, outdated);
    split = other.split;
  }

  std::optional<api::PlanePipelines::Call> on_planes(const std::vector<Tensor>& inputs) {
    return plane_pipelines.call_for(function, options, inputs);
  }

  api::PlanePipelines plane_pipelines;
  std::mutex latest_mutex;
  Served latest;
  /// That of the latest call, if it had a team.
  std::shared_ptr<const api::Split> split;
  Function function;
  CompileOptions options;
  api::Traces traces{512};
};

Pipeline::Pipeline(Function function, const CompileOptions& options)
    : state_(std::make_shared<State>(std::move(function), options)) {
  if (!state_->function) refuse("compile: the function is empty");
}

std::vector<Tensor> Pipeline::operator()(const std::vector<Tensor>& inputs) const {
  if (api::TraceScope::active()) return state_->function(inputs);
  const auto span = runtime::HostSpan::call();
  if (const auto call = state_->on_planes(inputs)) {
    std::vector<Tensor> results = call->pipeline(call->inputs);
    state_->follow(*call->pipeline.state_);
    return results;
  }

  const api::Destination destination = state_->destination();
  std::shared_ptr<const Trace> trace = state_->recall(inputs, destination);
  if (trace == nullptr) {
    const std::uint64_t tables = tuner::TableFile::generation();
    api::TracedCall call = state_->start(inputs, destination);
    trace = call.last_piece();
    state_->follow(*trace);
    if (!call.pieces().empty()) return trace->run(call.values());
    state_->remember({.device = destination.device,
                      .team = destination.team,
                      .target = destination.target,
                      .tables = tables,
                      .trace = trace},
                     inputs);
  }
  api::evaluate(inputs, {}, destination.device);
  return trace->run(inputs);
}

Tensor Pipeline::operator()(const Tensor& input) const {
  const std::vector<Tensor> results = (*this)(std::vector<Tensor>(1, input));
  if (results.size() != 1) {
    refuse("compile: the function has {} results, so call it with a vector of inputs",
           results.size());
  }
  return results[0];
}

FileResults Pipeline::map(std::vector<std::string> paths, const MapOptions& options) const {
  return FileResults(
      api::map_files(*this, state_->function, state_->options, std::move(paths), options));
}

FileResults Pipeline::map(std::vector<std::string> paths) const {
  return map(std::move(paths), {});
}

void Pipeline::save(const std::string& path, const std::vector<Tensor>& inputs,
                    const SaveOptions& options) const {
  io::about_file(path, [&] {
    const std::string contents =
        api::saved_contents(state_->function, state_->options.precision, inputs, options);
    io::write_file(path, {io::as_bytes(contents)});
  });
}

void Pipeline::save(const std::string& path, const std::vector<Tensor>& inputs) const {
  save(path, inputs, {});
}

std::vector<std::byte> Pipeline::to_bytes(const std::vector<Tensor>& inputs,
                                          const SaveOptions& options) const {
  const std::string contents =
      api::saved_contents(state_->function, state_->options.precision, inputs, options);
  const io::Bytes bytes = io::as_bytes(contents);
  return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> Pipeline::to_bytes(const std::vector<Tensor>& inputs) const {
  return to_bytes(inputs, {});
}

Explanation Pipeline::explain(const std::vector<Tensor>& inputs,
                              const ExplainOptions& options) const {
  if (const auto call = state_->on_planes(inputs))
    return call->pipeline.explain(call->inputs, options);
  const api::Destination destination = state_->destination();
  api::Assembler assembler(destination, options);
  api::TracedCall call = state_->start(inputs, destination);
  const std::shared_ptr<const Trace> last = call.last_piece();
  const auto explained = [&](const Trace& piece) {
    if (const auto& split = piece.compilation->split())
      return split->explain(call.values(), assembler);
    const auto plan = piece.compilation->plan();
    const auto bands = piece.compilation->bands();
    const runtime::Device& device = piece.aside ? runtime::host_device() : *destination.device;
    Explanation explanation =
        api::explain(*plan, bands.get(), piece.aside ? device.target() : destination.target,
                     call.values(), assembler);
    api::count_copies(explanation, *plan, bands.get(), device, call.values());
    return explanation;
  };
  if (call.pieces().empty()) return explained(*last);

  Explanation whole{.device = destination.team != nullptr ? device() : destination.target.name};
  for (const auto& piece : call.pieces()) {
    if (piece->compilation == nullptr) continue;
    api::append(whole, explained(*piece), piece->aside);
    api::reword_results(whole, "it is kept while the host waits for a shape or a branch");
    whole.notes.push_back(
        fmt::format("after {} kernels the host waits for values that determine shapes or branches",
                    whole.kernels.size()));
  }
  api::append(whole, explained(*last), last->aside);
  return whole;
}

TuneReport tune(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                const TuneOptions& options) {
  const tuner::Clock::time_point start = tuner::Clock::now();
  if (api::TraceScope::active()) refuse("tune: nothing can be tuned while a function is traced");
  if (const auto call = pipeline.state_->on_planes(inputs))
    return tune(call->pipeline, call->inputs, options);
  const api::Destination destination = pipeline.state_->destination();
  api::Traces none(1);
  api::TracedCall call(pipeline.state_->function, none, {}, inputs, destination);
  return api::tune_graph(call.first_graph(), inputs, destination, options, start);
}

std::string Pipeline::device() const {
  const api::Selection selection = api::select_devices(state_->options.device);
  return selection.team != nullptr ? selection.team->name : selection.device->info().name;
}

std::vector<DeviceShare> Pipeline::shares() const {
  const std::lock_guard lock(state_->latest_mutex);
  return state_->split != nullptr ? state_->split->shares() : std::vector<DeviceShare>();
}

const CompileOptions& Pipeline::options() const { return state_->options; }

Tensor Pipeline::upload(const Tensor& tensor) const {
  if (graph::type_of(tensor).plain) return tensor;  // It travels as a kernel's argument.
  if (std::vector<Tensor> planes; const auto frame = api::FrameRecipe::of(tensor, planes))
    return (*frame)(std::array{upload(planes[0]), upload(planes[1]), upload(planes[2])});
  const api::Destination destination = state_->destination();
  runtime::Device& device = *destination.device;
  api::evaluate({tensor}, {}, &device);
  const std::shared_ptr<const Storage> storage = api::storage_of(tensor);
  // Where the best of a team uses the host's memory, all of them reach the values there.
  const bool is_shared = destination.team != nullptr && api::host_alignment(device) != 0;
  if (!is_shared && std::cmp_less_equal(storage->size(), destination.target.max_buffer_bytes)) {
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
