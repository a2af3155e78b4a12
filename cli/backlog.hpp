#pragma once

#include <deque>
#include <functional>
#include <future>

namespace pixweld::cli {

/// Work on other threads, such as encoding, whose outcomes this thread takes in order.
class Backlog {
 public:
  using Work = std::function<void()>;
  /// Its argument's get() throws what the work threw.
  using Outcome = std::function<void(std::future<void>&)>;

  Backlog();

  /// Takes the outcomes that are ready, and waits while every core has work. Unless it is
  /// `parallel`, the work is done on this thread, in its turn.
  void add(Work work, bool parallel, Outcome outcome);
  void drain();

 private:
  void take_first();

  std::size_t threads_;
  std::deque<std::pair<std::future<void>, Outcome>> items_;
};

}  // namespace pixweld::cli
