// pixweld tune.
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "commands.hpp"
#include "job.hpp"
#include "json.hpp"
#include "pixweld/tuning.hpp"
#include "stopwatch.hpp"

namespace pixweld::cli {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler has no other way.
std::atomic<int> stop_signal = 0;

/// The first Ctrl-C or SIGTERM ends the tuning with a report, and a second ends the program.
void stop_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = [](int received) { stop_signal = received; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(number, &action, nullptr);
  }
}

/// One line on standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(double seconds) : seconds_(seconds) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(""); }

  void show(const TuneProgress& progress) const {
    constexpr int kWidth = 20;
    const int filled = static_cast<int>(kWidth * std::min(progress.seconds / seconds_, 1.0));
    const std::string state =
        progress.default_ms == 0 ? "building the untuned kernels"
                                 : fmt::format("{} tried, {:.4g} -> {:.4g} ms", progress.candidates,
                                               progress.default_ms, progress.tuned_ms);
    draw(fmt::format("[{:#<{}}{:.<{}}] {:.0f}/{:.0f} s  {}", "", filled, "", kWidth - filled,
                     progress.seconds, seconds_, state));
  }

 private:
  void draw(std::string_view line) const noexcept {
    if (!is_terminal_) return;
    winsize size{};  // A line that wraps could not be drawn over.
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      line = line.substr(0, size.ws_col - 1U);
    }
    static_cast<void>(
        std::fprintf(stderr, "\r%.*s\033[K", static_cast<int>(line.size()), line.data()));
  }

  double seconds_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

Json kernel_json(const TuneKernel& kernel) {
  Json candidates = Json::array();
  for (const TuneCandidate& candidate : kernel.candidates) {
    candidates.push_back({{"implementation", candidate.implementation},
                          {"parameters", candidate.parameters},
                          {"estimate", candidate.estimate},
                          {"ms", candidate.ms},
                          {"error", candidate.error}});
  }
  return {{"name", kernel.name},
          {"ops", kernel.ops},
          {"problem", kernel.problem},
          {"count", kernel.count},
          {"default_ms", kernel.default_ms},
          {"tuned_ms", kernel.tuned_ms},
          {"choice", kernel.choice},
          {"tuned", kernel.tuned},
          {"candidates", candidates}};
}

Json report_json(const TuneReport& report) {
  Json kernels = Json::array();
  for (const TuneKernel& kernel : report.kernels) kernels.push_back(kernel_json(kernel));
  return {{"device", report.device},
          {"table", report.table},
          {"seconds", report.seconds},
          {"candidates", report.candidates},
          {"default_ms", report.default_ms},
          {"tuned_ms", report.tuned_ms},
          {"complete", report.complete},
          {"kernels", kernels},
          {"notes", report.notes}};
}

}  // namespace

int tune(const Request& request) {
  const Stopwatch loading;
  const Job job = requested_job(request);
  TuneOptions options{.seconds = request.seconds,
                      .any_size = request.any_size,
                      .export_to = request.output.value_or("")};
  // Reading the model counts too.
  if (options.seconds > 0) {
    options.seconds = std::max(options.seconds - loading.milliseconds() / 1000, 1e-3);
  }
  stop_on_signals();
  TuneReport report;
  {
    const ProgressBar bar(options.seconds);
    options.progress = [&](const TuneProgress& progress) {
      bar.show(progress);
      return stop_signal == 0;
    };
    report = pixweld::tune(job.pipeline, job.inputs, options);
  }
  if (request.json) {
    print_json(report_json(report));
  } else {
    fmt::print("{}", to_string(report));
  }
  constexpr int kBySignal = 128;  // As a shell reports it.
  return stop_signal == 0 ? kSuccess : kBySignal + stop_signal;
}

}  // namespace pixweld::cli
