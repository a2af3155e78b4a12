#include "api/read_ahead.hpp"

#include <algorithm>

#include "base/types.hpp"
#include "host/executor.hpp"

namespace pixweld::api {
namespace {

constexpr std::size_t kMostWaitingBytes = std::size_t{1} << 28;
constexpr std::size_t kMostThreads = 16;

std::size_t bytes_of(const Tensor& tensor) { return byte_count(tensor.shape(), tensor.dtype()); }

}  // namespace

ReadAhead::ReadAhead(const std::vector<std::string>& paths, Read read, std::size_t window)
    : paths_(paths), read_(std::move(read)) {
  const std::size_t threads =
      std::min({static_cast<std::size_t>(host::thread_count()), kMostThreads, paths.size()});
  window_ = std::max(window, 2 * threads);
  try {
    while (threads_.size() < threads) threads_.emplace_back([this] { work(); });
  } catch (...) {
    stop();
    throw;
  }
}

ReadAhead::~ReadAhead() { stop(); }

void ReadAhead::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ReadAhead::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] {
      return stopping_ || (started_.size() < window_ && waiting_bytes_ < kMostWaitingBytes);
    });
    if (stopping_ || next_path_ == paths_.size()) return;
    std::packaged_task<Tensor()> task([this, position = next_path_++] {
      Tensor tensor = read_(paths_[position]);
      const std::lock_guard counting(mutex_);
      waiting_bytes_ += bytes_of(tensor);
      return tensor;
    });
    started_.push_back(task.get_future());
    lock.unlock();
    changed_.notify_all();
    task();
    task = {};
    lock.lock();
  }
}

Tensor ReadAhead::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !started_.empty(); });
  std::future<Tensor> first = std::move(started_.front());
  started_.pop_front();
  lock.unlock();
  changed_.notify_all();
  Tensor tensor = first.get();
  lock.lock();
  waiting_bytes_ -= bytes_of(tensor);
  changed_.notify_all();
  return tensor;
}

}  // namespace pixweld::api
