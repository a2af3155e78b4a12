#include "tune/search.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

namespace pixweld::tuner {
namespace {

/// 343 candidates. The cost model favours the first, and is wrong about two of the parameters.
std::vector<ir::Option> grid() {
  std::vector<ir::Option> options;
  for (int index = 0; index < 7 * 7 * 7; ++index) {
    const int a = index % 7;
    const int b = index / 7 % 7;
    const int c = index / 49;
    options.push_back({.choice = {"grid", {{"a", 1 << a}, {"b", 1 << b}, {"c", 1 << c}}},
                       .estimate = 100.0 + 3 * a + 3 * b + 20 * c});
  }
  return options;
}

double true_time(const ir::Option& option) {
  const auto off = [&](const char* name, double best) {
    return std::abs(std::log2(static_cast<double>(option.choice.parameters.at(name))) - best);
  };
  return std::exp(0.15 * (off("a", 4) + off("b", 2) + off("c", 0) - 6));
}

TEST(Search, FindsTheBestInFewTrialsWhereTheModelIsWrong) {
  const std::vector<ir::Option> options = grid();
  Search search(options, 1);
  double best = 1;
  std::set<std::size_t> drawn{0};
  while (const auto next = search.draw()) {
    ASSERT_TRUE(drawn.insert(*next).second);
    search.record(*next, true_time(options[*next]));
    if (drawn.size() <= 30) best = std::min(best, true_time(options[*next]));
  }
  EXPECT_DOUBLE_EQ(best, std::exp(-0.9));
  EXPECT_LT(drawn.size(), options.size() / 3);
}

TEST(Search, CandidatesDrawnTogetherAreNoNearTwins) {
  const std::vector<ir::Option> options = grid();
  Search search(options, 1);
  std::set<std::int64_t> values;
  for (int count = 0; count < 6; ++count) {
    const ir::Attributes& parameters = options[search.draw().value()].choice.parameters;
    values.insert({parameters.at("a"), parameters.at("b")});
  }
  // The six with the lowest estimates have nothing above 4.
  EXPECT_GE(*values.rbegin(), 16);
}

TEST(Search, LeavesOutWhatCouldUseUpTheBudget) {
  Search search({{{"tiled"}, 100}, {{"other"}, 110}, {{"plain"}, 1e6}}, 1);
  EXPECT_EQ(search.draw(), 1U);
  search.record(1, std::nullopt);
  EXPECT_EQ(search.draw(), std::nullopt);
}

}  // namespace
}  // namespace pixweld::tuner
