// The tuner's main loop: which problems get candidates in each trial, and when results are saved.
#include "tune/session.hpp"

#include <algorithm>
#include <cmath>

#include "base/check.hpp"
#include "base/types.hpp"
#include "runtime/plan_values.hpp"
#include "tune/problem.hpp"
#include "tune/table_file.hpp"

namespace pixweld::tuner {
namespace {

constexpr std::size_t kBuildsPerThread = 4;

/// A trial that is being prepared, and the attempt in it for each problem.
struct Round {
  std::map<Problem*, Problem::Attempt> attempts;
  std::future<Trial> trial{};
};

/// The most items that a group may have, if a kernel turned out to allow fewer than it needs.
std::optional<int> lower_group_limit(const Built& built) {
  std::optional<int> limit;
  for (const ir::Step& step : built.variant->plan->steps) {
    const auto* launch = std::get_if<ir::Launch>(&step.work);
    if (launch == nullptr) continue;
    const std::size_t index = runtime::at(launch->program);
    if (built.programs[index] == nullptr) throw DeviceError(built.errors[index]);
    const auto allowed = static_cast<int>(built.programs[index]->max_group_size());
    if (element_count(launch->group_size) > allowed)
      limit = std::min(limit.value_or(allowed), allowed);
  }
  return limit;
}

bool has_winner(const Problem& problem) { return problem.winner().has_value(); }

class Session {
 public:
  Session(Job job, const TuneOptions& options, Clock::time_point start)
      : job_(std::move(job)),
        options_(&options),
        file_(TableFile::in_use(job_.options.tuning_table)),
        device_(DeviceKey::of(job_.device->info(), job_.target)),
        budget_(start, options.seconds, [this] { return tell_progress(); }),
        builder_(*job_.device, budget_) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { builder_.set_refusing(true); }

  TuneReport run() {
    survey();
    // A table that cannot be written should not cost the whole budget to find out.
    export_winners();
    if (options_->seconds > 0) {
      save();
      until_stopped([&] {
        start_bench();
        review_winners();
        search();
      });
      abandon_rounds();
      if (has_new_winners_) until_stopped([&] { review_winners(); });
      export_winners();
      if (has_new_winners_ && !budget_.is_cancelled()) {
        notes_.emplace_back(
            "the budget ended before the winners were timed together; the next tuning starts with "
            "that");
      }
      if (!is_timed_ && !budget_.is_cancelled()) {
        notes_.emplace_back(
            "the budget ended before the untuned kernels were built and timed; those that were "
            "built are cached, so tune again, or for longer");
      }
    }
    if (!options_->export_to.empty() && std::ranges::none_of(problems_, has_winner)) {
      notes_.push_back(
          fmt::format("nothing is exported to {}, since {} has no winner for this call",
                      options_->export_to, file_.path()));
    }
    return report();
  }

 private:
  static void until_stopped(const std::function<void()>& work) {
    try {
      work();
    } catch (const Stopped&) {
      return;  // All results are saved as they come.
    }
  }

  /// Waits, with the caller kept informed.
  template <typename Result>
  Result await(std::future<Result>& future) {
    constexpr std::chrono::milliseconds kPeriod{50};
    try {
      while (future.wait_for(kPeriod) != std::future_status::ready) budget_.poll();
    } catch (...) {
      builder_.set_refusing(true);  // Or the future would wait for all of its builds.
      throw;
    }
    return future.get();
  }

  void survey() {
    const Clock::time_point start = Clock::now();
    Entries stored = file_.read_if_present()[device_];
    untuned_ = std::make_shared<const Variant>(job_, ir::Tuning({}, true));
    planning_seconds_ = seconds_since(start);
    for (const std::size_t size : runtime::buffer_sizes(*untuned_->plan, job_.parameters)) {
      if (std::cmp_less_equal(size, job_.target.max_buffer_bytes)) continue;
      refuse(
          "tune: this call needs a buffer of {} bytes, which is more than {} has, and work that "
          "runs in bands cannot be tuned",
          size, device_.name);
    }
    problems_.clear();
    notes_.clear();
    for (const Part& part : untuned_->parts) {
      if (std::ranges::count(problems_, part.problem, &Problem::key) != 0) continue;
      const Problem& problem = problems_.emplace_back(*untuned_, part, stored[part.problem]);
      if (!problem.outdated()) continue;
      notes_.push_back(fmt::format("the table's '{}' is no longer a candidate for {}",
                                   ir::to_string(*problem.outdated()), problem.key()));
    }
  }

