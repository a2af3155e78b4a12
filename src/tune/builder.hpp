#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "tune/budget.hpp"
#include "tune/variant.hpp"

namespace pixweld::tuner {

/// A variant with its programs.
struct Built {
  std::shared_ptr<const Variant> variant;
  /// For each of the plan's programs; null where there is an error instead.
  runtime::Programs programs{};
  std::vector<std::string> errors{};
};

/// Builds programs on as many threads as the driver can use, in the order that they are asked for.
class Builder {
 public:
  Builder(runtime::OpenClDevice& device, Budget& budget);

  [[nodiscard]] std::size_t thread_count() const { return threads_.size(); }
  /// Any thread may call it. Throws Stopped if the budget ends first.
  Built build(std::shared_ptr<const Variant> variant);
  /// While this is set, each build that has not begun throws Stopped.
  void set_refusing(bool refuses) { refuses_ = refuses; }

 private:
  using Task = std::packaged_task<std::shared_ptr<runtime::Program>()>;

  std::shared_ptr<runtime::Program> build_now(const ir::Program& source);
  void work(const std::stop_token& stop);

  runtime::OpenClDevice* device_;
  Budget* budget_;
  std::atomic<bool> refuses_ = false;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Task> tasks_;
  /// Those that are built, by their source. They need no time.
  std::map<Hash, std::weak_ptr<runtime::Program>> built_;
  /// Last, so that they end first.
  std::vector<std::jthread> threads_;
};

}  // namespace pixweld::tuner
