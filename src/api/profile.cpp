#include "pixweld/profile.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "api/evaluate.hpp"
#include "base/check.hpp"
#include "graph/state.hpp"
#include "pixweld/host_array.hpp"
#include "pixweld/model.hpp"
#include "profile/measuring.hpp"
#include "profile/summarize.hpp"
#include "runtime/recorder.hpp"

namespace pixweld {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kWarmUp{0.1};
constexpr Seconds kRecorded{0.5};
constexpr Seconds kBetweenWaits{0.05};
constexpr double kNoticeableSlowing = 1.25;
/// More would only make the trace longer.
constexpr std::int64_t kMostCallsByDefault = 200;

/// Calls a pipeline and reads its results, as a program would.
class Caller {
 public:
  Caller(const Pipeline& pipeline, const std::vector<Tensor>& inputs, const ProfileOptions& options)
      : pipeline_(&pipeline), inputs_(&inputs), options_(&options) {}

  /// Makes `least` calls, and then more until it has made `most` or the time is spent. Gives the
  /// median one's time.
  Seconds repeat(std::int64_t least, std::int64_t most, Seconds time = {}) {
    const Clock::time_point start = Clock::now();
    std::vector<double> times;
    while (std::ssize(times) < least || (std::ssize(times) < most && Clock::now() - start < time))
      times.push_back(call().count());
    return Seconds(profiling::median_of(std::move(times)));
  }

 private:
  using Clock = std::chrono::steady_clock;

  Seconds call() {
    const Clock::time_point start = Clock::now();
    std::vector<Tensor> results = (*pipeline_)(*inputs_);
    arrays_.resize(results.size());
    for (std::size_t index = 0; index < results.size(); ++index) {
      Tensor& result = results[index];
      if (detail::take_memory(result)) continue;
      const std::size_t size = static_cast<std::size_t>(result.size()) * dtype_size(result.dtype());
      arrays_[index].resize(size);
      result.read(arrays_[index]);
    }
    const Clock::time_point end = Clock::now();
    if (options_->while_waiting && end - waited_ > kBetweenWaits) {
      options_->while_waiting();
      waited_ = end;
    }
    return end - start;
  }

  const Pipeline* pipeline_;
  const std::vector<Tensor>* inputs_;
  const ProfileOptions* options_;
  std::vector<std::vector<std::byte>> arrays_;
  Clock::time_point waited_ = Clock::now();
};

void expect_no_trace() {
  if (api::TraceScope::active()) refuse("profile: nothing runs while a function is traced");
}

}  // namespace

struct Profiler::State {
  runtime::Recorder recorder;
};

Profiler::Profiler() {
  expect_no_trace();
  state_ = std::make_unique<State>();
}

Profiler::~Profiler() = default;

Profile Profiler::stop() {
  if (state_ == nullptr) refuse("profile: this profiler has stopped already; make a new one");
  const std::unique_ptr<State> state = std::move(state_);
  return profiling::summarize(state->recorder.stop());
}

Profile profile(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                const ProfileOptions& options) {
  if (options.calls < 0) refuse("profile: calls must be 0 or more, got {}", options.calls);
  expect_no_trace();
  Caller caller(pipeline, inputs, options);
  // Some drivers finish compiling only in a kernel's first launch, which no event tells from work.
  const Seconds first = caller.repeat(1, 1);
  // These fill pools and caches, and raise the device's clocks.
  const Seconds steady = caller.repeat(1, kMaxElements, kWarmUp);

  Profiler profiler;
  const Seconds recorded = options.calls == 0 ? caller.repeat(3, kMostCallsByDefault, kRecorded)
                                              : caller.repeat(options.calls, options.calls);
  Profile result = profiler.stop();
  result.compile_s += std::max(first - steady, Seconds{}).count();
  if (recorded > kNoticeableSlowing * steady) {
    result.notes.push_back(fmt::format(
        "A call took {:.4f} ms before the recording. Timestamps make launches dearer, and short "
        "kernels seem longer.",
        1000 * steady.count()));
  }
  return result;
}

Profile profile(const Model& model, const std::vector<Tensor>& inputs,
                const ProfileOptions& options) {
  return profile(Pipeline(model, detail::Access::state(model).options), inputs, options);
}

}  // namespace pixweld
