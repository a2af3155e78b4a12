#include "tune/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace pixweld::tuner {
namespace {

// The standard deviations, in logarithms of time, of what the cost model misses: about one
// template, about one region of its parameters, in proportion to the estimate, and in a timing.
constexpr double kTemplateError = 0.2;
constexpr double kLocalError = 0.25;
constexpr double kSlopeError = 0.25;
constexpr double kNoise = 0.04;
/// The doublings of parameters over which that likeness fades.
constexpr double kReach = 3;
/// The share of an estimated difference that is expected to be real.
constexpr double kTrust = 0.6;
/// A candidate estimated at this many times the default could use up the budget by itself.
constexpr double kHopeless = 8;
/// An outlier this far above its prediction says no more about its neighbours than a smaller one.
constexpr double kLargestSurprise = 0.6;
/// How many standard deviations of luck successive draws count on: bold ones, and one that refines.
constexpr std::array<double, 3> kBoldness{1.5, 1, 0.4};
/// The search ends when even this much luck would beat the best by less than noise.
constexpr double kLastHope = 2;

}  // namespace

Search::Search(const std::vector<ir::Option>& options, std::uint32_t seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> biases(0, kNoise);
  // A template's candidates need not all have the same parameters.
  std::vector<std::string> templates;
  std::map<std::string, std::size_t> axes;
  for (const ir::Option& option : options) {
    for (const auto& parameter : option.choice.parameters)
      axes.emplace(parameter.first, axes.size());
  }
  for (const ir::Option& option : options) {
    const std::string& name = option.choice.implementation;
    if (std::ranges::count(templates, name) == 0) templates.push_back(name);
    Point point{
        .family = static_cast<std::size_t>(std::ranges::find(templates, name) - templates.begin()),
        .place = std::vector<double>(axes.size(), -1)};
    for (const auto& [parameter, value] : option.choice.parameters) {
      point.place[axes.at(parameter)] = std::log2(std::max(static_cast<double>(value), 0.5));
    }
    if (option.estimate > 0 && options[0].estimate > 0) {
      const double ratio = option.estimate / options[0].estimate;
      point.is_taken = !(ratio <= kHopeless);
      point.estimate = point.is_taken ? std::log(kHopeless) : std::log(ratio);
    }
    point.bias = biases(generator);
    point.variance = covariance(point, point);
    points_.push_back(std::move(point));
  }
  if (!points_.empty()) record(0, 1);
}

double Search::covariance(const Point& a, const Point& b) {
  const double slope = kSlopeError * kSlopeError * a.estimate * b.estimate;
  if (a.family != b.family) return slope;
  double distance = 0;
  for (std::size_t axis = 0; axis < a.place.size(); ++axis) {
    distance += std::abs(a.place[axis] - b.place[axis]);
  }
  return slope + kTemplateError * kTemplateError +
         kLocalError * kLocalError * std::exp(-distance / kReach);
}

/// Adds a column to the Cholesky factor, for all points at once.
Search::Sample& Search::take(std::size_t option) {
  const auto known = std::ranges::find(samples_, option, &Sample::option);
  if (known != samples_.end()) return *known;
  Sample sample{.option = option,
                .effect = std::vector<double>(points_.size()),
                .deviation = std::sqrt(points_[option].variance + kNoise * kNoise)};
  for (std::size_t i = 0; i < points_.size(); ++i) {
    double shared = covariance(points_[i], points_[option]);
    for (const Sample& earlier : samples_) shared -= earlier.effect[i] * earlier.effect[option];
    sample.effect[i] = shared / sample.deviation;
    points_[i].variance = std::max(points_[i].variance - sample.effect[i] * sample.effect[i], 0.0);
  }
  points_[option].is_taken = true;
  return samples_.emplace_back(std::move(sample));
}

/// A sample with no result yet is taken to turn out as predicted.
std::vector<double> Search::means() const {
  std::vector<double> means;
  means.reserve(points_.size());
  for (const Point& point : points_) means.push_back(kTrust * point.estimate);
  for (const Sample& sample : samples_) {
    double surprise = sample.failed ? kLargestSurprise / 2 : 0;
    if (sample.value) surprise = std::min(*sample.value - means[sample.option], kLargestSurprise);
    for (std::size_t i = 0; i < means.size(); ++i) {
      means[i] += sample.effect[i] * surprise / sample.deviation;
    }
  }
  return means;
}

std::optional<std::size_t> Search::draw() {
  const std::vector<double> expected = means();
  const auto with_luck = [&](std::size_t i, double luck) {
    return expected[i] - luck * std::sqrt(points_[i].variance);
  };
  double best = 0;
  for (const Sample& sample : samples_) best = std::min(best, sample.value.value_or(0));

  const double boldness = kBoldness.at(samples_.size() % kBoldness.size());
  std::optional<std::size_t> next;
  double best_hope = 0;
  for (std::size_t i = 0; i < points_.size(); ++i) {
    if (points_[i].is_taken || with_luck(i, kLastHope) > best - kNoise / 2) continue;
    const double hope = with_luck(i, boldness) + points_[i].bias;
    if (next && hope >= best_hope) continue;
    next = i;
    best_hope = hope;
  }
  if (next) take(*next);
  return next;
}

void Search::record(std::size_t option, std::optional<double> relative_time) {
  Sample& sample = take(option);
  sample.failed = !relative_time;
  sample.value = relative_time ? std::optional(std::log(*relative_time)) : std::nullopt;
}

}  // namespace pixweld::tuner
