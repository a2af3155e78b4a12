#include "interruption.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "progress.hpp"

namespace pixweld::cli {
namespace {

struct Interruption {
  std::atomic<int> signal = 0;
  sem_t received{};
  std::mutex mutex;
  std::condition_variable changed;
  int uninterrupted = 0;
  std::list<std::function<void()>> cleanups;
};

Interruption& interruption() {
  static auto& state = *new Interruption;
  return state;
}

void note_signal(int number) {
  interruption().signal = number;
  sem_post(&interruption().received);
  // The thread that wrote to a closed pipe would go on to report that.
  while (number == SIGPIPE) pause();
}

[[noreturn]] void await_signal() {
  Interruption& state = interruption();
  while (state.signal == 0) sem_wait(&state.received);
  // The lock is never released, which stops every thread that gets to a file.
  std::unique_lock lock(state.mutex);
  state.changed.wait(lock, [&] { return state.uninterrupted == 0; });
  for (const std::function<void()>& cleanup : state.cleanups) cleanup();
  if (state.signal != SIGPIPE) hide_progress();
  // So a shell sees what ended the program, and stops its loop too.
  static_cast<void>(std::signal(state.signal, SIG_DFL));
  static_cast<void>(std::raise(state.signal));
  constexpr int kBySignal = 128;
  std::_Exit(kBySignal + state.signal);
}

}  // namespace

void clean_up_on_signals() {
  sem_init(&interruption().received, 0, 0);
  std::thread(await_signal).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART | (number == SIGINT ? static_cast<int>(SA_RESETHAND) : 0);
    sigaction(number, &action, nullptr);
  }
}

SignalCleanup::SignalCleanup(std::function<void()> action) {
  const std::lock_guard lock(interruption().mutex);
  entry_ = interruption().cleanups.insert(interruption().cleanups.end(), std::move(action));
}

SignalCleanup::~SignalCleanup() {
  const std::lock_guard lock(interruption().mutex);
  interruption().cleanups.erase(entry_);
}

Uninterrupted::Uninterrupted() {
  Interruption& state = interruption();
  std::unique_lock lock(state.mutex);
  state.changed.wait(lock, [&] { return state.signal == 0; });
  ++state.uninterrupted;
}

Uninterrupted::~Uninterrupted() {
  const std::lock_guard lock(interruption().mutex);
  --interruption().uninterrupted;
  interruption().changed.notify_all();
}

}  // namespace pixweld::cli
