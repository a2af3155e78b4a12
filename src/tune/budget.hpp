#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>

namespace pixweld::tuner {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Unwinds to the tuner's main loop when the time is spent, or its caller has had enough.
class Stopped : public std::exception {};

/// What a driver does that cannot be interrupted. Some compile in all three.
enum class Work : std::uint8_t { kBuild, kFirstLaunch, kSaveBinary };

/// The time for tuning. Work starts only if there is time for the longest of its kind so far.
/// Any thread may use all but poll().
class Budget {
 public:
  /// `go_on` asks the caller.
  Budget(Clock::time_point start, double seconds, std::function<bool()> go_on)
      : start_(start), seconds_(seconds), go_on_(std::move(go_on)) {}

  [[nodiscard]] double spent() const { return seconds_since(start_); }
  [[nodiscard]] double left() const { return seconds_ - reserve_ - spent(); }
  /// Keeps this much back from now on.
  void reserve(double seconds) { reserve_ = seconds; }
  /// About the most that a new program takes until it has run.
  [[nodiscard]] double longest_compile() const {
    return longest(Work::kBuild) + longest(Work::kFirstLaunch);
  }
  [[nodiscard]] bool is_cancelled() const { return is_cancelled_; }

  /// Throws Stopped unless work of this length can still be done.
  void require(double seconds) const {
    if (is_cancelled_ || left() <= seconds) throw Stopped();
  }
  /// Asks the caller too.
  void poll(double seconds = 0) {
    if (!is_cancelled_ && !go_on_()) is_cancelled_ = true;
    require(seconds);
  }
  void spend(Work kind, const std::function<void()>& work) {
    require(longest(kind));
    const Clock::time_point start = Clock::now();
    work();
    longest_.at(static_cast<std::size_t>(kind)) = std::max(longest(kind), seconds_since(start));
  }

 private:
  [[nodiscard]] double longest(Work kind) const {
    return longest_.at(static_cast<std::size_t>(kind));
  }

  Clock::time_point start_;
  double seconds_;
  std::function<bool()> go_on_;
  std::atomic<double> reserve_ = 0;
  std::array<std::atomic<double>, 3> longest_{};
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace pixweld::tuner
