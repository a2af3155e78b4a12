// The line on standard error that shows how a long job is doing, if that is a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stopwatch.hpp"

namespace pixweld::cli {

/// Removes the line, so that other text can be printed. It comes back at the next update.
void hide_progress() noexcept;

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { hide_progress(); }

  /// A bar that is `fraction` full, or none if that is negative, and then the text.
  void show(double fraction, std::string_view text) const;
};

/// Progress through files or frames, with their rate and the time left.
class Progress {
 public:
  /// `total` may be a guess, or 0 where there is none.
  Progress(std::string noun, std::int64_t total) : noun_(std::move(noun)), total_(total) {}

  void advance();

 private:
  ProgressLine line_;
  std::string noun_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  Stopwatch stopwatch_;
  double first_done_ms_ = 0;
  double shown_ms_ = 0;
};

}  // namespace pixweld::cli
