#include "tune/problem.hpp"

#include <algorithm>
#include <random>

namespace pixweld::tuner {
namespace {

using Kind = Verdict::Kind;

std::vector<ir::Option> options_of(const Variant& variant, const Part& part) {
  const ir::Decision* decision = variant.tuning.decision_for(part.node);
  if (decision != nullptr) return decision->options;
  return {{.choice = {.implementation = variant.plan->steps[part.steps.back()].schedule}}};
}

}  // namespace

Problem::Problem(const Variant& untuned, const Part& part, Entry stored)
    : is_kernel_(part.is_kernel),
      options_(options_of(untuned, part)),
      search_(options_, std::random_device()()),
      entry_(std::move(stored)) {
  const ir::Step& step = untuned.plan->steps[part.steps.back()];
  description_ = {.name = step.name,
                  .ops = step.ops,
                  .problem = part.problem,
                  .count = untuned.count(part.problem)};
  for (const ir::Option& option : options_) names_.push_back(ir::to_string(option.choice));

  if (entry_.winner) {
    stored_ = entry_.winner->choice;
    const std::optional<std::size_t> option = find(ir::to_string(*stored_));
    if (!option) outdated_ = stored_;
    if (option.value_or(0) == 0) {
      entry_.winner.reset();  // It may also have become the default.
      has_news_ = true;
    } else {
      entry_.tried[names_[*option]] = entry_.winner->relative_time;
    }
  }
  // One that seemed faster than the winner, but was not confirmed, gets another chance.
  double fastest = 0.97 * best_time();
  for (const auto& [name, time] : entry_.tried) {
    const std::size_t option = find(name).value_or(0);
    if (option == 0) continue;
    search_.record(option, time);
    if (!time || *time >= fastest) continue;
    fastest = *time;
    waiting_ = {{.option = option}};
  }
}

std::optional<std::size_t> Problem::find(const std::string& text) const {
  const auto found = std::ranges::find(names_, text);
  if (found == names_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names_.begin());
}

const Problem::Attempt* Problem::next() {
  if (waiting_.empty()) {
    if (const auto option = search_.draw()) waiting_.push_back({.option = *option});
  }
  return waiting_.empty() ? nullptr : &waiting_.front();
}

Problem::Attempt Problem::take() {
  const Attempt attempt = waiting_.front();
  waiting_.pop_front();
  return attempt;
}

void Problem::record(const Attempt& attempt, const Verdict& verdict) {
  if (verdict.kind == Kind::kSuspect || verdict.kind == Kind::kUntested) {
    waiting_.push_back(
        {.option = attempt.option, .needs_own_trial = verdict.kind == Kind::kSuspect});
    return;
  }
  const std::string& name = names_[attempt.option];
  std::optional<double> time;
  if (verdict.kind == Kind::kTimed) time = verdict.relative_time;
  if (!time) errors_[name] = verdict.error;
  search_.record(attempt.option, time);
  entry_.tried[name] = time;
  if (verdict.is_confirmed && verdict.relative_time < best_time()) {
    entry_.winner = {.choice = choice(attempt.option), .relative_time = verdict.relative_time};
  }
  has_news_ = true;
}

void Problem::review(const Verdict& verdict) {
  if (!entry_.winner || verdict.kind == Kind::kUntested) return;
  Winner winner = *std::exchange(entry_.winner, std::nullopt);
  Verdict final = verdict;
  if (final.kind == Kind::kSuspect) final.kind = Kind::kFailed;
  final.is_confirmed = final.kind == Kind::kTimed;  // It was before, so it need only be no slower.
  record({.option = find(ir::to_string(winner.choice)).value()}, final);
}

void Problem::merge_into(Entries& entries) {
  if (!std::exchange(has_news_, false)) return;
  Entry& shared = entries[key()];
  for (const auto& [name, time] : entry_.tried) shared.tried[name] = time;
  const bool is_from_elsewhere = shared.winner && shared.winner->choice != stored_ &&
                                 find(ir::to_string(shared.winner->choice)).value_or(0) != 0;
  if (is_from_elsewhere && shared.winner->relative_time < best_time()) {
    entry_.winner = shared.winner;
  }
  shared.winner = entry_.winner;
  stored_ = winner() ? std::optional(winner()->choice) : std::nullopt;
  // What other processes have tried needs no second trial here.
  for (const auto& [name, time] : shared.tried) {
    if (entry_.tried.contains(name)) continue;
    entry_.tried[name] = time;
    if (const std::size_t option = find(name).value_or(0); option != 0)
      search_.record(option, time);
  }
}

TuneKernel Problem::report(double ms) const {
  TuneKernel kernel = description_;
  kernel.default_ms = ms / static_cast<double>(kernel.count);
  kernel.tuned_ms = kernel.default_ms * best_time();
  kernel.tuned = winner().has_value();
  kernel.choice = winner() ? ir::to_string(winner()->choice) : names_[0];
  for (std::size_t option = 0; option < options_.size(); ++option) {
    const auto tried = entry_.tried.find(names_[option]);
    if (option != 0 && tried == entry_.tried.end()) continue;
    const std::optional<double> time = option == 0 ? 1 : tried->second;
    TuneCandidate candidate{.implementation = choice(option).implementation,
                            .parameters = choice(option).parameters,
                            .estimate = options_[option].estimate,
                            .ms = kernel.default_ms * time.value_or(0)};
    if (!time) {
      const auto error = errors_.find(names_[option]);
      candidate.error = error != errors_.end() ? error->second : "it failed in an earlier run";
    }
    kernel.candidates.push_back(std::move(candidate));
  }
  return kernel;
}

}  // namespace pixweld::tuner
