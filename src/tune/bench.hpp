// Trials: the whole call is run with several problems' candidates in it, in turn with the untuned
// call. So each candidate meets the layouts, fused work and cold caches that it would in use.
#pragma once

#include <map>
#include <set>

#include "tune/builder.hpp"
#include "tune/reference.hpp"

namespace pixweld::tuner {

/// What a trial found out about one of its candidates.
struct Verdict {
  enum class Kind : std::uint8_t {
    kTimed,
    kFailed,
    /// Something went wrong that may not be its fault, so it needs a trial of its own.
    kSuspect,
    /// Another candidate's fault ended the trial.
    kUntested,
  };

  Kind kind = Kind::kUntested;
  std::string error{};
  /// Where the default's is 1.
  double relative_time = 1;
  /// Whether a second series of runs showed it to be faster than the default, beyond doubt.
  bool is_confirmed = false;
};

struct Trial {
  /// Those that are still in it.
  ir::Choices choices;
  std::map<std::string, Verdict> verdicts{};
  Built built{};
  /// Whether each candidate has passed the check before, in a trial without these others.
  bool is_review = false;
  /// Whether the call as a whole was slower than the untuned one, beyond doubt.
  bool is_slower = false;
};

class Bench {
 public:
  /// `untuned` is a survey.
  Bench(const Job& job, Built untuned, Budget& budget);

  /// Runs the untuned call, and keeps its results.
  void run_untuned();
  /// Then times it.
  void time_untuned();
  [[nodiscard]] const runtime::StepTimer& untuned_timer() const { return timer_; }
  /// Of all the parts that solve the problem.
  [[nodiscard]] double untuned_ms(const std::string& problem) const;
  /// About how long judge() takes when it has nothing to compile.
  [[nodiscard]] double trial_seconds() const;

  /// Plans and builds a trial, leaving out the candidates that fail to. Any thread may call it.
  Trial prepare(ir::Choices choices, Builder& builder) const;
  /// Drops the candidates whose programs cannot be launched. The rest then need a new plan.
  void screen(Trial& trial) const;
  /// Checks and times its candidates. If any is below its time in `to_beat`, all are timed again.
  void judge(Trial& trial, const std::map<std::string, double>& to_beat);
  /// Puts those that have run in the disk cache.
  void save_binaries(const runtime::Programs& programs);

 private:
  /// Each run's time for each step.
  using Runs = std::vector<std::vector<runtime::StepTime>>;
  struct Series {
    Runs untuned;
    Runs tuned;
  };

  void launch(runtime::StepTimer& timer, const Built& built, std::size_t step);
  bool check(Trial& trial, runtime::StepTimer& timer);
  [[nodiscard]] std::size_t runs_for(double seconds, std::size_t least) const;
  Series alternate(runtime::StepTimer& timer, std::size_t runs);
  void note_untuned(const Runs& runs);
  [[nodiscard]] std::vector<double> ratios(const Series& series, const Trial& trial,
                                           const std::string& problem) const;

  const Job* job_;
  Budget* budget_;
  Built untuned_;
  runtime::StepTimer timer_;
  Reference reference_;
  /// The programs that have been launched, which some drivers compile only then.
  std::set<std::weak_ptr<runtime::Program>, std::owner_less<>> launched_;
  /// For each untuned step: its median in the quietest series.
  std::vector<double> step_ms_;
  /// What a launch costs beyond its own time.
  double gap_ms_ = 0;
  double run_seconds_ = 0;
  double check_seconds_ = 0;
};

}  // namespace pixweld::tuner
