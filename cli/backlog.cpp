#include "backlog.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>

namespace pixweld::cli {

Backlog::Backlog() {
  constexpr int kMostThreads = 16;
  cpu_set_t cores;
  const int count =
      sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : kMostThreads;
  // One more, since the oldest may be the slowest.
  threads_ = static_cast<std::size_t>(std::min(count, kMostThreads)) + 1;
}

void Backlog::add(Work work, bool parallel, Outcome outcome) {
  if (items_.size() == threads_) take_first();
  items_.emplace_back(
      std::async(parallel ? std::launch::async : std::launch::deferred, std::move(work)),
      std::move(outcome));
  while (!items_.empty() &&
         items_.front().first.wait_for(std::chrono::seconds(0)) != std::future_status::timeout) {
    take_first();
  }
}

void Backlog::drain() {
  while (!items_.empty()) take_first();
}

void Backlog::take_first() {
  auto [done, outcome] = std::move(items_.front());
  items_.pop_front();
  outcome(done);
}

}  // namespace pixweld::cli
