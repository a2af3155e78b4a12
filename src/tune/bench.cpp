#include "tune/bench.hpp"

#include <algorithm>
#include <cmath>

#include "base/check.hpp"
#include "base/types.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::tuner {
namespace {

using Kind = Verdict::Kind;
using runtime::at;

// A first series of runs sorts the candidates, and a second confirms those that might win.
constexpr double kFirstSeconds = 0.03;
constexpr std::size_t kFirstRuns = 3;
constexpr double kSecondSeconds = 0.08;
constexpr std::size_t kSecondRuns = 9;
constexpr std::size_t kMostRuns = 41;
/// A winner is at least this much faster than the default.
constexpr double kMargin = 0.98;
/// In a review, a winner's input has the rounding of all the winners before it, which a deep
/// network magnifies. Only a fault in how they fit together is left to find, and that is large.
constexpr double kReviewSlack = 10;

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// Whether more of the ratios lie below 1 than chance gives once in about a hundred times.
bool mostly_below_one(const std::vector<double>& ratios) {
  const auto all = static_cast<double>(ratios.size());
  const auto below =
      static_cast<double>(std::ranges::count_if(ratios, [](double ratio) { return ratio < 1; }));
  return below >= all / 2 + 1.15 * std::sqrt(all);
}

/// Why a step cannot be launched, or nothing.
std::string obstacle(const Built& built, std::size_t step) {
  const auto* launch = std::get_if<ir::Launch>(&built.variant->plan->steps[step].work);
  if (launch == nullptr) return {};
  const std::shared_ptr<runtime::Program>& program = built.programs[at(launch->program)];
  if (program == nullptr) return built.errors[at(launch->program)];
  const auto items = static_cast<std::size_t>(element_count(launch->group_size));
  if (items <= program->max_group_size()) return {};
  return fmt::format("it needs work-groups of {}, but the device allows it only {}", items,
                     program->max_group_size());
}

void drop(Trial& trial, const std::string& problem, Kind kind, const std::string& error) {
  trial.verdicts[problem] = {.kind = kind, .error = error};
  trial.choices.erase(problem);
}

/// Ends a trial in which it is not known whose fault the error is.
void suspect_all(Trial& trial, const std::string& error) {
  const Kind kind = trial.choices.size() == 1 ? Kind::kFailed : Kind::kSuspect;
  for (const auto& entry : std::exchange(trial.choices, {})) drop(trial, entry.first, kind, error);
}

/// The problem whose candidate a step comes from, or null.
const std::string* cause_of(const Trial& trial, std::size_t step) {
  const Variant& variant = *trial.built.variant;
  const Part& part = variant.parts[variant.part_of[step]];
  return trial.choices.contains(part.problem) ? &part.problem : nullptr;
}

/// Whether the step is the last that writes its part's result.
bool ends_part(const Variant& variant, std::size_t step) {
  const Part& part = variant.parts[variant.part_of[step]];
  return step == part.steps.back() && variant.plan->steps[step].node == part.node;
}

double total_ms(const std::vector<runtime::StepTime>& run, double gap_ms) {
  double total = 0;
  for (const runtime::StepTime& step : run) total += step.ms + gap_ms;
  return total;
}

}  // namespace

Bench::Bench(const Job& job, Built untuned, Budget& budget)
    : job_(&job),
      budget_(&budget),
      untuned_(std::move(untuned)),
      timer_(*job.device, untuned_.variant->plan, untuned_.programs, job.inputs, job.parameters),
      reference_(job) {}

void Bench::launch(runtime::StepTimer& timer, const Built& built, std::size_t step) {
  budget_->poll();
  const auto* launch = std::get_if<ir::Launch>(&built.variant->plan->steps[step].work);
  if (launch == nullptr || launched_.contains(built.programs[at(launch->program)])) {
    timer.run(step);
    return;
  }
  const std::shared_ptr<runtime::Program>& program = built.programs[at(launch->program)];
  budget_->spend(Work::kFirstLaunch, [&] { timer.run(step); });
  launched_.insert(program);
  // One by one, so that a budget too short for all of them still brings the next call further.
  if (&built == &untuned_) save_binaries({program});
}

void Bench::save_binaries(const runtime::Programs& programs) {
  for (const std::shared_ptr<runtime::Program>& program : programs) {
    if (!launched_.contains(program) || !program->is_unsaved()) continue;
    budget_->poll();
    budget_->spend(Work::kSaveBinary, [&] { runtime::save_binaries({program}); });
  }
}

