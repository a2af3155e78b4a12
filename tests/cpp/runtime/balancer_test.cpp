#include "runtime/balancer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace pixweld::runtime {
namespace {

/// A device takes `fixed` seconds for any part of a call, and `whole` more for all of it.
struct Simulated {
  double whole = 1;
  double fixed = 0;
};

struct Simulation {
  explicit Simulation(std::vector<Simulated> all) : devices(std::move(all)) {}

  /// One call, and its times whether or not the balancer wants them.
  CallTimes call() {
    const Balancer::Turn turn = balancer.next();
    CallTimes times{.shares = balancer.shares(), .seconds = {}};
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (turn.alone) times.shares[i] = turn.alone == i ? 1 : 0;
      const double seconds = devices[i].fixed + devices[i].whole * times.shares[i];
      const double disturbed = std::uniform_real_distribution(1 - noise, 1 + noise)(random);
      times.seconds.push_back(
          times.shares[i] == 0 ? 0 : seconds * disturbed * (turn.alone ? 1 : contention));
    }
    times.total = std::ranges::max(times.seconds) + (turn.alone ? 0 : handing_out);
    if (turn.timed) balancer.report(turn, times);
    timed_calls += turn.timed ? 1 : 0;
    divided_calls += turn.alone ? 0 : 1;
    return times;
  }

  CallTimes after(int calls) {
    while (--calls > 0) call();
    return call();
  }

  double mean_seconds(int calls) {
    double total = 0;
    for (int i = 0; i < calls; ++i) total += call().total;
    return total / calls;
  }

  std::vector<Simulated> devices;
  Balancer balancer{devices.size()};
  /// What working together costs: in seconds, and as a factor on each device's time.
  double handing_out = 0;
  double contention = 1;
  double noise = 0;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int timed_calls = 0;
  int divided_calls = 0;
};

double imbalance(const CallTimes& times) {
  return std::ranges::max(times.seconds) / std::ranges::min(times.seconds);
}

TEST(Balancer, StartsEven) {
  EXPECT_EQ(Simulation({{1}, {9}}).call().shares, (std::vector{0.5, 0.5}));
  EXPECT_EQ(Simulation({{1}, {2}, {3}, {4}}).call().shares, std::vector(4, 0.25));
}

TEST(Balancer, TimesAreWithinATenthByTheFifthCall) {
  for (const double slower : {1.0, 1.3, 2.0, 5.0, 10.0, 30.0}) {
    for (const double fixed : {0.0, 0.05, 0.2}) {
      Simulation two({{1, fixed}, {slower, fixed / 2}});
      two.noise = 0.02;
      EXPECT_LT(imbalance(two.after(5)), 1.1) << slower << " " << fixed;
      EXPECT_LT(imbalance(Simulation({{slower, fixed}, {1}, {2, fixed}}).after(5)), 1.1);
    }
  }
}

TEST(Balancer, FollowsADeviceThatChangesItsSpeed) {
  for (const double factor : {0.5, 1.2, 2.0, 3.0}) {
    for (const std::size_t changed : {0U, 1U}) {
      Simulation two({{1, 0.05}, {2, 0.05}});
      two.noise = 0.02;
      two.after(30);
      two.devices[changed].whole *= factor;
      EXPECT_LT(imbalance(two.after(5)), 1.1) << factor << " " << changed;
    }
  }
}

TEST(Balancer, KeepsTheGainOfEqualDevices) {
  Simulation two({{1}, {1}});
  two.noise = 0.02;
  EXPECT_LT(two.mean_seconds(5000), 0.53);
}

TEST(Balancer, OneSlowCallMovesTheRatioLittle) {
  Simulation two({{1}, {1}});
  two.after(30);
  two.devices[0].whole = 1.5;
  two.call();
  EXPECT_GT(two.balancer.shares()[0], 0.46);
}

TEST(Balancer, RecoversSoonFromASlowSpell) {
  Simulation two({{1}, {1}});
  two.after(30);
  two.contention = 2.5;
  two.after(10);
  EXPECT_NE(two.balancer.chosen(), std::nullopt);
  two.contention = 1;
  two.after(20);
  EXPECT_EQ(two.balancer.chosen(), std::nullopt);
}

TEST(Balancer, ExpectedTimesSpareEarlyTrials) {
  Simulation two({{1}, {2}});
  two.balancer.expect_alone(0, 1);
  two.balancer.expect_alone(1, 2);
  two.after(60);
  EXPECT_EQ(two.divided_calls, 60);
}

TEST(Balancer, SparesADeviceThatIsKnownToBeFarSlowerThanTheWinner) {
  Simulation two({{300}, {1}});
  two.handing_out = 300;
  two.balancer.expect_alone(0, 300);
  two.balancer.expect_alone(1, 1);
  two.after(20);
  EXPECT_LT(two.mean_seconds(1000), 1.01);
}

TEST(Balancer, IsNeverMuchSlowerThanTheBetterDevice) {
  for (const double slower : {1.0, 1.1, 3.0, 20.0, 1000.0}) {
    for (const double handing_out : {0.0, 0.4, 0.6, 5.0, 300.0}) {
      for (const double contention : {1.0, 2.0}) {
        Simulation two({{slower, 0.1}, {0.9, 0.1}});
        two.handing_out = handing_out;
        two.contention = contention;
        two.noise = 0.05;
        two.after(20);
        EXPECT_LT(two.mean_seconds(20000), 1.03) << slower << " " << handing_out << contention;
      }
    }
  }
}

TEST(Balancer, TriesADroppedDeviceAgainAndTakesItBack) {
  Simulation two({{1}, {100}});
  two.after(20);
  EXPECT_EQ(two.balancer.chosen(), 0U);
  two.timed_calls = two.divided_calls = 0;
  two.after(10000);
  EXPECT_GT(two.divided_calls, 0);
  EXPECT_LT(two.timed_calls, 250);

  two.devices[1].whole = 1;
  two.after(600);
  EXPECT_EQ(two.balancer.chosen(), std::nullopt);
  EXPECT_LT(two.mean_seconds(1000), 0.53);
}

TEST(Balancer, DropsOneOfThreeAndTakesItBack) {
  Simulation three({{1}, {1}, {1, 2}});
  three.after(20);
  EXPECT_LT(three.mean_seconds(20000), 0.53);
  three.devices[2].fixed = 0;
  three.after(3000);
  EXPECT_LT(three.mean_seconds(1000), 0.36);
}

}  // namespace
}  // namespace pixweld::runtime
