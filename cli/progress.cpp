#include "progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>

namespace pixweld::cli {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): there is one terminal.
std::atomic<bool> line_is_shown = false;

void draw_line(std::string_view line) noexcept {
  static_cast<void>(
      std::fprintf(stderr, "\r%.*s\033[K", static_cast<int>(line.size()), line.data()));
}

std::string clock_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void hide_progress() noexcept {
  if (line_is_shown.exchange(false)) draw_line("");
}

void ProgressLine::show(double fraction, std::string_view text) const {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal) return;
  constexpr int kWidth = 20;
  const int filled = static_cast<int>(kWidth * std::clamp(fraction, 0.0, 1.0));
  std::string line =
      fraction < 0 ? std::string(text)
                   : fmt::format("[{:#<{}}{:.<{}}] {}", "", filled, "", kWidth - filled, text);
  winsize size{};  // A line that wraps could not be drawn over.
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    line = line.substr(0, size.ws_col - 1U);
  line_is_shown = true;
  draw_line(line);
}

void Progress::advance() {
  constexpr double kQuietMs = 500;
  constexpr double kIntervalMs = 100;
  const double now = stopwatch_.milliseconds();
  // The first one includes compiling, so it would spoil the rate.
  if (++done_ == 1) first_done_ms_ = now;
  if (done_ == 1 || now < kQuietMs || (line_is_shown && now - shown_ms_ < kIntervalMs)) return;
  shown_ms_ = now;

  const auto done = static_cast<double>(done_);
  const auto total = static_cast<double>(total_);
  const double rate = (done - 1) * 1000 / std::max(now - first_done_ms_, 1e-3);
  if (done_ > total_) {
    line_.show(-1, fmt::format("{} {}s, {:.1f}/s", done_, noun_, rate));
    return;
  }
  line_.show(done / total, fmt::format("{}/{} {}s, {:.1f}/s, {} left", done_, total_, noun_, rate,
                                       clock_text((total - done) / rate)));
}

}  // namespace pixweld::cli