void Bench::run_untuned() {
  const Variant& variant = *untuned_.variant;
  // Parts with the same problem and program would get the same program from a candidate too.
  std::set<std::pair<std::string, int>> kept;
  for (std::size_t step = 0; step < variant.plan->steps.size(); ++step) {
    launch(timer_, untuned_, step);
    const Part& part = variant.parts[variant.part_of[step]];
    const ir::Decision* decision = variant.tuning.decision_for(part.node);
    const auto* work = std::get_if<ir::Launch>(&variant.plan->steps[step].work);
    if (work == nullptr || decision == nullptr || decision->options.size() < 2) continue;
    if (!ends_part(variant, step) || !kept.emplace(part.problem, work->program).second) continue;
    const Clock::time_point start = Clock::now();
    reference_.keep(variant, step, timer_);
    check_seconds_ += seconds_since(start);
  }
}

void Bench::time_untuned() {
  // The first runs raise the device's clocks.
  constexpr double kSeconds = 0.15;
  Runs runs;
  const Clock::time_point start = Clock::now();
  while (runs.size() < kFirstRuns || seconds_since(start) < kSeconds) {
    budget_->poll(run_seconds_);
    runs.push_back(timer_.time());
    run_seconds_ = seconds_since(start) / static_cast<double>(runs.size());
  }
  note_untuned(runs);
  std::vector<double> gaps;
  for (const auto& run : runs) {
    for (const runtime::StepTime& step : run) {
      if (step.gap_ms) gaps.push_back(*step.gap_ms);
    }
  }
  gap_ms_ = quantile(gaps, 0.25);  // The longer ones are waits for the host.
}

void Bench::note_untuned(const Runs& runs) {
  step_ms_.resize(untuned_.variant->plan->steps.size(), HUGE_VAL);
  for (std::size_t step = 0; step < step_ms_.size(); ++step) {
    std::vector<double> times;
    for (const auto& run : runs) times.push_back(run[step].ms);
    step_ms_[step] = std::min(step_ms_[step], quantile(times, 0.5));
  }
}

double Bench::untuned_ms(const std::string& problem) const {
  double total = 0;
  for (std::size_t step = 0; step < step_ms_.size(); ++step) {
    const Variant& variant = *untuned_.variant;
    if (variant.parts[variant.part_of[step]].problem == problem) total += step_ms_[step];
  }
  return total;
}

std::size_t Bench::runs_for(double seconds, std::size_t least) const {
  const double runs = seconds / std::max(2 * run_seconds_, 1e-6);
  return std::clamp(static_cast<std::size_t>(runs), least, kMostRuns);
}

double Bench::trial_seconds() const {
  const std::size_t runs =
      1 + runs_for(kFirstSeconds, kFirstRuns) + runs_for(kSecondSeconds, kSecondRuns);
  return check_seconds_ + 2 * static_cast<double>(runs) * run_seconds_;
}

Trial Bench::prepare(ir::Choices choices, Builder& builder) const {
  Trial trial{.choices = std::move(choices)};
  for (const auto& entry : trial.choices) trial.verdicts[entry.first] = {};
  for (std::size_t before = 0; !trial.choices.empty() && trial.choices.size() != before;) {
    before = trial.choices.size();
    budget_->require(0);
    try {
      trial.built =
          builder.build(std::make_shared<Variant>(*job_, ir::Tuning(trial.choices, false)));
    } catch (const Error& error) {
      suspect_all(trial, error.what());
      break;
    }
    screen(trial);
  }
  return trial;
}

void Bench::screen(Trial& trial) const {
  const Variant& variant = *trial.built.variant;
  const ir::Choices entered = trial.choices;
  std::string stray_error;
  for (std::size_t step = 0; step < variant.plan->steps.size(); ++step) {
    const std::string error = obstacle(trial.built, step);
    const std::string& problem = variant.parts[variant.part_of[step]].problem;
    if (error.empty()) continue;
    if (entered.contains(problem)) {
      drop(trial, problem, Kind::kFailed, error);
    } else {
      stray_error = error;
    }
  }
  if (trial.choices.size() != entered.size()) return;
  if (!stray_error.empty()) return suspect_all(trial, stray_error);
  for (const auto& entry : entered) {
    if (variant.count(entry.first) == untuned_.variant->count(entry.first)) continue;
    drop(trial, entry.first, entered.size() == 1 ? Kind::kFailed : Kind::kSuspect,
         "it has no steps of its own to check and time");
  }
}

