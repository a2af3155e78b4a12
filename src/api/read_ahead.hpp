// Reads files on other threads, a bounded way ahead of the one that takes them in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "pixweld/tensor.hpp"

namespace pixweld::api {

class ReadAhead {
 public:
  using Read = std::function<Tensor(const std::string&)>;

  /// Up to `window` files wait to be taken, and fewer if they are large. `paths` outlives this.
  ReadAhead(const std::vector<std::string>& paths, Read read, std::size_t window);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  /// The next file's tensor. Throws what reading it threw.
  Tensor take();

 private:
  void work();
  void stop();

  const std::vector<std::string>& paths_;
  Read read_;
  std::size_t window_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// The files that are being read, or wait to be taken.
  std::deque<std::future<Tensor>> started_;
  std::size_t next_path_ = 0;
  std::size_t waiting_bytes_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace pixweld::api
