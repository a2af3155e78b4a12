// From made-up recordings of the host executor to profiles.
#include "profile/summarize.hpp"

#include <gtest/gtest.h>

#include "ir/workload.hpp"
#include "profile/details.hpp"

namespace pixweld::profiling {
namespace {

using runtime::Activity;

/// Squares as many floats as parameter 0 says.
ir::Step squaring_step(std::vector<int> sources = {}) {
  const ir::Extents shape{ir::parameter(0, DType::kInt32, {1, 1e6})};
  const ir::Expr element = ir::load(0, DType::kFloat32, ir::indices(shape));
  ir::Step step{.work = ir::FlatMap{}, .name = "square", .sources = std::move(sources)};
  step.workload = std::make_shared<ir::Workload>(ir::Workload{
      .passes = {{shape, element * element}}, .sources = {{0, shape}}, .result_shape = shape});
  return step;
}

class Summary : public testing::Test {
 protected:
  static std::shared_ptr<const ir::Plan> plan_of(std::vector<ir::Step> steps) {
    return std::make_shared<ir::Plan>(ir::Plan{.steps = std::move(steps)});
  }

  /// Runs the plan's steps, which take these times.
  void run(const std::shared_ptr<const ir::Plan>& plan, int size,
           const std::vector<double>& times) {
    recording_.runs.push_back(
        {&runtime::host_device(), plan, {ir::Scalar::of_integer(DType::kInt32, size)}});
    for (std::size_t step = 0; step < times.size(); ++step) {
      const double start = recording_.wall_ms;
      recording_.wall_ms += times[step];
      recording_.spans.push_back({.start = start,
                                  .end = recording_.wall_ms,
                                  .queued = start,
                                  .run = static_cast<int>(recording_.runs.size()) - 1,
                                  .step = static_cast<int>(step)});
    }
  }
  void start_call() {
    const double now = recording_.wall_ms;
    recording_.spans.push_back({.activity = Activity::kCall, .start = now, .end = now});
  }
  Profile profile() { return summarize(recording_); }

 private:
  runtime::Recording recording_{.tracks = {{.name = "thread 1"}}};
};

TEST_F(Summary, AnEmptyRecordingGivesZeros) {
  const Profile empty = summarize({});
  EXPECT_EQ(empty.wall_ms, 0);
  EXPECT_TRUE(empty.kernels.empty() && empty.notes.empty() && empty.details->ceilings.empty());
}

TEST_F(Summary, BandsAddUpAndAmountsAreForOneCall) {
  const auto plan = plan_of({squaring_step()});
  for (const int first_band : {100, 400}) {
    start_call();
    run(plan, first_band, {1});
    run(plan, 1000 - first_band, {3});
  }
  const Profile result = profile();
  ASSERT_EQ(result.kernels.size(), 1U);
  const KernelProfile& kernel = result.kernels[0];
  EXPECT_EQ(kernel.launches, 2);
  EXPECT_EQ(kernel.ms, 4);
  EXPECT_EQ(kernel.bytes, 8000);
  EXPECT_EQ(kernel.flops, 1000);
  EXPECT_DOUBLE_EQ(kernel.gb_per_s, 0.002);
  const Ceilings& ceilings = result.details->ceilings.at(0);
  EXPECT_EQ(kernel.memory_level, ceilings.levels[0].name);
  EXPECT_DOUBLE_EQ(kernel.bandwidth_fraction, 0.002 / ceilings.levels[0].gb_per_s);
  EXPECT_EQ(result.details->kernel_of_span, (std::vector{-1, 0, 0, -1, 0, 0}));
}

TEST_F(Summary, PlansStayApartAndOnlyHotKernelsGetAdvice) {
  run(plan_of({squaring_step()}), 10, {1});
  run(plan_of({squaring_step(), squaring_step({0})}), 10, {49, 50});
  const Profile result = profile();
  ASSERT_EQ(result.kernels.size(), 3U);
  EXPECT_EQ(result.kernels[2].share, 0.5);
  EXPECT_EQ(result.details->kernels[2].sources, std::vector{1});
  EXPECT_EQ(result.kernels[0].advice, "");
  EXPECT_NE(result.kernels[1].advice, "");
}

TEST_F(Summary, PhasesShareTheirWorkAsTheyDoTheirTime) {
  const ir::Step phase = squaring_step();
  run(plan_of({phase, phase}), 1000, {1, 3});
  const Profile result = profile();
  EXPECT_EQ(result.kernels.at(0).bytes, 2000);
  EXPECT_EQ(result.kernels.at(1).bytes, 6000);
}

TEST_F(Summary, NoTimeAndUnknownWorkGiveZerosAndANote) {
  run(plan_of({squaring_step(), {.work = ir::FlatMap{}, .name = "mystery"}}), 10, {0, 0});
  const Profile result = profile();
  for (const KernelProfile& kernel : result.kernels) {
    for (const double figure : {kernel.share, kernel.gb_per_s, kernel.gflop_per_s,
                                kernel.bandwidth_fraction, kernel.arithmetic_fraction}) {
      EXPECT_EQ(figure, 0);
    }
  }
  // The ceilings have a note of their own if the machine was busy.
  std::vector<std::string> notes = result.details->ceilings.at(0).notes;
  notes.emplace_back("FLOPs are unknown for mystery, and so are bytes that are given as 0.");
  EXPECT_EQ(result.notes, notes);
}

}  // namespace
}  // namespace pixweld::profiling