/// Whether all the candidates ran and gave the untuned results.
bool Bench::check(Trial& trial, runtime::StepTimer& timer) {
  const Variant& variant = *trial.built.variant;
  // Kernels' candidates change the nodes' numbers and the inputs' last bits, so only they are
  // compared. The Maps' winners beside them were, in trials of their own.
  const bool has_kernels = std::ranges::any_of(variant.parts, [&](const Part& part) {
    return part.is_kernel && trial.choices.contains(part.problem);
  });
  std::set<std::string> earlier;
  for (std::size_t step = 0; step < variant.plan->steps.size(); ++step) {
    const std::string* cause = cause_of(trial, step);
    try {
      launch(timer, trial.built, step);
    } catch (const DeviceError& error) {
      if (cause == nullptr) {
        suspect_all(trial, error.what());
      } else {
        drop(trial, *cause, Kind::kFailed, error.what());
      }
      return false;
    }
    if (cause == nullptr) continue;
    earlier.insert(*cause);
    const Part& part = variant.parts[variant.part_of[step]];
    if (step != part.steps.back() || part.is_kernel != has_kernels) continue;
    const double slack = trial.is_review && earlier.size() > 1 ? kReviewSlack : 1;
    const auto error = ends_part(variant, step) ? reference_.difference(variant, step, timer, slack)
                                                : "its output cannot be checked";
    if (!error) continue;
    // Other candidates' rounding may have added up in its input.
    drop(trial, *cause, earlier.size() == 1 ? Kind::kFailed : Kind::kSuspect, *error);
    return false;
  }
  return true;
}

/// Runs that are neighbours in time meet the same clocks and the same competition.
Bench::Series Bench::alternate(runtime::StepTimer& timer, std::size_t runs) {
  Series series;
  for (std::size_t run = 0; run < runs; ++run) {
    budget_->poll(2 * run_seconds_);
    series.untuned.push_back(timer_.time());
    series.tuned.push_back(timer.time());
  }
  note_untuned(series.untuned);
  return series;
}

/// For each pair of runs, the candidate's time over the default's. Either is charged for the steps
/// before it that the other does without, such as a copy of its input.
std::vector<double> Bench::ratios(const Series& series, const Trial& trial,
                                  const std::string& problem) const {
  const auto steps_in = [&](const Variant& variant, const Variant& other) {
    std::vector<std::size_t> steps;
    for (const Part& part : variant.parts) {
      const bool is_extra =
          part.reader == problem && variant.count(part.problem) != other.count(part.problem);
      if (part.problem == problem || is_extra) {
        steps.insert(steps.end(), part.steps.begin(), part.steps.end());
      }
    }
    return steps;
  };
  const auto cost = [&](const std::vector<runtime::StepTime>& run,
                        const std::vector<std::size_t>& steps) {
    constexpr double kShortest = 1e-6;  // Some drivers' clocks are coarse.
    double total = kShortest;
    for (const std::size_t step : steps) total += run[step].ms + gap_ms_;
    return total;
  };
  const std::vector<std::size_t> before = steps_in(*untuned_.variant, *trial.built.variant);
  const std::vector<std::size_t> after = steps_in(*trial.built.variant, *untuned_.variant);
  std::vector<double> all;
  for (std::size_t run = 0; run < series.tuned.size(); ++run) {
    all.push_back(cost(series.tuned[run], after) / cost(series.untuned[run], before));
  }
  return all;
}

void Bench::judge(Trial& trial, const std::map<std::string, double>& to_beat) {
  if (trial.choices.empty()) return;
  budget_->poll();
  std::optional<runtime::StepTimer> timer;
  try {
    timer.emplace(*job_->device, trial.built.variant->plan, trial.built.programs, job_->inputs,
                  job_->parameters);
  } catch (const DeviceError& error) {
    timer_.time();  // If this fails too, it is the device's fault.
    suspect_all(trial, error.what());
    return;
  }
  if (!check(trial, *timer)) return;

  const auto note = [&](const Series& series, bool confirms) {
    bool might_win = false;
    for (const auto& entry : trial.choices) {
      const std::vector<double> all = ratios(series, trial, entry.first);
      const double median = quantile(all, 0.5);
      trial.verdicts[entry.first] = {
          .kind = Kind::kTimed,
          .relative_time = median,
          .is_confirmed = confirms && median < kMargin && mostly_below_one(all)};
      might_win = might_win || median < to_beat.at(entry.first);
    }
    return might_win;
  };
  if (!note(alternate(*timer, runs_for(kFirstSeconds, kFirstRuns)), false)) return;
  // Afresh, since the runs that picked a candidate out flatter it.
  const Series series = alternate(*timer, runs_for(kSecondSeconds, kSecondRuns));
  note(series, true);
  std::vector<double> gains;
  for (std::size_t run = 0; run < series.tuned.size(); ++run) {
    gains.push_back(total_ms(series.untuned[run], gap_ms_) / total_ms(series.tuned[run], gap_ms_));
  }
  trial.is_slower = mostly_below_one(gains);
}

}  // namespace pixweld::tuner
