#pragma once

#include <deque>
#include <optional>

#include "pixweld/tuning.hpp"
#include "tune/bench.hpp"
#include "tune/search.hpp"
#include "tune/table.hpp"

namespace pixweld::tuner {

/// All that is known about one problem's candidates.
class Problem {
 public:
  /// A candidate to try.
  struct Attempt {
    std::size_t option = 0;
    bool needs_own_trial = false;
  };

  /// `part` is the first in the survey `untuned` that solves it, and `stored` is from the table.
  Problem(const Variant& untuned, const Part& part, Entry stored);

  [[nodiscard]] const std::string& key() const { return description_.problem; }
  [[nodiscard]] bool is_kernel() const { return is_kernel_; }
  [[nodiscard]] const ir::Choice& choice(std::size_t option) const {
    return options_[option].choice;
  }
  [[nodiscard]] const std::optional<Winner>& winner() const { return entry_.winner; }
  /// The winner's time, or the default's, which is 1.
  [[nodiscard]] double best_time() const { return winner() ? winner()->relative_time : 1; }
  /// The table's winner, if it is no longer a candidate.
  [[nodiscard]] const std::optional<ir::Choice>& outdated() const { return outdated_; }
  /// How many candidates have been tried or are being tried, the default included.
  [[nodiscard]] std::size_t attempts() const { return search_.count(); }

  /// What to try next, if anything. It stays the next until it is taken.
  const Attempt* next();
  Attempt take();
  void record(const Attempt& attempt, const Verdict& verdict);
  /// The result of trying the winner once more, among the other problems' winners.
  void review(const Verdict& verdict);

  /// Adds what was found since the last time to the table's entry, which others may have changed.
  void merge_into(Entries& entries);
  [[nodiscard]] bool has_news() const { return has_news_; }
  /// `ms` is the default's time for all of the problem's parts.
  [[nodiscard]] TuneKernel report(double ms) const;

 private:
  [[nodiscard]] std::optional<std::size_t> find(const std::string& text) const;

  TuneKernel description_;
  bool is_kernel_;
  std::vector<ir::Option> options_;
  /// Each option as the table names it.
  std::vector<std::string> names_;
  Search search_;
  Entry entry_;
  /// The winner that the table had when it was last read or written.
  std::optional<ir::Choice> stored_;
  std::optional<ir::Choice> outdated_;
  std::map<std::string, std::string> errors_;
  std::deque<Attempt> waiting_;
  bool has_news_ = false;
};

}  // namespace pixweld::tuner
