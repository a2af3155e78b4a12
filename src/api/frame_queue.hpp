// A stream's frames, from push to pop, and the threads that run them.
#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "pixweld/stream.hpp"

namespace pixweld::api {

/// Workers take turns to call the pipeline, in the frames' order, and then each waits for its own
/// frame's results. So each has a queue of its own on the device, while work on the host, which
/// takes all cores, is done for one frame at a time.
///
/// A frame never dies under the lock: its arrays' owners may need locks of their own.
class FrameQueue : public std::enable_shared_from_this<FrameQueue> {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit FrameQueue(StreamOptions options);

  std::int64_t push(const Pipeline& pipeline, std::vector<Tensor> inputs, std::any tag);
  std::optional<StreamResult> pop(std::optional<Seconds> timeout);
  void close();
  /// Also ends the workers, which keep this alive until then.
  void cancel();

  [[nodiscard]] std::int64_t depth() const { return options_.depth; }
  [[nodiscard]] std::int64_t pending() const;
  [[nodiscard]] std::int64_t dropped() const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  enum class Stage : std::uint8_t { kWaiting, kRunning, kFinished };

  struct Frame {
    Pipeline pipeline;
    std::vector<Tensor> inputs;
    Stage stage = Stage::kWaiting;
    StreamResult result{};
    std::exception_ptr failure{};
  };
  using Frames = std::deque<std::shared_ptr<Frame>>;

  [[nodiscard]] Lock lock() const;
  void announce();
  bool poll(Lock& lock, Seconds longest);
  void pause(Lock& lock, Seconds longest);
  void wait_for_room(Lock& lock);
  bool wait_for_result(Lock& lock, std::optional<Seconds> timeout);
  [[nodiscard]] bool has_result() const;
  [[nodiscard]] bool has_other_popper() const;
  Frames drop_surplus();

  void add_worker();
  void work();
  std::shared_ptr<Frame> take_turn();
  void end_turn();
  void run(Frame& frame);

  StreamOptions options_;
  pid_t process_ = getpid();
  std::thread::id maker_ = std::this_thread::get_id();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> changes_ = 0;
  Frames frames_;
  std::int64_t pushed_ = 0;
  std::int64_t dropped_ = 0;
  bool is_closed_ = false;
  bool is_cancelled_ = false;
  /// Whether it is some worker's turn.
  bool is_calling_ = false;
  std::vector<std::thread> workers_;
  /// The workers that have not returned.
  std::vector<std::thread::id> working_;
  /// The thread that has pushed all frames so far, if there is such a one.
  std::thread::id sole_pusher_;
  /// For each thread that has popped, something that expires with it.
  std::vector<std::weak_ptr<const void>> poppers_;
};

}  // namespace pixweld::api
