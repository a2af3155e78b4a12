#include "runtime/dispatcher.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>

namespace pixweld::runtime {
namespace {

/// A caller that keeps `depth` calls in flight, and takes their results in order.
struct Simulation {
  struct Call {
    Dispatcher::Turn turn;
    double started = 0;
  };

  /// The seconds for each call.
  double run(int calls) {
    const double start = now;
    given.assign(seconds.size(), 0);
    timed = 0;
    for (int i = 0; i < calls; ++i) {
      if (in_flight.size() == depth) {
        now = std::max(now, in_flight.front());
        in_flight.pop_front();
      }
      for (; !ends.empty() && ends.begin()->first <= now; ends.erase(ends.begin())) {
        const auto& [end, call] = *ends.begin();
        dispatcher.finished(call.turn.device, call.started, end);
      }
      const Dispatcher::Turn turn = dispatcher.next(now);
      double& end = free_at[turn.device];
      end = std::max(end, now) + seconds[turn.device];
      in_flight.push_back(end);
      if (turn.timed) ends.insert({end, {turn, now}});
      ++given[turn.device];
      timed += turn.timed ? 1 : 0;
    }
    return (now - start) / calls;
  }

  std::vector<double> seconds;
  std::size_t depth = 1;
  Dispatcher dispatcher{seconds.size(), 0};
  std::vector<double> free_at = std::vector<double>(seconds.size());
  std::deque<double> in_flight{};
  std::multimap<double, Call> ends{};
  double now = 0;
  std::vector<int> given{};
  int timed = 0;
};

TEST(Dispatcher, CallsInFlightKeepAllDevicesBusy) {
  Simulation equal{.seconds = {1, 1}, .depth = 2};
  EXPECT_LT(equal.run(1000), 0.52);
  Simulation unequal{.seconds = {1, 3}, .depth = 8};
  EXPECT_LT(unequal.run(1000), 0.8);
  EXPECT_NEAR(unequal.given[1], 250, 25);
}

TEST(Dispatcher, IsNeverMuchSlowerThanTheBetterDevice) {
  for (const double slower : {1.01, 1.5, 2.5, 4.0, 30.0, 500.0}) {
    for (const std::size_t depth : {1U, 2U, 4U}) {
      Simulation two{.seconds = {slower, 1}, .depth = depth};
      two.run(20);
      EXPECT_LT(two.run(20000), 1.02) << slower << " " << depth;
    }
  }
}

TEST(Dispatcher, FollowsFewCallsWhileOneDeviceGetsThemAll) {
  Simulation two{.seconds = {1, 20}, .depth = 2};
  two.run(10000);
  EXPECT_LT(two.timed, 700);
  EXPECT_GT(two.given[1], 2);
}

TEST(Dispatcher, NoticesChangesOfSpeed) {
  Simulation two{.seconds = {1, 4}};
  two.run(100);
  two.seconds[1] = 0.5;
  two.run(700);
  EXPECT_LT(two.run(1000), 0.51);
  two.seconds[1] = 4;
  two.run(300);
  EXPECT_LT(two.run(1000), 1.02);
}

}  // namespace
}  // namespace pixweld::runtime
