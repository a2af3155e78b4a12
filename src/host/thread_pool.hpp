// The process's worker threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

namespace pixweld::host {

/// Hands out the numbers below a count, each to one thread.
class Tasks {
 public:
  explicit Tasks(std::int64_t count) : count_(count) {}

  std::optional<std::int64_t> next() {
    const std::int64_t task = next_.fetch_add(1, std::memory_order_relaxed);
    return task < count_ ? std::optional(task) : std::nullopt;
  }
  [[nodiscard]] bool exhausted() const { return next_.load(std::memory_order_relaxed) >= count_; }

 private:
  std::int64_t count_;
  std::atomic<std::int64_t> next_ = 0;
};

/// Calls `worker` on this thread and on any idle ones. Each call takes tasks until none is left.
/// Returns when all calls have, and rethrows an exception from any of them.
void share(std::int64_t task_count, const std::function<void(Tasks&)>& worker);

/// Calls `work` with each number below `count`, for work that keeps no state on a thread.
template <typename Work>
void for_each_task(int count, const Work& work) {
  share(count, [&](Tasks& tasks) {
    while (const auto task = tasks.next()) work(static_cast<int>(*task));
  });
}

}  // namespace pixweld::host
