// Frames in, results out in order, with several on their way at a time.
#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "pixweld/errors.hpp"
#include "pixweld/pipeline.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

/// What a full stream does with a new frame.
enum class Drop : std::uint8_t {
  /// Waits until a result is popped.
  kNone,
  /// Takes it at once, and drops the oldest frames that have not started or results that have a
  /// newer one behind them. For a live source.
  kOldest,
};

struct StreamOptions {
  /// How many frames may be pushed and not yet popped.
  std::int64_t depth = 2;
  Drop drop = Drop::kNone;
  /// Called at least 20 times a second on a thread that waits in push() or pop(). It may throw.
  std::function<void()> while_waiting{};
};

struct StreamResult {
  /// What push() returned for the frame.
  std::int64_t index = 0;
  /// The pipeline's results, in host memory. host_bytes() (pixweld/host_array.hpp) gives their
  /// values with no copy.
  std::vector<Tensor> results{};
  /// What was pushed with the frame, such as its timestamp.
  std::any tag{};
};

/// What push() and pop() throw once their stream is cancelled.
class Cancelled : public Error {
 public:
  using Error::Error;
};

class Stream;

namespace detail {
/// Pushes a frame for another pipeline, whose result takes its turn among the rest.
std::int64_t push_for(Stream& stream, const Pipeline& pipeline, std::vector<Tensor> inputs,
                      std::any tag);
}  // namespace detail

/// Calls a pipeline for each frame on threads of its own, so that the caller's reading and writing,
/// uploads, kernels and downloads overlap. One thread may push and pop in turn:
///
///     for (const Tensor& frame : frames) {
///       if (stream.full()) show(*stream.pop());
///       stream.push(frame);
///     }
///     stream.close();
///     while (const auto result = stream.pop()) show(*result);
///
/// Or some threads push while others pop. A thread that could only be waiting for itself, because
/// it pushes too many or pops too many, gets an InputError after five seconds.
class Stream {
 public:
  explicit Stream(Pipeline pipeline, StreamOptions options = {});
  Stream(Stream&& other) noexcept = default;
  Stream& operator=(Stream&& other) noexcept;
  /// Cancels.
  ~Stream();

  /// Adds a frame: the pipeline's inputs, of any sizes. Gives its index, which counts from 0.
  /// A borrowed array must stay unchanged until this frame's result or a later one is popped.
  std::int64_t push(std::vector<Tensor> inputs, std::any tag = {});
  std::int64_t push(const Tensor& input, std::any tag = {});

  /// Waits for the oldest frame's result. Nothing once the stream is closed and empty. If the frame
  /// failed, this throws its error, and the next call goes on with the next frame.
  std::optional<StreamResult> pop();
  /// Also nothing if no result is ready in that time, which may be 0.
  std::optional<StreamResult> pop(std::chrono::duration<double> timeout);

  /// Says that no more frames will come. The remaining results can still be popped.
  void close();
  /// Discards all frames and results, and returns when the device is done with them.
  void cancel();

  /// The frames that are pushed, and neither popped nor dropped.
  [[nodiscard]] std::int64_t pending() const;
  /// Whether `depth` frames are pending.
  [[nodiscard]] bool full() const;
  [[nodiscard]] std::int64_t dropped() const;

 private:
  friend std::int64_t detail::push_for(Stream& stream, const Pipeline& pipeline,
                                       std::vector<Tensor> inputs, std::any tag);
  class State;
  [[nodiscard]] State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace pixweld
#pragma GCC visibility pop
