#include "api/frame_queue.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "api/compilation.hpp"
#include "base/check.hpp"
#include "host/executor.hpp"
#include "runtime/arrival.hpp"
#include "runtime/lanes.hpp"

namespace pixweld::api {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPause{50};
/// About a GPU's time for a large frame.
constexpr std::chrono::milliseconds kPollingTime{1};
/// How long a thread that seems to be waiting for itself gives another to show up.
constexpr std::chrono::seconds kPatience{5};

const std::shared_ptr<const void>& this_thread_token() {
  thread_local const std::shared_ptr<const void> token = std::make_shared<char>();
  return token;
}

bool is_this_thread(const std::weak_ptr<const void>& token) {
  return token.lock() == this_thread_token();
}

Tensor arrived(const Tensor& result, const runtime::Arrival& arrival) {
  const auto* resident = dynamic_cast<const runtime::Resident*>(storage_of(result).get());
  if (resident != nullptr && &resident->device() == &runtime::host_device()) return result;
  return graph::stored_tensor(result.dtype(), result.shape(), arrival.wait());
}

}  // namespace

FrameQueue::FrameQueue(StreamOptions options) : options_(std::move(options)) {
  if (options_.depth < 1) refuse("Stream: depth must be at least 1, got {}", options_.depth);
}

std::int64_t FrameQueue::push(const Pipeline& pipeline, std::vector<Tensor> inputs, std::any tag) {
  const auto frame = std::make_shared<Frame>(
      Frame{.pipeline = pipeline, .inputs = std::move(inputs), .result = {.tag = std::move(tag)}});
  Frames surplus;
  Lock held = lock();
  if (pushed_ == 0) sole_pusher_ = std::this_thread::get_id();
  if (sole_pusher_ != std::this_thread::get_id()) sole_pusher_ = {};
  wait_for_room(held);
  add_worker();
  frames_.push_back(frame);
  frame->result.index = pushed_;
  surplus = drop_surplus();
  announce();
  return pushed_++;
}

std::optional<StreamResult> FrameQueue::pop(std::optional<Seconds> timeout) {
  Lock held = lock();
  if (std::ranges::none_of(poppers_, is_this_thread)) {
    std::erase_if(poppers_, [](const auto& popper) { return popper.expired(); });
    poppers_.push_back(this_thread_token());
  }
  if (!wait_for_result(held, timeout)) return std::nullopt;
  const std::shared_ptr<Frame> frame = std::move(frames_.front());
  frames_.pop_front();
  announce();
  held.unlock();
  if (frame->failure) std::rethrow_exception(std::exchange(frame->failure, nullptr));
  return std::move(frame->result);
}

void FrameQueue::close() {
  const Lock held = lock();
  is_closed_ = true;
  announce();
}

void FrameQueue::cancel() {
  if (process_ != getpid()) return;
  Frames discarded;
  Lock held = lock();
  is_cancelled_ = true;
  discarded.swap(frames_);
  std::vector<std::thread> workers = std::exchange(workers_, {});
  announce();
  // The caller may be a worker itself, inside the function that it traces.
  const std::thread::id self = std::this_thread::get_id();
  changed_.wait(held, [&] { return std::ranges::count(working_, self) == std::ssize(working_); });
  held.unlock();
  for (std::thread& worker : workers) worker.get_id() == self ? worker.detach() : worker.join();
}

std::int64_t FrameQueue::pending() const {
  const Lock held = lock();
  return std::ssize(frames_);
}

std::int64_t FrameQueue::dropped() const {
  const Lock held = lock();
  return dropped_;
}

FrameQueue::Lock FrameQueue::lock() const {
  if (process_ != getpid()) {
    throw DeviceError("a stream's threads do not survive fork; start the process with spawn");
  }
  return Lock(mutex_);
}

void FrameQueue::announce() {
  ++changes_;
  changed_.notify_all();
}

/// Whether anything changed in a short while. Waking a thread takes a tenth of a GPU's time for a
/// frame, and each frame would wake two; so where there are cores to spare, a wait starts with
/// this.
bool FrameQueue::poll(Lock& lock, Seconds longest) {
  constexpr int kLeastCores = 8;
  if (host::thread_count() < kLeastCores) return false;
  const std::uint64_t seen = changes_;
  const auto deadline = Clock::now() + std::min<Seconds>(longest, kPollingTime);
  lock.unlock();
  // A contended lock() would sleep too.
  while (changes_ == seen || !lock.try_lock()) {
    if (Clock::now() >= deadline) {
      lock.lock();
      break;
    }
    std::this_thread::yield();
  }
  return changes_ != seen;
}

/// Waits for a change, but not for long.
void FrameQueue::pause(Lock& lock, Seconds longest) {
  if (!poll(lock, longest)) changed_.wait_for(lock, std::min<Seconds>(longest, kPause));
  if (!options_.while_waiting) return;
  lock.unlock();
  options_.while_waiting();
  lock.lock();
}

