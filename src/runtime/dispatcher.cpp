#include "runtime/dispatcher.hpp"

#include <algorithm>

#include "runtime/balancer.hpp"

namespace pixweld::runtime {
namespace {

/// So many calls are timed at the start of each period, and after a slower device got one.
constexpr std::int64_t kTimedCalls = 12;
constexpr std::int64_t kPeriod = 256;

}  // namespace

Dispatcher::Dispatcher(std::size_t devices, std::size_t first) : queues_(devices), first_(first) {}

std::size_t Dispatcher::fastest() const {
  std::size_t best = first_;
  for (std::size_t device = 0; device < queues_.size(); ++device) {
    const double seconds = queues_[device].seconds;
    if (seconds > 0 && seconds < queues_[best].seconds) best = device;
  }
  return best;
}

double Dispatcher::finish_time(std::size_t device, double now) const {
  const Queue& queue = queues_[device];
  if (queue.waiting == 0) return now + queue.seconds;
  // A call that is overdue shows that the device has become slower.
  const double seconds = std::max(queue.seconds, now - queue.began);
  return queue.began + static_cast<double>(queue.waiting + 1) * seconds;
}

bool Dispatcher::needs_trial(std::size_t device) const {
  const Queue& queue = queues_[device];
  const double least = queues_[fastest()].seconds;
  if (queue.waiting != 0 || least == 0) return false;
  return queue.seconds == 0 ||
         calls_ - queue.latest_call > calls_between_trials(queue.seconds / least);
}

Dispatcher::Turn Dispatcher::next(double now) {
  const std::size_t usual = fastest();
  std::size_t choice = usual;
  for (std::size_t device = 0; device < queues_.size(); ++device) {
    if (device != usual && needs_trial(device)) {
      choice = device;
      queues_[device].is_stale = true;
      break;
    }
    if (queues_[device].seconds > 0 && finish_time(device, now) < finish_time(choice, now))
      choice = device;
  }
  if (choice != usual || calls_ % kPeriod == 0 || queues_[usual].seconds == 0)
    timed_until_ = calls_ + kTimedCalls;
  const bool timed = calls_ < timed_until_;
  Queue& queue = queues_[choice];
  queue.latest_call = ++calls_;
  if (timed && queue.waiting++ == 0) queue.began = now;
  return {.device = choice, .timed = timed};
}

void Dispatcher::finished(std::size_t device, double started, double now) {
  constexpr double kLeastSeconds = 1e-9;
  Queue& queue = queues_[device];
  const double seconds = std::max(now - std::max(started, queue.began), kLeastSeconds);
  --queue.waiting;
  queue.began = now;
  if (++queue.done == 1) return;
  const bool replaces = queue.seconds == 0 || queue.is_stale;
  queue.seconds = replaces ? seconds : (3 * queue.seconds + seconds) / 4;
  queue.is_stale = false;
}

}  // namespace pixweld::runtime
