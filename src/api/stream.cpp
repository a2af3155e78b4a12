#include "pixweld/stream.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "api/compilation.hpp"
#include "api/evaluate.hpp"
#include "api/frame_queue.hpp"
#include "base/check.hpp"

namespace pixweld {
namespace {

/// The streams that exit() cancels, since it destroys the drivers' objects under their workers.
class OpenQueues {
 public:
  static void add(const std::shared_ptr<api::FrameQueue>& queue) {
    OpenQueues& open = all();
    const std::lock_guard lock(open.mutex_);
    std::erase_if(open.queues_, [](const auto& known) { return known.expired(); });
    open.queues_.push_back(queue);
    // The main thread's own objects die before any static one, even one that a driver's compiler
    // makes later. A handler is the next best for an exit that they don't see.
    if (gettid() == getpid()) {
      thread_local const CancelAll at_thread_exit;
    }
    static const CancelAll at_exit;
  }

 private:
  struct CancelAll {
    CancelAll() = default;
    CancelAll(const CancelAll&) = delete;
    CancelAll& operator=(const CancelAll&) = delete;
    ~CancelAll() {
      if (process != getpid()) return;  // A thread of the parent may have held the lock.
      std::unique_lock lock(all().mutex_);
      const auto queues = std::exchange(all().queues_, {});
      lock.unlock();
      for (const auto& known : queues) {
        if (const auto queue = known.lock()) queue->cancel();
      }
    }

    pid_t process = getpid();
  };

  static OpenQueues& all() {
    static auto* const open = new OpenQueues;
    return *open;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<api::FrameQueue>> queues_;
};

}  // namespace

class Stream::State {
 public:
  State(Pipeline called, StreamOptions options)
      : pipeline(std::move(called)), queue(std::make_shared<api::FrameQueue>(std::move(options))) {
    OpenQueues::add(queue);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { queue->cancel(); }

  Pipeline pipeline;
  std::shared_ptr<api::FrameQueue> queue;
};

Stream::Stream(Pipeline pipeline, StreamOptions options)
    : state_(std::make_shared<State>(std::move(pipeline), std::move(options))) {}

Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

Stream::State& Stream::state() const {
  if (state_ == nullptr) refuse("the stream was moved from");
  return *state_;
}

std::int64_t Stream::push(std::vector<Tensor> inputs, std::any tag) {
  return detail::push_for(*this, state().pipeline, std::move(inputs), std::move(tag));
}

std::int64_t Stream::push(const Tensor& input, std::any tag) {
  return push(std::vector<Tensor>(1, input), std::move(tag));
}

std::int64_t detail::push_for(Stream& stream, const Pipeline& pipeline, std::vector<Tensor> inputs,
                              std::any tag) {
  if (api::TraceScope::active()) refuse("push: a compiled function cannot use a stream");
  if (!std::ranges::all_of(inputs, &Tensor::has_value)) refuse("push: an input has no value");
  return stream.state().queue->push(pipeline, std::move(inputs), std::move(tag));
}

std::optional<StreamResult> Stream::pop() { return state().queue->pop(std::nullopt); }

std::optional<StreamResult> Stream::pop(std::chrono::duration<double> timeout) {
  const bool is_valid = timeout.count() >= 0;
  if (!is_valid) refuse("pop: timeout must be at least 0 seconds, got {}", timeout.count());
  return state().queue->pop(timeout);
}

void Stream::close() { state().queue->close(); }
void Stream::cancel() { state().queue->cancel(); }

std::int64_t Stream::pending() const { return state().queue->pending(); }
bool Stream::full() const { return pending() >= state().queue->depth(); }
std::int64_t Stream::dropped() const { return state().queue->dropped(); }

}  // namespace pixweld
