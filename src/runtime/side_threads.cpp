#include "runtime/side_threads.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/check.hpp"

namespace pixweld::runtime {
namespace {

/// Never destroyed, and its threads are never joined, so the process can exit whatever they do.
class SideThreads {
 public:
  void start(std::packaged_task<void()> job) {
    const std::lock_guard lock(mutex_);
    if (idle_ == jobs_.size()) {
      try {
        std::thread([this] { serve(); }).detach();
      } catch (const std::system_error& error) {
        throw DeviceError(fmt::format("no thread could be started for a device: {}", error.what()));
      }
      ++idle_;
    }
    jobs_.push_back(std::move(job));
    posted_.notify_one();
  }

 private:
  [[noreturn]] void serve() {
    for (;;) {
      take()();
      const std::lock_guard lock(mutex_);
      ++idle_;
    }
  }

  std::packaged_task<void()> take() {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return !jobs_.empty(); });
    std::packaged_task<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_;
    return job;
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::packaged_task<void()>> jobs_;
  /// Never fewer than the jobs that wait.
  std::size_t idle_ = 0;
};

SideThreads& threads() {
  static std::atomic<SideThreads*> current = nullptr;
  if (SideThreads* existing = current) return *existing;
  // A forked child has none of the threads, so it starts its own.
  pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  auto fresh = std::make_unique<SideThreads>();
  if (SideThreads* other = nullptr; !current.compare_exchange_strong(other, fresh.get()))
    return *other;
  return *fresh.release();
}

}  // namespace

std::future<void> run_aside(std::function<void()> job) {
  // What the job holds is let go before anyone learns that it has ended.
  std::packaged_task<void()> task([job = std::move(job)]() mutable { std::exchange(job, {})(); });
  std::future<void> done = task.get_future();
  threads().start(std::move(task));
  return done;
}

void run_together(const std::vector<std::size_t>& numbers,
                  const std::function<void(std::size_t)>& job) {
  std::vector<std::future<void>> others;
  others.reserve(numbers.size());
  std::exception_ptr failure;
  try {
    for (std::size_t i = 1; i < numbers.size(); ++i)
      others.push_back(run_aside([&, i] { job(numbers[i]); }));
    if (!numbers.empty()) job(numbers[0]);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::future<void>& other : others) other.wait();
  if (failure) std::rethrow_exception(failure);
  for (std::future<void>& other : others) other.get();
}

}  // namespace pixweld::runtime
