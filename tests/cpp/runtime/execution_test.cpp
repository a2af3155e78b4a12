#include <cstring>
#include <future>

#include "opencl/checks.hpp"
#include "runtime/arrival.hpp"
#include "runtime/constants.hpp"
#include "runtime/opencl_device.hpp"
#include "runtime/plans.hpp"

namespace pixweld::test {
namespace {

using runtime::counters;

/// Each test runs with memory that is shared, where the device has it, and with staged transfers.
class Execution : public OnOpenCl, public testing::WithParamInterface<bool> {
 protected:
  static runtime::Device& device() { return GetParam() ? discrete() : opencl_device(); }
  static runtime::Device& other_device() { return GetParam() ? opencl_device() : discrete(); }

  /// They are one device underneath, and PoCL cannot overlap two queues' work of different sizes.
  void TearDown() override {
    if (!IsSkipped()) dynamic_cast<runtime::OpenClDevice&>(device()).drain();
  }

 private:
  static runtime::Device& discrete() {
    static runtime::Device& device = new_discrete_device();
    return device;
  }
};

INSTANTIATE_TEST_SUITE_P(Staged, Execution, testing::Bool());

TEST_P(Execution, SizesFollowTheParameters) {
  const auto triple = multiply_plan(3).load(device());
  for (const int count : {5, 3000, 0, 1, 70, 3000}) {
    const Growth launches(counters().launches);
    EXPECT_EQ(values_of(run_on(*triple, stored(ramp(count)))), scaled(ramp(count), 3));
    EXPECT_EQ(launches(), count == 0 ? 0 : 2);
  }
}

TEST_P(Execution, MovesTensorsOfSeveralPieces) {
  PlanBuilder plan;
  const int input = plan.input();
  plan.map(plan.output(), PlanBuilder::element(input) + 1, {input});
  const Values values = ramp(1'300'001);
  const auto result = run_on(*plan.load(device()), device().upload(stored(values)));
  EXPECT_EQ(values_of(result), scaled(values, 1, 1));
}

TEST_P(Execution, ReadsInputsAtAnyAddress) {
  Values values = ramp(2001);
  const auto shifted = std::make_shared<HostData>(&values[1], 2000 * sizeof values[0], nullptr);
  EXPECT_EQ(values_of(run_on(*multiply_plan(3).load(device()), shifted)), scaled(ramp(2000, 1), 3));
}

TEST_P(Execution, ASteadyCallAllocatesNothingAndSetsOnlyWhatChanged) {
  PlanBuilder plan(2);
  const int input = plan.input();
  const int between = plan.scratch();
  plan.sum(between, input, plan.constant(ramp(100)), 2);
  plan.sum(plan.output(), between, input, PlanBuilder::parameter(1));
  const auto executable = plan.load(device());
  const auto resident = device().upload(stored(ramp(100)));
  const auto call = [&](int factor) { return executable->run({resident}, numbers({100, factor})); };
  call(1)[0]->wait();

  const Growth allocations(counters().device_allocations);
  const Growth arguments(counters().arguments_set);
  const Growth copied(counters().bytes_copied);
  for (int repeat = 0; repeat < 10; ++repeat) call(1)[0]->wait();
  EXPECT_EQ(arguments(), 0);
  EXPECT_EQ(copied(), 0);
  EXPECT_EQ(values_of(call(4)[0]), scaled(ramp(100), 7));
  EXPECT_EQ(arguments(), 1);
  EXPECT_EQ(copied(), 400);
  EXPECT_EQ(allocations(), 0);
}

TEST_P(Execution, ItsOwnHostMemoryIsNotStaged) {
  const Values values = ramp(3000);
  const std::size_t size = values.size() * sizeof values[0];
  const std::shared_ptr<HostData> memory = device().allocate_on_host(3 * size);
  const auto middle = std::make_shared<HostData>(memory->data() + size, size, memory);
  std::memcpy(middle->data(), values.data(), size);
  const auto triple = multiply_plan(3).load(device());

  const Growth staged(counters().bytes_staged);
  run_on(*triple, middle)->read(memory->data());
  EXPECT_EQ(staged(), 0);
  EXPECT_EQ(values_of(HostData::copy_of(memory->data(), size)), scaled(values, 3));
  run_on(*triple, stored(values))->wait();
  if (GetParam()) {
    EXPECT_EQ(staged(), size);
  }
}

TEST_P(Execution, ArrivalsAreNeitherStagedNorOverwritten) {
  constexpr int kCount = 100'000;
  const auto triple = multiply_plan(3).load(device());
  std::vector<std::shared_ptr<const HostData>> arrived;
  for (int first = 0; first < 4; ++first) {
    const auto earlier = run_on(*triple, stored(ramp(kCount, first)));
    const auto later = run_on(*triple, earlier);
    const Growth staged(counters().bytes_staged);
    const runtime::Arrival behind_its_call(later);
    arrived.push_back(runtime::Arrival(earlier).wait());
    EXPECT_EQ(values_of(behind_its_call.wait()), scaled(ramp(kCount, first), 9));
    EXPECT_EQ(staged(), 0);
  }
  int first = 0;
  for (const auto& data : arrived) EXPECT_EQ(values_of(data), scaled(ramp(kCount, first++), 3));
}

TEST_P(Execution, SmallResultsComeBackTogether) {
  PlanBuilder plan;
  const int input = plan.input();
  for (const int factor : {1, 2, 3}) plan.sum(plan.output(), input, input, factor);
  const auto executable = plan.load(device());
  const auto earlier = executable->run({stored(ramp(5, 7))}, numbers({5}));
  auto results = executable->run({stored(ramp(5))}, numbers({5}));
  results[1] = nullptr;
  EXPECT_EQ(values_of(earlier[1]), scaled(ramp(5, 7), 3));
  EXPECT_EQ(values_of(results[2]), scaled(ramp(5), 4));

  const Growth copied(counters().bytes_copied);
  EXPECT_EQ(values_of(results[0]), scaled(ramp(5), 2));
  EXPECT_EQ(values_of(earlier[2]), scaled(ramp(5, 7), 4));
  EXPECT_EQ(copied(), 0);
}

TEST_P(Execution, HeldResultsAreNeverOverwritten) {
  const auto triple = multiply_plan(3).load(device());
  runtime::Storages results;
  for (int first = 0; first < 30; ++first) {
    results.push_back(run_on(*triple, stored(ramp(200, first))));
    static_cast<void>(run_on(*triple, stored(ramp(200, -1000))));
  }
  int first = 0;
  for (const auto& result : results) EXPECT_EQ(values_of(result), scaled(ramp(200, first++), 3));
}

TEST_P(Execution, UnreadCallsHoldBoundedMemory) {
  const auto triple = multiply_plan(3).load(device());
  const std::shared_ptr<const Storage> input = stored(ramp(2048));
  const Growth allocations(counters().device_allocations);
  constexpr auto kCalls = static_cast<std::int64_t>(runtime::kMaxCallsInFlight) + 1;
  for (int repeat = 0; repeat < 100; ++repeat) {
    static_cast<void>(run_on(*triple, input));
    ASSERT_LE(input.use_count(), 1 + kCalls);
  }
  EXPECT_LE(allocations(), 1 + 2 * kCalls);
  run_on(*triple, input)->wait();
  EXPECT_EQ(input.use_count(), 1);
}

TEST_P(Execution, WorkOutlivesItsPlanAndInput) {
  PlanBuilder plan;
  const int input = plan.input();
  plan.sum(plan.output(), input, plan.constant(ramp(5000)), 2);
  const auto result = run_on(*plan.load(device()), stored(ramp(5000)));
  plan = PlanBuilder();
  EXPECT_EQ(values_of(result), scaled(ramp(5000), 3));
}

TEST_P(Execution, ResultsFeedCallsOnOtherThreadsAndDevices) {
  const auto here = multiply_plan(-1).load(device());
  const auto there = multiply_plan(-1).load(other_device());
  PlanBuilder increment;
  const int input = increment.input();
  increment.map(increment.output(), PlanBuilder::element(input) + 1, {input});
  const auto on_host = increment.load(runtime::host_device());

  std::shared_ptr<const Storage> value = stored(ramp(20'000));
  for (int round = 0; round < 5; ++round) {
    value = run_on(*here, run_on(*here, value));
    value = std::async(std::launch::async, [&] { return run_on(*here, value); }).get();
    value = run_on(*on_host, run_on(*there, value));
  }
  EXPECT_EQ(values_of(value), ramp(20'000, 5));
}

TEST_P(Execution, TenThreadsShareAPlan) {
  const auto triple = multiply_plan(3).load(device());
  on_ten_threads([&](int thread) {
    for (int repeat = 0; repeat < 40; ++repeat) {
      const Values values = ramp(700, 1000 * thread + repeat);
      EXPECT_EQ(values_of(run_on(*triple, run_on(*triple, stored(values)))), scaled(values, 9));
    }
  });
}

TEST_F(OnOpenCl, TenThreadsRunOneKernelOnEverLargerGrids) {
  const auto triple = multiply_plan(3, sum_program("growing")).load(opencl_device());
  on_ten_threads([&](int thread) {
    for (int repeat = 0; repeat < 300; ++repeat) {
      const Values values = ramp(10'000 + 100 * repeat + thread);
      EXPECT_EQ(values_of(run_on(*triple, stored(values))), scaled(values, 3));
    }
  });
}

TEST_P(Execution, TablesAreMadeOnlyWhenTheirParametersChange) {
  PlanBuilder plan(3);
  const int input = plan.input();
  const int first = plan.scratch();
  const int second = plan.scratch();
  plan.map(first, PlanBuilder::position() * PlanBuilder::parameter(1), {});
  plan.map(second, PlanBuilder::element(first) * 2, {first});
  plan.sum(plan.output(), second, input, PlanBuilder::parameter(2));
  const auto executable = plan.load(device());
  const auto neighbour = multiply_plan(9).load(device());

  const auto steps_for = [&](int count, int slope, int factor) {
    // It has scratch of the same size, which must not be the table's.
    static_cast<void>(run_on(*neighbour, stored(ramp(count))));
    const Growth steps(counters().host_steps);
    const auto result = executable->run({stored(ramp(count))}, numbers({count, slope, factor}));
    EXPECT_EQ(values_of(result[0]), scaled(ramp(count), 2 * slope + factor));
    return steps();
  };
  EXPECT_EQ(steps_for(50, 3, 1), 2);
  EXPECT_EQ(steps_for(50, 3, 1), 0);
  EXPECT_EQ(steps_for(50, 3, 7), 0);
  EXPECT_EQ(steps_for(50, 4, 7), 2);
  EXPECT_EQ(steps_for(900, 4, 7), 2);
  EXPECT_EQ(steps_for(0, 4, 7), 2);
}

TEST_P(Execution, ATableWhoseBufferIsReusedIsMadeEachTime) {
  PlanBuilder plan;
  const int input = plan.input();
  const int reused = plan.scratch();
  const int between = plan.scratch();
  plan.map(reused, PlanBuilder::position(), {});
  plan.sum(between, reused, input, 1);
  plan.sum(reused, between, between, 1);
  plan.sum(plan.output(), reused, input, 1);
  const auto executable = plan.load(device());
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_EQ(values_of(run_on(*executable, stored(ramp(40)))), scaled(ramp(40), 5));
  }
}

TEST_P(Execution, HostStepsReadAndWriteWhatLaunchesDo) {
  PlanBuilder plan;
  const int input = plan.input();
  const int weights = plan.constant({10, 20, 30, 40});
  const int doubled = plan.scratch();
  const int mixed = plan.scratch();
  const int output = plan.output();
  plan.sum(doubled, input, input, 1);
  plan.map(mixed, PlanBuilder::element(doubled) + PlanBuilder::element(weights),
           {doubled, weights});
  plan.sum(output, mixed, input, 1);
  plan.map(output, PlanBuilder::element(input), {input}, 2);
  const auto executable = plan.load(device());
  EXPECT_EQ(values_of(run_on(*executable, stored({1, 2, 3, 4}))), (Values{1, 26, 2, 52}));
  EXPECT_EQ(values_of(run_on(*executable, device().upload(stored({5, 6, 7, 8})))),
            (Values{5, 38, 6, 64}));
}

TEST_P(Execution, ACallThatFailsLeavesThePlanUsable) {
  const auto triple = multiply_plan(3).load(device());
  EXPECT_THROW(static_cast<void>(triple->run({stored(ramp(3))}, numbers({4}))), InternalError);
  EXPECT_EQ(values_of(run_on(*triple, stored(ramp(4)))), scaled(ramp(4), 3));
}

TEST_F(OnOpenCl, PlansShareEqualConstants) {
  const auto with_weights = [] {
    PlanBuilder plan;
    const int input = plan.input();
    plan.sum(plan.output(), input, plan.constant(ramp(3000)), 1);
    return plan;
  };
  runtime::Device& device = new_discrete_device();
  const Growth copied(counters().bytes_copied);
  const auto first = with_weights().load(device);
  const auto second = with_weights().load(device);
  EXPECT_EQ(copied(), 3000 * 4);
  EXPECT_EQ(values_of(run_on(*second, stored(ramp(3000)))), scaled(ramp(3000), 2));

  ir::Plan one = with_weights().plan();
  ir::Plan another = with_weights().plan();
  runtime::share_constants(one);
  runtime::share_constants(another);
  EXPECT_EQ(one.buffers[1].data, another.buffers[1].data);
  EXPECT_EQ(one.buffers[2].data, another.buffers[2].data);
}

TEST_F(OnOpenCl, SharedMemoryIsReadInPlace) {
  if (!opencl::descriptions().back().shares_host_memory) GTEST_SKIP() << "a discrete device";
  PlanBuilder plan;
  const int input = plan.input();
  plan.sum(plan.output(), input, plan.constant(ramp(4000)), 1);
  const Growth copied(counters().bytes_copied);
  const auto result = run_on(*plan.load(opencl_device()), stored(ramp(4000)));
  EXPECT_EQ(copied(), 0);
  EXPECT_EQ(values_of(result), scaled(ramp(4000), 2));
}

TEST(HostDevice, RunsStepsAndKeepsHeldResults) {
  PlanBuilder plan;
  const int input = plan.input();
  const int between = plan.scratch();
  plan.map(between, PlanBuilder::element(input) * 2, {input});
  plan.map(plan.output(), PlanBuilder::element(between) + 1, {between});
  const auto executable = plan.load(runtime::host_device());
  const Growth launches(counters().launches);
  const auto first = run_on(*executable, stored(ramp(100)));
  const auto second = run_on(*executable, first);
  EXPECT_EQ(launches(), 4);
  EXPECT_EQ(values_of(run_on(*executable, stored({}))), Values{});
  EXPECT_EQ(values_of(first), scaled(ramp(100), 2, 1));
  EXPECT_EQ(values_of(second), scaled(ramp(100), 4, 3));
}

}  // namespace
}  // namespace pixweld::test
