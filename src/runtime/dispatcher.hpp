// Decides which device gets each of the calls that cannot be divided. It is told the time and
// knows no device, so any timings can be played to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pixweld::runtime {

/// A call goes to the device that will finish it first, given what each has still to do. A slower
/// device so gets calls only while several are in flight, apart from a rare one that times it.
class Dispatcher {
 public:
  struct Turn {
    std::size_t device = 0;
    /// Whether finished() must follow. Calls are not followed while one device gets them all.
    bool timed = true;
  };

  /// The first call goes to device `first`.
  Dispatcher(std::size_t devices, std::size_t first);

  /// Times are in seconds, from any fixed moment.
  Turn next(double now);
  /// A timed call that next() gave out at `started` has ended, well or badly.
  void finished(std::size_t device, double started, double now);

 private:
  struct Queue {
    /// For one call; 0 until the second has ended, since the first compiles kernels.
    double seconds = 0;
    std::int64_t waiting = 0;
    std::int64_t done = 0;
    /// When it began the oldest call that is waiting.
    double began = 0;
    std::int64_t latest_call = 0;
    /// Whether `seconds` is too old to average with.
    bool is_stale = false;
  };

  [[nodiscard]] std::size_t fastest() const;
  [[nodiscard]] double finish_time(std::size_t device, double now) const;
  [[nodiscard]] bool needs_trial(std::size_t device) const;

  std::vector<Queue> queues_;
  std::size_t first_;
  std::int64_t calls_ = 0;
  std::int64_t timed_until_ = 0;
};

}  // namespace pixweld::runtime