void FrameQueue::wait_for_room(Lock& lock) {
  for (Clock::time_point hopeful = Clock::now();; pause(lock, kPause)) {
    if (is_cancelled_) throw Cancelled("push: the stream is cancelled");
    if (is_closed_) refuse("push: the stream is closed");
    if (options_.drop == Drop::kOldest || std::ssize(frames_) < options_.depth) return;
    if (!has_result() || has_other_popper()) hopeful = Clock::now();
    if (Clock::now() - hopeful < kPatience) continue;
    refuse(
        "push: the stream is full at its depth of {}, and no other thread is popping; pop a result "
        "first, raise the depth, or drop the oldest frames",
        options_.depth);
  }
}

bool FrameQueue::wait_for_result(Lock& lock, std::optional<Seconds> timeout) {
  const Clock::time_point start = Clock::now();
  for (Clock::time_point hopeful = start;;) {
    if (is_cancelled_) throw Cancelled("pop: the stream is cancelled");
    if (has_result()) return true;
    if (frames_.empty() && is_closed_) return false;
    const Clock::time_point now = Clock::now();
    const Seconds left = timeout ? *timeout - Seconds(now - start) : Seconds(kPause);
    if (left <= Seconds::zero()) return false;
    if (timeout || !frames_.empty() || sole_pusher_ != std::this_thread::get_id()) hopeful = now;
    if (now - hopeful >= kPatience) {
      refuse(
          "pop: the stream is empty, and no other thread is pushing; close it after the last "
          "frame");
    }
    pause(lock, left);
  }
}

bool FrameQueue::has_result() const {
  return !frames_.empty() && frames_.front()->stage == Stage::kFinished;
}

bool FrameQueue::has_other_popper() const {
  // A thread that was given the stream is likely to have a partner that has yet to start.
  if (poppers_.empty()) return maker_ != std::this_thread::get_id();
  return std::ranges::any_of(
      poppers_, [](const auto& popper) { return !popper.expired() && !is_this_thread(popper); });
}

/// A running frame stays, or a fast source would leave no frame the time to finish. So does a
/// result with no newer one behind it, or whoever pushes before each pop would never find one.
FrameQueue::Frames FrameQueue::drop_surplus() {
  Frames surplus;
  const auto drop = [&](const Frames::iterator& frame) {
    surplus.push_back(std::move(*frame));
    frames_.erase(frame);
    ++dropped_;
  };
  const auto is_superseded = [](const auto& frame, const auto& next) {
    return frame->stage == Stage::kFinished && next->stage == Stage::kFinished &&
           (!frame->failure || next->failure);
  };
  while (std::ssize(frames_) > options_.depth) {
    const auto result = std::ranges::adjacent_find(frames_, is_superseded);
    if (result == frames_.end()) break;
    drop(result);
  }
  // One frame waits beyond the depth, so that the newest is never the one to go.
  const auto finished = std::ranges::count(frames_, Stage::kFinished, &Frame::stage);
  if (std::ssize(frames_) - finished - 1 > options_.depth) {
    drop(std::ranges::find(frames_, Stage::kWaiting, &Frame::stage));
  }
  return surplus;
}

void FrameQueue::add_worker() {
  if (std::ssize(workers_) >= std::min<std::int64_t>(options_.depth, runtime::kMaxLanes)) return;
  try {
    workers_.emplace_back([self = shared_from_this()] { self->work(); });
    working_.push_back(workers_.back().get_id());
  } catch (const std::system_error& error) {
    if (!workers_.empty()) return;
    throw DeviceError(fmt::format("push: cannot start a thread: {}", error.what()));
  }
}

void FrameQueue::work() {
  while (const std::shared_ptr<Frame> frame = take_turn()) {
    run(*frame);
    frame->inputs.clear();
    Frames surplus;
    const Lock held(mutex_);
    frame->stage = Stage::kFinished;
    surplus = drop_surplus();
    announce();
  }
  const Lock held(mutex_);
  std::erase(working_, std::this_thread::get_id());
  announce();
}

/// Null when no more frames will come.
std::shared_ptr<FrameQueue::Frame> FrameQueue::take_turn() {
  for (Lock held(mutex_);;) {
    const auto next = std::ranges::find(frames_, Stage::kWaiting, &Frame::stage);
    if (next == frames_.end() && (is_closed_ || is_cancelled_)) return nullptr;
    if (next == frames_.end() || is_calling_) {
      if (!poll(held, kPollingTime)) changed_.wait(held);
      continue;
    }
    is_calling_ = true;
    (*next)->stage = Stage::kRunning;
    return *next;
  }
}

void FrameQueue::end_turn() {
  const Lock held(mutex_);
  is_calling_ = false;
  announce();
}

void FrameQueue::run(Frame& frame) {
  bool has_turn = true;
  try {
    std::vector<Tensor> results = frame.pipeline(frame.inputs);
    std::deque<runtime::Arrival> arrivals;
    for (const Tensor& result : results) arrivals.emplace_back(storage_of(result));
    has_turn = false;
    end_turn();
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = arrived(results[i], arrivals[i]);
    frame.result.results = std::move(results);
  } catch (...) {
    frame.failure = std::current_exception();
  }
  if (has_turn) end_turn();
}

}  // namespace pixweld::api
