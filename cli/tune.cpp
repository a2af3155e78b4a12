// pixweld tune.
#include <algorithm>
#include <atomic>
#include <csignal>

#include "commands.hpp"
#include "job.hpp"
#include "json.hpp"
#include "pixweld/tuning.hpp"
#include "progress.hpp"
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

std::string progress_text(const TuneProgress& progress, double seconds) {
  const std::string state = progress.default_ms == 0
                                ? "building the untuned kernels"
                                : fmt::format("{} tried, {:.4g} -> {:.4g} ms", progress.candidates,
                                              progress.default_ms, progress.tuned_ms);
  return fmt::format("{:.0f}/{:.0f} s  {}", progress.seconds, seconds, state);
}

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
    const ProgressLine line;
    options.progress = [&](const TuneProgress& progress) {
      line.show(progress.seconds / options.seconds, progress_text(progress, options.seconds));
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
