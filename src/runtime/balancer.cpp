#include "runtime/balancer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pixweld::runtime {
namespace {

/// A device's part is no smaller, so that its time still says something about its speed.
constexpr double kLeastShare = 1.0 / 64;
/// A device has changed its speed when it is off by more than this, the same way twice running.
/// Anything else may be noise, which moves its estimate by this part of the difference.
constexpr double kNoise = 0.06;
constexpr double kGain = 0.3;
/// What dividing a call must gain. It makes the caller wait, which one device alone doesn't.
constexpr double kTogetherHandicap = 1.06;
/// What any other way must gain over the current one.
constexpr double kMargin = 1.02;
/// A trial ends after two calls that are this much slower than the current way.
constexpr double kHopeless = 1.5;
constexpr double kClearGain = 1.3;

constexpr std::size_t kCallsAlone = 3;
constexpr std::size_t kCallsTogether = 5;
/// Enough that the calls which it takes to balance again don't move the median.
constexpr std::size_t kMostSamples = 9;
constexpr std::int64_t kSlowSpell = 6;
constexpr std::int64_t kShortestPause = 64;
constexpr std::int64_t kLongestPause = 512;

double median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void normalize(std::vector<double>& values) {
  const double total = sum(values);
  for (double& value : values) value /= total;
}

/// A clock may not tick during a call.
double positive(double seconds) { return std::max(seconds, 1e-9); }

}  // namespace

std::int64_t calls_between_trials(double wasted_calls) {
  constexpr double kCallsForEachWasted = 150;
  constexpr double kMostCalls = 1e9;
  return static_cast<std::int64_t>(std::clamp(kCallsForEachWasted * wasted_calls,
                                              static_cast<double>(kShortestPause), kMostCalls));
}

Balancer::Balancer(std::size_t devices)
    : shares_(devices, 1 / static_cast<double>(devices)),
      costs_(devices),
      trends_(devices),
      resting_until_(devices),
      ways_(devices + 1, {.pause = kShortestPause}),
      current_(devices) {}

void Balancer::expect_alone(std::size_t device, double seconds) {
  ways_[device].samples = {positive(seconds)};
  ways_[device].due = -1;
}

double Balancer::score(std::size_t way) const {
  return median(ways_[way].samples) * (way == together() ? kTogetherHandicap : 1);
}

bool Balancer::beats_current(std::size_t way) const {
  return !ways_[way].samples.empty() && score(way) * kMargin < score(current_);
}

Balancer::Turn Balancer::next() {
  ++calls_;
  if (!challenger_) start_trial();
  const bool has_baseline = ways_[current_].samples.size() >= kCallsAlone;
  const std::size_t way = challenger_ && has_baseline ? *challenger_ : current_;
  if (way == together()) return {};
  return {.alone = way, .timed = challenger_.has_value()};
}

void Balancer::start_trial() {
  const bool is_together = current_ == together();
  if (is_together && ways_[current_].samples.size() < kCallsTogether) return;
  for (std::size_t way = 0; way < ways_.size(); ++way) {
    if (way == current_) continue;
    Way& other = ways_[way];
    // Only now can an expected time be compared.
    if (other.due < 0) postpone(way, 2 * (other.samples[0] - score(current_)));
    // Only while the devices work together is the current way's time followed.
    if (calls_ < other.due && !(is_together && beats_current(way))) continue;
    if (!challenger_ || (way != together() && shares_[way] > shares_[*challenger_]))
      challenger_ = way;
  }
  if (!challenger_) return;
  ways_[*challenger_].samples.clear();
  if (!is_together) ways_[current_].samples.clear();
}

void Balancer::report(const Turn& turn, const CallTimes& times) {
  const std::size_t way = turn.alone.value_or(together());
  std::vector<double>& samples = ways_[way].samples;
  if (samples.size() == kMostSamples) samples.erase(samples.begin());
  samples.push_back(positive(times.total));
  if (!turn.alone) {
    learn_costs(times);
    balance(samples.back());
    if (samples.size() >= kCallsTogether)
      best_together_ = std::max(best_together_, 1 / median(samples));
  }
  if (challenger_ == way && !ways_[current_].samples.empty()) judge_trial(way);
}

void Balancer::judge_trial(std::size_t challenger) {
  const std::vector<double>& samples = ways_[challenger].samples;
  const double usual = median(ways_[current_].samples);
  const bool is_hopeless = samples.size() >= 2 && std::ranges::min(samples) > kHopeless * usual;
  if (!is_hopeless && samples.size() < (challenger == together() ? kCallsTogether : kCallsAlone))
    return;
  challenger_.reset();
  if (!beats_current(challenger)) {
    postpone(challenger, sum(samples) - static_cast<double>(samples.size()) * usual);
    return;
  }
  const std::size_t loser = std::exchange(current_, challenger);
  ways_[loser].pause = kShortestPause;
  postpone(loser, 2 * (usual - median(samples)));
  // Devices that did far better together before have probably hit a passing slow spell.
  if (loser == together() && std::exchange(best_together_, 0) * median(samples) > kClearGain)
    ways_[loser].due = calls_ + kSlowSpell;
  // The others were weighed against the loser. Beside the winner, a trial may waste far more.
  for (std::size_t way = 0; way < ways_.size(); ++way) {
    if (way == current_ || way == loser || ways_[way].samples.empty()) continue;
    const double wasted = 2 * (median(ways_[way].samples) / median(samples) - 1);
    ways_[way].due = beats_current(way)
                         ? calls_
                         : std::max(ways_[way].due, calls_ + calls_between_trials(wasted));
  }
}

void Balancer::postpone(std::size_t way, double wasted_seconds) {
  Way& later = ways_[way];
  const double usual = median(ways_[current_].samples);
  later.due = calls_ + std::max(later.pause, calls_between_trials(wasted_seconds / usual));
  later.pause = std::min(2 * later.pause, kLongestPause);
}

void Balancer::learn_costs(const CallTimes& times) {
  for (std::size_t device = 0; device < costs_.size(); ++device) {
    if (times.shares[device] == 0) continue;
    const double seen = positive(times.seconds[device]) / times.shares[device];
    double& cost = costs_[device];
    int& trend = trends_[device];
    const int side = std::abs(seen - cost) <= kNoise * cost ? 0 : (seen > cost ? 1 : -1);
    const bool has_changed = cost == 0 || (side != 0 && side == trend);
    trend = side;
    cost = has_changed ? seen : cost + (seen - cost) * kGain;
  }
}

void Balancer::balance(double total) {
  if (std::ranges::count(costs_, 0.0) != 0) return;
  for (std::size_t device = 0; device < shares_.size(); ++device)
    shares_[device] = calls_ < resting_until_[device] ? 0 : 1 / costs_[device];
  const double balanced = std::min(total, 1 / sum(shares_));
  normalize(shares_);
  auto working = std::ranges::count_if(shares_, [](double share) { return share > 0; });
  for (std::size_t device = 0; device < shares_.size(); ++device) {
    if (shares_[device] == 0 || shares_[device] >= kLeastShare) continue;
    // The last two stay, since one of them alone is another way. One that has rested gets a call.
    const bool rests = working > 2 && resting_until_[device] == 0;
    shares_[device] = rests ? 0 : kLeastShare;
    resting_until_[device] = 0;
    if (!rests) continue;
    resting_until_[device] = calls_ + calls_between_trials(kLeastShare * costs_[device] / balanced);
    --working;
  }
  normalize(shares_);
}

}  // namespace pixweld::runtime
