// Decides how devices divide each call, from the times of the calls before. It has no clock and
// knows no device, so any timings can be played to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace pixweld::runtime {

/// What one call gave each device, and the seconds that each took, transfers included.
struct CallTimes {
  std::vector<double> shares;
  std::vector<double> seconds;
  /// From the call's start to its end.
  double total = 0;
};

/// The calls to let pass before a trial that wastes as much time as this many ordinary calls take.
std::int64_t calls_between_trials(double wasted_calls);

/// There are several ways to do a call: on one device alone, or on all together. The fastest is
/// used, and each of the others gets a trial of a few calls, rarely enough to cost under 1%.
class Balancer {
 public:
  struct Turn {
    /// The device that does the whole call. With none, they divide it by shares().
    std::optional<std::size_t> alone{};
    /// Whether report() is wanted. Timing a call means waiting for it.
    bool timed = true;
  };

  explicit Balancer(std::size_t devices);

  Turn next();
  /// They add up to 1, and start even.
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }
  /// The device that works alone between trials, if that has proved the fastest way.
  [[nodiscard]] std::optional<std::size_t> chosen() const {
    return current_ == together() ? std::nullopt : std::optional(current_);
  }
  /// Leave out a call that compiled kernels; its turn then comes again.
  void report(const Turn& turn, const CallTimes& times);
  /// The least that the device is known to need alone, which may spare it an early trial.
  void expect_alone(std::size_t device, double seconds);

 private:
  struct Way {
    /// The latest calls' totals.
    std::vector<double> samples{};
    /// The call at which its next trial starts, and the least wait after that one.
    std::int64_t due = 0;
    std::int64_t pause = 0;
  };

  [[nodiscard]] std::size_t together() const { return shares_.size(); }
  /// Lower is better.
  [[nodiscard]] double score(std::size_t way) const;
  [[nodiscard]] bool beats_current(std::size_t way) const;
  void start_trial();
  void judge_trial(std::size_t challenger);
  void postpone(std::size_t way, double wasted_seconds);
  void learn_costs(const CallTimes& times);
  void balance(double total);

  std::vector<double> shares_;
  /// Each device's seconds for the whole call, at its latest share's rate. 0 until it is timed.
  std::vector<double> costs_;
  /// 1 for a device whose latest call was clearly slower than expected, -1 if faster, else 0.
  std::vector<int> trends_;
  /// The call until which a device is left out of the ones that work together.
  std::vector<std::int64_t> resting_until_;
  /// Each device alone, then together().
  std::vector<Way> ways_;
  std::size_t current_;
  std::optional<std::size_t> challenger_;
  /// The most calls a second that the devices have kept up together since they last lost.
  double best_together_ = 0;
  std::int64_t calls_ = 0;
};

}  // namespace pixweld::runtime
