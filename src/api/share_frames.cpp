#include "api/share_frames.hpp"

#include <algorithm>
#include <utility>

#include "api/split_result.hpp"
#include "opencl/process.hpp"
#include "runtime/side_threads.hpp"

namespace pixweld::api {
namespace {

/// A result that another thread is computing.
class Promised final : public Storage {
 public:
  /// `results` is filled in by the time that `done` is ready.
  Promised(std::shared_future<void> done, std::shared_ptr<const runtime::Storages> results,
           std::size_t result, std::size_t size)
      : done_(std::move(done)), results_(std::move(results)), result_(result), size_(size) {}

  [[nodiscard]] std::size_t size() const override { return size_; }
  void wait() const override {
    opencl::expect_usable();  // A forked child has lost that thread.
    done_.get();
  }
  void read(std::byte* destination) const override {
    wait();
    (*results_)[result_]->read(destination);
  }

 private:
  std::shared_future<void> done_;
  std::shared_ptr<const runtime::Storages> results_;
  std::size_t result_;
  std::size_t size_;
};

}  // namespace

FrameSharing::FrameSharing(std::shared_ptr<const Team> team, std::vector<std::size_t> result_bytes)
    : team_(std::move(team)),
      result_bytes_(std::move(result_bytes)),
      dispatcher_(team_->members.size(), team_->lead),
      owed_(team_->ratio.size()) {}

FrameSharing::Turn FrameSharing::next() {
  const std::lock_guard lock(mutex_);
  if (owed_.empty()) {
    const double started = now();
    const runtime::Dispatcher::Turn turn = dispatcher_.next(started);
    return {.member = turn.device, .timed = turn.timed, .started = started};
  }
  std::ranges::transform(owed_, team_->ratio, owed_.begin(), std::plus());
  const auto most = std::ranges::max_element(owed_);
  *most -= 1;
  return {.member = static_cast<std::size_t>(most - owed_.begin())};
}

void FrameSharing::finish(const Turn& turn) {
  if (!turn.timed) return;
  const std::lock_guard lock(mutex_);
  dispatcher_.finished(turn.member, turn.started, now());
}

runtime::Storages FrameSharing::run(const Turn& turn,
                                    const std::function<std::shared_ptr<Compilation>()>& compile,
                                    const std::vector<Tensor>& inputs) {
  try {
    const bool is_host = team_->members[turn.member] == &runtime::host_device();
    if (is_host && (turn.timed || !owed_.empty())) return run_on_host(turn, compile(), inputs);
    runtime::Storages results = compile()->run(inputs);
    if (!turn.timed) return results;
    runtime::run_aside([self = shared_from_this(), turn, results] {
      try {
        for (const std::shared_ptr<const Storage>& result : results) result->wait();
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): their reader gets it too.
      }
      self->finish(turn);
    });
    return results;
  } catch (...) {
    finish(turn);
    throw;
  }
}

/// The host executor works in the calling thread, which must stay free to feed the other devices.
runtime::Storages FrameSharing::run_on_host(const Turn& turn,
                                            std::shared_ptr<Compilation> compilation,
                                            const std::vector<Tensor>& inputs) {
  std::unique_lock lock(mutex_);
  const std::shared_future<void> before = host_call_;
  lock.unlock();
  if (before.valid()) before.wait();

  const auto results = std::make_shared<runtime::Storages>();
  const auto work = [self = shared_from_this(), turn, compilation = std::move(compilation), inputs,
                     results] {
    try {
      *results = compilation->run(inputs);
    } catch (...) {
      self->finish(turn);
      throw;
    }
    self->finish(turn);
  };
  const std::shared_future<void> done = runtime::run_aside(work);
  lock.lock();
  host_call_ = done;
  runtime::Storages promised;
  for (std::size_t i = 0; i < result_bytes_.size(); ++i)
    promised.push_back(std::make_shared<Promised>(done, results, i, result_bytes_[i]));
  return promised;
}

}  // namespace pixweld::api
