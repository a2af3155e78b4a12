#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>

namespace pixweld::api {

/// A short queue from one thread to another. Either may end it.
template <typename Item>
class HandOver {
 public:
  explicit HandOver(std::size_t capacity) : capacity_(capacity) {}

  /// Waits for room. False, or the error that it ended with, once it has ended.
  bool give(Item item) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || items_.size() < capacity_; });
    if (error_) std::rethrow_exception(error_);
    if (ended_) return false;
    items_.push_back(std::move(item));
    changed_.notify_all();
    return true;
  }

  /// Waits for an item. After the last, nothing or the error that it ended with.
  std::optional<Item> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !items_.empty(); });
    if (items_.empty() && error_) std::rethrow_exception(error_);
    if (items_.empty()) return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

  void end(const std::exception_ptr& error = nullptr) {
    const std::lock_guard lock(mutex_);
    ended_ = true;
    if (!error_) error_ = error;
    changed_.notify_all();
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
  bool ended_ = false;
  std::exception_ptr error_;
};

}  // namespace pixweld::api