  /// Finds the same limit on work-groups as an ordinary call does.
  Built build_untuned() {
    while (true) {
      auto building = std::async(std::launch::async, [this] { return builder_.build(untuned_); });
      Built built = await(building);
      const std::optional<int> limit = lower_group_limit(built);
      if (!limit) return built;
      if (*limit < 1 || *limit >= job_.target.max_group_size) {
        throw DeviceError(
            fmt::format("{} allows a kernel work-groups of only {}", device_.name, *limit));
      }
      job_.target.max_group_size = *limit;
      survey();
    }
  }

  void start_bench() {
    constexpr double kHostShare = 0.1;
    auto on_host =
        std::async(std::launch::async, run_on_host, job_, kHostShare * options_->seconds);
    bench_.emplace(job_, build_untuned(), budget_);
    bench_->run_untuned();
    if (const std::optional<runtime::Storages> expected = await(on_host)) {
      const auto difference = host_difference(job_, *untuned_, bench_->untuned_timer(), *expected);
      if (difference) notes_.push_back(*difference);
    } else {
      notes_.emplace_back(
          "the budget is too short to compare the untuned results with the host executor's");
    }
    bench_->time_untuned();
    is_timed_ = true;
  }

  [[nodiscard]] double untuned_ms(const Problem& problem) const {
    return is_timed_ ? bench_->untuned_ms(problem.key()) : 0;
  }

  [[nodiscard]] std::future<Trial> prepare(ir::Choices choices) {
    return std::async(std::launch::async, [this, choices = std::move(choices)] {
      return bench_->prepare(choices, builder_);
    });
  }

  /// Candidates for the problems that take the most time and have had the fewest. Either all are
  /// Kernels or all are Maps, since a Map's integers are compared exactly.
  Round draw_round(std::size_t most) {
    // Each trial costs a plan, so it takes in problems down to this share of the first's claim.
    constexpr double kLeastShare = 0.25;
    std::multimap<double, Problem*, std::greater<>> claims;
    for (Problem& problem : problems_) {
      const double ms = untuned_ms(problem) * problem.best_time();
      claims.emplace(ms / static_cast<double>(problem.attempts()), &problem);
    }
    Round round;
    std::optional<std::pair<double, bool>> first;
    for (const auto& [claim, problem] : claims) {
      if (first && (round.attempts.size() >= most || claim < kLeastShare * first->first)) break;
      if (first && problem->is_kernel() != first->second) continue;
      const Problem::Attempt* next = problem->next();
      if (next == nullptr || (first && next->needs_own_trial)) continue;
      if (!first) first = {claim, problem->is_kernel()};
      if ((round.attempts[problem] = problem->take()).needs_own_trial) break;
    }
    return round;
  }

  /// Keeps the builder's threads busy. A device that shares the host's cores or memory, or whose
  /// driver does one thing at a time, is timed while nothing else goes on.
  void start_rounds() {
    const std::size_t threads = builder_.thread_count();
    const opencl::Description& device = job_.device->description();
    const bool overlaps = device.builds_in_parallel && !device.shares_host_memory;
    const std::size_t most_rounds = overlaps ? threads + 1 : 1;
    const auto largest = static_cast<double>(kBuildsPerThread * threads);
    // A round that the budget cuts short is wasted, so the last ones are small.
    const double fitting = (budget_.left() - bench_->trial_seconds()) / seconds_per_candidate_;
    double waiting = 0;
    for (const Round& round : rounds_) waiting += static_cast<double>(round.attempts.size());
    while (rounds_.size() < most_rounds && waiting <= largest && waiting < std::max(fitting, 1.0)) {
      Round round =
          draw_round(static_cast<std::size_t>(std::clamp((fitting - waiting) / 2, 1.0, largest)));
      if (round.attempts.empty()) return;
      ir::Choices choices;
      for (const auto& [problem, attempt] : round.attempts) {
        choices[problem->key()] = problem->choice(attempt.option);
      }
      waiting += static_cast<double>(choices.size());
      round.trial = prepare(std::move(choices));
      rounds_.push_back(std::move(round));
    }
  }

  void finish_round() {
    Round& round = rounds_.front();
    Trial trial = await(round.trial);
    std::map<std::string, double> to_beat;
    for (const auto& entry : round.attempts) to_beat[entry.first->key()] = entry.first->best_time();
    bench_->judge(trial, to_beat);
    for (const auto& [problem, attempt] : round.attempts) {
      const Verdict& verdict = trial.verdicts.at(problem->key());
      problem->record(attempt, verdict);
      has_new_winners_ = has_new_winners_ || problem->best_time() < to_beat.at(problem->key());
      if (verdict.kind == Verdict::Kind::kTimed || verdict.kind == Verdict::Kind::kFailed) {
        ++candidates_;
      }
    }
    rounds_.pop_front();
    save();
  }

