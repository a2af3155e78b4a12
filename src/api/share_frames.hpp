// Whole calls, each on one of a team's devices.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "api/compilation.hpp"
#include "runtime/dispatcher.hpp"

namespace pixweld::api {

/// Any number of threads may use it. Threads that wait for a call's end share its ownership.
class FrameSharing : public std::enable_shared_from_this<FrameSharing> {
 public:
  struct Turn {
    std::size_t member = 0;
    /// Whether its end is reported to the dispatcher.
    bool timed = false;
    double started = 0;
  };

  /// `result_bytes` has the size of each of a call's results.
  FrameSharing(std::shared_ptr<const Team> team, std::vector<std::size_t> result_bytes);

  Turn next();
  /// Starts the call, with the compilation that `compile` gives for the turn's member.
  runtime::Storages run(const Turn& turn,
                        const std::function<std::shared_ptr<Compilation>()>& compile,
                        const std::vector<Tensor>& inputs);

 private:
  runtime::Storages run_on_host(const Turn& turn, std::shared_ptr<Compilation> compilation,
                                const std::vector<Tensor>& inputs);
  void finish(const Turn& turn);

  std::shared_ptr<const Team> team_;
  std::vector<std::size_t> result_bytes_;
  std::mutex mutex_;
  runtime::Dispatcher dispatcher_;
  /// With a fixed ratio, the calls that each member is owed.
  std::vector<double> owed_;
  /// The host executor's latest call. The next one waits for it.
  std::shared_future<void> host_call_;
};

}  // namespace pixweld::api
