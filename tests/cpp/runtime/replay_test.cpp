#include "runtime/opencl_device.hpp"
#include "runtime/plans.hpp"

namespace pixweld::test {
namespace {

using runtime::counters;

TEST_F(OnOpenCl, AReplayFollowsItsInputsParametersAndSizes) {
  if (!opencl::descriptions().back().has_command_buffers) GTEST_SKIP() << "no command buffers";
  PlanBuilder builder(2);
  const int input = builder.input();
  const int first = builder.scratch();
  const int second = builder.scratch();
  const int third = builder.scratch();
  builder.sum(first, input, input, 0);
  builder.sum(second, first, first, PlanBuilder::parameter(1));
  builder.sum(third, second, first, 1);
  builder.sum(builder.output(), third, input, 1);
  ir::Plan plan = builder.plan();
  plan.steps[1].replayed = plan.steps[2].replayed = true;
  const auto executable = opencl_device().load(std::make_shared<const ir::Plan>(plan));

  for (const auto& [count, factor] : {std::pair(50, 2), {50, 5}, {9000, 5}}) {
    const Growth replays(counters().replays);
    const Growth launches(counters().launches);
    runtime::Storages results;
    for (int call = 0; call < 7; ++call) {
      results.push_back(executable->run({stored(ramp(count, call))}, numbers({count, factor}))[0]);
    }
    for (int call = 0; call < 7; ++call) {
      EXPECT_EQ(values_of(results[static_cast<std::size_t>(call)]),
                scaled(ramp(count, call), factor + 3));
    }
    EXPECT_EQ(replays(), 6);  // The first call with new parameters records nothing.
    EXPECT_EQ(launches(), 28);
  }
}

}  // namespace
}  // namespace pixweld::test
