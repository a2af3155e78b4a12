// Which of one problem's candidates to try next.
#pragma once

#include <optional>
#include <vector>

#include "ir/tuning.hpp"

namespace pixweld::tuner {

/// A Gaussian process over the logarithm of a candidate's time. It starts from the cost model, and
/// takes candidates with similar parameters to be similarly far from it. The next to try is the
/// one that could plausibly be fastest: at first those unlike any tried so far, since least is
/// known of them, and later the neighbours of the best.
class Search {
 public:
  /// The first option is the default, whose time is 1. The seed decides between near equals, so
  /// that processes that tune at the same time try different ones.
  Search(const std::vector<ir::Option>& options, std::uint32_t seed);

  /// Nothing once no candidate is likely to beat the best. One that is drawn makes its like less
  /// attractive at once, so that several drawn before any result differ.
  std::optional<std::size_t> draw();
  /// No time means that it failed.
  void record(std::size_t option, std::optional<double> relative_time);
  /// How many were drawn or recorded, the default included.
  [[nodiscard]] std::size_t count() const { return samples_.size(); }

 private:
  struct Point {
    /// Its template's number, and the logarithms of its parameters.
    std::size_t family = 0;
    std::vector<double> place;
    /// The logarithm of its estimate over the default's.
    double estimate = 0;
    double bias = 0;
    bool is_taken = false;
    /// The prior, corrected by the samples.
    double variance = 0;
  };
  struct Sample {
    std::size_t option = 0;
    /// How much each point moves with this sample's surprise, and the size of a usual surprise.
    std::vector<double> effect;
    double deviation = 0;
    /// The logarithm of its time, once that is known.
    std::optional<double> value{};
    bool failed = false;
  };

  static double covariance(const Point& a, const Point& b);
  Sample& take(std::size_t option);
  [[nodiscard]] std::vector<double> means() const;

  std::vector<Point> points_;
  std::vector<Sample> samples_;
};

}  // namespace pixweld::tuner
