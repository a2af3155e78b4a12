// Ending at once on a signal, such as Ctrl-C's, with no partial file left behind.
#pragma once

#include <functional>
#include <list>

namespace pixweld::cli {

/// From now on, a signal that ends the program first runs the cleanups.
void clean_up_on_signals();

/// While it lives, a signal runs `action`, on another thread.
class SignalCleanup {
 public:
  explicit SignalCleanup(std::function<void()> action);
  SignalCleanup(const SignalCleanup&) = delete;
  SignalCleanup& operator=(const SignalCleanup&) = delete;
  ~SignalCleanup();

 private:
  std::list<std::function<void()>>::iterator entry_;
};

/// While it lives, a signal waits. It is for short work that prints nothing, and is never nested.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace pixweld::cli