  void search() {
    const Clock::time_point start = Clock::now();
    seconds_per_candidate_ +=
        budget_.longest_compile() / static_cast<double>(builder_.thread_count());
    while (true) {
      if (has_new_winners_) {
        // For review_winners(). Neighbouring winners may make a program that neither had alone.
        budget_.reserve(1.2 * (planning_seconds_ + bench_->trial_seconds()) +
                        (problems_.size() > 1 ? budget_.longest_compile() : 0));
      }
      budget_.poll(planning_seconds_);
      start_rounds();
      if (rounds_.empty()) break;
      finish_round();
      seconds_per_candidate_ = seconds_since(start) / static_cast<double>(candidates_ + 1);
    }
    is_complete_ = true;
  }

  void abandon_rounds() {
    builder_.set_refusing(true);
    rounds_.clear();
    builder_.set_refusing(false);
    budget_.reserve(0);
  }

  /// Runs all the winners together, as later calls will, and drops those that don't hold up.
  void review_winners() {
    ir::Choices choices;
    std::map<std::string, double> to_beat;
    for (const Problem& problem : problems_) {
      if (!problem.winner()) continue;
      choices[problem.key()] = problem.winner()->choice;
      to_beat[problem.key()] = HUGE_VAL;
    }
    if (choices.empty()) return;
    std::future<Trial> preparing = prepare(std::move(choices));
    Trial trial = await(preparing);
    trial.is_review = true;
    bench_->judge(trial, to_beat);
    if (trial.is_slower) {
      notes_.emplace_back("together the winners were slower than the defaults, which stay");
      for (auto& entry : trial.verdicts) {
        entry.second.relative_time = std::max(entry.second.relative_time, 1.0);
      }
    }
    for (Problem& problem : problems_) {
      if (problem.winner()) problem.review(trial.verdicts.at(problem.key()));
    }
    save();
    // One that failed ended the trial, so the others have not yet run together.
    const auto is_untested = [](const auto& entry) {
      return entry.second.kind == Verdict::Kind::kUntested;
    };
    if (std::ranges::any_of(trial.verdicts, is_untested)) return review_winners();
    has_new_winners_ = false;
    bench_->save_binaries(trial.built.programs);
  }

  void save() {
    file_.change([&](Table& table) {
      for (Problem& problem : problems_) {
        if (problem.has_news()) problem.merge_into(table[device_]);
      }
    });
  }

  void export_winners() const {
    if (options_->export_to.empty()) return;
    TableFile(options_->export_to).change([&](Table& table) {
      for (const Problem& problem : problems_) {
        Entries& entries = table[device_];
        if (problem.winner()) {
          entries[problem.key()].winner = problem.winner();
        } else if (entries.contains(problem.key()) && is_timed_) {
          entries[problem.key()].winner.reset();
        }
      }
    });
  }

  [[nodiscard]] TuneProgress progress() const {
    TuneProgress progress{.seconds = budget_.spent(), .candidates = candidates_};
    for (const Problem& problem : problems_) {
      const double ms = untuned_ms(problem);
      progress.default_ms += ms;
      progress.tuned_ms += ms * problem.best_time();
    }
    return progress;
  }

  /// At most every few hundredths of a second, unless there are new results.
  bool tell_progress() {
    constexpr double kPeriod = 0.04;
    if (!options_->progress) return true;
    if (told_ && told_->candidates == candidates_ && budget_.spent() < told_->seconds + kPeriod) {
      return true;
    }
    return options_->progress(told_.emplace(progress()));
  }

  [[nodiscard]] TuneReport report() const {
    const TuneProgress totals = progress();
    TuneReport report{.device = device_.name,
                      .table = file_.path(),
                      .seconds = totals.seconds,
                      .candidates = totals.candidates,
                      .default_ms = totals.default_ms,
                      .tuned_ms = totals.tuned_ms,
                      .complete = is_complete_,
                      .kernels = {},
                      .notes = notes_};
    for (const Problem& problem : problems_) {
      report.kernels.push_back(problem.report(untuned_ms(problem)));
    }
    return report;
  }

  Job job_;
  const TuneOptions* options_;
  TableFile file_;
  DeviceKey device_;
  Budget budget_;
  Builder builder_;
  std::shared_ptr<const Variant> untuned_;
  std::deque<Problem> problems_;
  std::optional<Bench> bench_;
  /// After all that their threads use, so that they end first.
  std::deque<Round> rounds_;

  double planning_seconds_ = 0;
  double seconds_per_candidate_ = 1e-3;
  std::int64_t candidates_ = 0;
  bool is_timed_ = false;
  bool has_new_winners_ = false;
  bool is_complete_ = false;
  std::optional<TuneProgress> told_;
  std::vector<std::string> notes_;
};

}  // namespace

TuneReport tune(Job job, const TuneOptions& options, Clock::time_point start) {
  return Session(std::move(job), options, start).run();
}

}  // namespace pixweld::tuner
