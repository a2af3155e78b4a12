// No real candidate is wrong, so these tests spoil one's source.
#include "tune/bench.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "tune/problem.hpp"

namespace pixweld::tuner {
namespace {

using Kind = Verdict::Kind;

constexpr std::int64_t kCount = 4096;

/// x * 3 + 1, for x = 0, 1, 2, ...
template <typename T>
Job make_job(DType dtype) {
  auto& device = dynamic_cast<runtime::OpenClDevice&>(*runtime::opencl_devices().front());
  Job job{.device = &device, .target = device.target()};
  job.target.kind = ir::DeviceKind::kGpu;
  const ir::Extents shape{kCount};
  const int input = job.graph.add({.kind = ir::NodeKind::kInput, .dtype = dtype, .shape = shape});
  const ir::Expr value = job.graph.read(input, ir::indices(shape)) * 3 + 1;
  job.graph.outputs = {job.graph.add({.dtype = dtype, .shape = shape, .value = value})};
  job.graph.input_count = 1;
  std::vector<T> values(kCount);
  std::iota(values.begin(), values.end(), T{0});
  job.inputs = {HostData::copy_of(values.data(), values.size() * sizeof(T))};
  return job;
}

/// The verdict on the last part's candidate, where the first one's kernel starts with `fault`.
Verdict judge(const Job& job, const std::string& fault, bool is_review = false) {
  Budget budget(Clock::now(), 1e6, [] { return true; });
  Builder builder(*job.device, budget);
  const auto untuned = std::make_shared<const Variant>(job, ir::Tuning({}, true));
  Bench bench(job, builder.build(untuned), budget);
  bench.run_untuned();
  bench.time_untuned();

  Trial trial{.choices = {}, .is_review = is_review};
  std::map<std::string, double> to_beat;
  for (const Part& part : untuned->parts) {
    trial.choices[part.problem] = {"vectors", {{"items", 32}, {"lanes", 1}}};
    to_beat[part.problem] = 1;
  }
  const auto variant = std::make_shared<Variant>(job, ir::Tuning(trial.choices, false));
  const auto plan = std::make_shared<ir::Plan>(*variant->plan);
  std::string& source = plan->programs.at(0).source;
  const std::string heading = "KERNEL {";
  source.insert(source.rfind(heading) + heading.size(), fault);
  variant->plan = plan;
  trial.built = builder.build(variant);
  bench.screen(trial);
  bench.judge(trial, to_beat);
  return trial.verdicts.at(untuned->parts.back().problem);
}

class BenchTest : public testing::Test {
 protected:
  void SetUp() override {
    if (runtime::opencl_devices().empty()) GTEST_SKIP() << "no OpenCL device";
  }
};

void expect_failure(const Verdict& verdict, const std::string& cause) {
  EXPECT_EQ(verdict.kind, Kind::kFailed);
  EXPECT_NE(verdict.error.find(cause), std::string::npos) << verdict.error;
}

TEST_F(BenchTest, ARightCandidateIsTimed) {
  const Verdict verdict = judge(make_job<std::int32_t>(DType::kInt32), "");
  EXPECT_EQ(verdict.kind, Kind::kTimed) << verdict.error;
  EXPECT_GT(verdict.relative_time, 0);
}

TEST_F(BenchTest, OneIntegerThatIsOffByOneDropsIt) {
  expect_failure(judge(make_job<std::int32_t>(DType::kInt32),
                       "if (get_global_id(0) == 4095) { out[4095] = 3 * 4095; return; }"),
                 "1 of 4096 elements differ");
}

TEST_F(BenchTest, AnElementThatIsNeverWrittenDropsIt) {
  expect_failure(judge(make_job<float>(DType::kFloat32), "if (get_global_id(0) == 7) return;"),
                 "1 of 4096 elements differ");
}

TEST_F(BenchTest, AnotherCandidatesRoundingDropsNoWinner) {
  // The second Map makes the last element small, and so magnifies its error.
  Job job = make_job<float>(DType::kFloat32);
  job.options.disable = {"inline_maps"};
  const ir::Extents shape{kCount - 1};
  const ir::Expr value = job.graph.read(job.graph.outputs[0], {ir::indices(shape)[0] + 1}) - 12000;
  job.graph.outputs.push_back(job.graph.add({.shape = shape, .value = value}));
  const std::string rounding = "if (get_global_id(0) == 4095) { out[4095] = 12286.015f; return; }";
  EXPECT_EQ(judge(job, rounding).kind, Kind::kSuspect);
  EXPECT_EQ(judge(job, rounding, true).kind, Kind::kTimed);
}

TEST_F(BenchTest, ASourceThatDoesNotBuildDropsIt) {
  expect_failure(judge(make_job<float>(DType::kFloat32), "no_such_name = 1;"), "no_such_name");
}

TEST_F(BenchTest, OnlyAConfirmedCandidateWins) {
  const Variant untuned(make_job<float>(DType::kFloat32), ir::Tuning({}, true));
  Problem problem(untuned, untuned.parts.at(0), {});
  problem.record({.option = 1}, {.kind = Kind::kFailed, .error = "wrong", .relative_time = 0.1});
  problem.record({.option = 2}, {.kind = Kind::kTimed, .relative_time = 0.5});
  EXPECT_FALSE(problem.winner());
  problem.record({.option = 3}, {.kind = Kind::kTimed, .relative_time = 0.8, .is_confirmed = true});
  problem.record({.option = 4}, {.kind = Kind::kTimed, .relative_time = 0.9, .is_confirmed = true});
  EXPECT_EQ(problem.winner().value().choice, problem.choice(3));
  EXPECT_EQ(problem.report(1).candidates.at(1).error, "wrong");

  Entries entries;
  problem.merge_into(entries);
  Problem resumed(untuned, untuned.parts.at(0), entries.at(problem.key()));
  EXPECT_EQ(resumed.best_time(), 0.8);
  EXPECT_EQ(resumed.next()->option, 2U);  // It seemed faster, so it gets another chance.

  resumed.review({.kind = Kind::kTimed, .relative_time = 1.05});
  resumed.merge_into(entries);
  EXPECT_FALSE(entries.at(problem.key()).winner);
}

TEST_F(BenchTest, TheFasterOfTwoProcessesWinnersStays) {
  const Variant untuned(make_job<float>(DType::kFloat32), ir::Tuning({}, true));
  Problem first(untuned, untuned.parts.at(0), {});
  Problem second = first;
  first.record({.option = 1}, {.kind = Kind::kTimed, .relative_time = 0.7, .is_confirmed = true});
  second.record({.option = 2}, {.kind = Kind::kTimed, .relative_time = 0.9, .is_confirmed = true});
  Entries entries;
  first.merge_into(entries);
  second.merge_into(entries);
  EXPECT_EQ(entries.at(first.key()).winner.value().choice, first.choice(1));
  EXPECT_EQ(entries.at(first.key()).tried.size(), 2U);
}

}  // namespace
}  // namespace pixweld::tuner
