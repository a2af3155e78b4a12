#include <algorithm>
#include <atomic>

#include "api/compilation.hpp"
#include "api/support.hpp"
#include "runtime/counters.hpp"

namespace pixweld::test {
namespace {

class Pipelines : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(Devices, Pipelines, each_device());

Tensor affine(const Tensor& x) { return x * 2 + 1; }

TEST_P(Pipelines, TraceOnceForEachSignatureAndTakeNumbersAtRunTime) {
  int traces = 0;
  const Pipeline scale = compile([&](const std::vector<Tensor>& inputs) {
    ++traces;
    return std::vector<Tensor>(1, inputs[0] * inputs[1]);
  });
  const auto scaled = [&](const Floats& values, double factor) {
    return scale(std::vector<Tensor>{vector_of(values), factor})[0].values<float>();
  };
  EXPECT_EQ(scaled({1, 2}, 0.5), (Floats{0.5, 1}));
  EXPECT_EQ(scaled({3, 4}, -2), (Floats{-6, -8}));
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(scaled({1, 2, 3}, 2), (Floats{2, 4, 6}));
  EXPECT_EQ(scaled({1, 2}, 3), (Floats{3, 6}));
  EXPECT_EQ(traces, 2);
}

TEST_P(Pipelines, ReturnInputsConstantsAndRepeats) {
  const Tensor constant = vector_of({8, 9});
  const Pipeline pipeline = compile([&](const std::vector<Tensor>& inputs) {
    const Tensor result = affine(inputs[0]);
    return std::vector<Tensor>{inputs[0], constant, result, result};
  });
  const auto results = pipeline(std::vector<Tensor>{vector_of({1, 2}), vector_of({0})});
  ASSERT_EQ(results.size(), 4U);
  EXPECT_EQ(results[0].values<float>(), (Floats{1, 2}));
  EXPECT_EQ(results[1].values<float>(), (Floats{8, 9}));
  EXPECT_EQ(results[2].values<float>(), (Floats{3, 5}));
  EXPECT_EQ(results[3].values<float>(), (Floats{3, 5}));
}

TEST_P(Pipelines, NestAsOneKernel) {
  const Pipeline inner = compile(affine, {.device = "host"});
  const Pipeline outer = compile([&](const Tensor& x) { return inner(inner(x)); });
  const std::int64_t before = stats().launches;
  EXPECT_EQ(outer(vector_of({1, 2})).values<float>(), (Floats{7, 11}));
  EXPECT_EQ(stats().launches, before + 1);
}

TEST_P(Pipelines, HeldResultsAreNeverOverwritten) {
  const Pipeline pipeline = compile(affine);
  std::vector<Tensor> results;
  for (int call = 0; call < 50; ++call) {
    results.push_back(pipeline(vector_of({static_cast<float>(call), 0})));
    pipeline(pipeline(vector_of({-5, -5})));
  }
  float expected = 1;
  for (const Tensor& result : results) {
    EXPECT_EQ(result.values<float>(), (Floats{expected, 1}));
    expected += 2;
  }
}

TEST_P(Pipelines, AnUploadedInputIsNeitherCopiedAgainNorBorrowed) {
  const Pipeline pipeline = compile(affine);
  Floats values{1, 2};
  const Tensor input =
      pipeline.upload(borrow({.data = values.data(), .shape = {2}, .dtype = DType::kFloat32}));
  values[0] = 100;
  EXPECT_EQ(device_of(input), pipeline.device());
  pipeline(input).wait();
  const std::int64_t copied = stats().bytes_copied;
  const std::int64_t allocations = runtime::counters().device_allocations.value();
  for (int call = 0; call < 10; ++call) pipeline(input).wait();
  EXPECT_EQ(stats().bytes_copied, copied);
  EXPECT_EQ(runtime::counters().device_allocations.value(), allocations);
  EXPECT_EQ(pipeline(input).values<float>(), (Floats{3, 5}));
}

TEST_P(Pipelines, TenThreadsShareOneWithImagesOfTheirOwn) {
  const Pipeline pipeline = compile([](const Tensor& image) { return gray(image); });
  const std::int64_t before = stats().kernels_compiled;
  on_ten_threads([&](int thread) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      const Shape shape{20 + thread, 30 + 7 * (seed % 4), 3};
      const Bytes pixels = noise(shape[0], shape[1], seed);
      EXPECT_EQ(pipeline(asarray(pixels, shape)).values<std::uint8_t>(), gray_of(pixels));
    }
  });
  EXPECT_LE(stats().kernels_compiled, before + 2);
}

TEST_P(Pipelines, TwoHundredSizesCompileNothingAfterTheSecond) {
  const auto thumbnail = [](const Tensor& image) {
    return gray(resize(image, {.width = 16, .height = 12}));
  };
  const Pipeline pipeline = compile(thumbnail);
  std::int64_t compiled = 0;
  for (unsigned index = 0; index < 200; ++index) {
    const Shape shape{1 + index * 37 % 101, 1 + index * 53 % 211, 3};
    const Tensor image = asarray(noise(shape[0], shape[1], index), shape);
    const Bytes result = pipeline(image).values<std::uint8_t>();
    if (index == 1) compiled = stats().kernels_compiled;
    // A captured image has a fixed size, so this is a plan of its own.
    const Pipeline fixed =
        compile([&](const Tensor&) { return thumbnail(image); }, {.device = "host"});
    EXPECT_EQ(result, fixed(Tensor(0)).values<std::uint8_t>()) << shape[0] << " by " << shape[1];
  }
  EXPECT_EQ(stats().kernels_compiled, compiled);
}

TEST_P(Pipelines, WhatNeedsFixedSizesGetsAPlanForEach) {
  const Pipeline pipeline = compile([](const Tensor& x) { return reshape(transpose(x), {-1}); });
  const Floats values{1, 2, 3, 4, 5, 6};
  EXPECT_EQ(pipeline(asarray(values, {2, 3})).values<float>(), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(pipeline(asarray(values, {3, 2})).values<float>(), (Floats{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(pipeline(asarray(Floats{}, {0, 2})).values<float>(), Floats{});
}

TEST_P(Pipelines, ExplainSaysWhatACallWouldRunAndBuildsNothing) {
  const Pipeline pipeline = compile([](const Tensor& x) { return sqrt(x) * 3; });
  const Stats before = stats();
  const Explanation explanation = pipeline.explain({vector_of({1, 4, 9}) + 1});
  EXPECT_EQ(stats().kernels_compiled, before.kernels_compiled);
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(explanation.device, pipeline.device());
  EXPECT_EQ(explanation.peak_bytes, 12);
  ASSERT_EQ(explanation.kernels.size(), 1U);
  const KernelInfo& kernel = explanation.kernels[0];
  EXPECT_EQ(kernel.ops, (std::vector<std::string>{"sqrt", "multiply"}));
  EXPECT_EQ(kernel.on_host, pipeline.device() == "host");
  EXPECT_EQ(kernel.source.empty(), kernel.on_host);
}

TEST(Pipeline, RefusesMisuseAndRecovers) {
  const ScopedEnvironment device("PIXWELD_DEVICE", "host");
  const Tensor input = vector_of({1, 2});
  const auto refuses = [&](const std::function<Tensor(const Tensor&)>& function, const char* part) {
    return throws<InputError>([&] { return compile(function)(input); }, part);
  };
  EXPECT_TRUE(refuses([](const Tensor& x) { return Tensor(x.values<float>()[0]); }, "traced"));
  EXPECT_TRUE(refuses([&](const Tensor& x) { return x * input.values<float>()[0]; }, "traced"));
  EXPECT_TRUE(refuses([](const Tensor& x) { return (x + 1).eval(), x; }, "traced"));
  EXPECT_TRUE(refuses([](const Tensor&) { return Tensor(); }, "no value"));
  EXPECT_TRUE(refuses(nullptr, "empty"));
  EXPECT_TRUE(throws<InputError>([&] { return compile(affine)(std::vector<Tensor>(2, input)); },
                                 "takes 1 input, got 2"));
  EXPECT_TRUE(
      throws<InputError>([&] { return compile(affine, {.disable = {"magic"}})(input); }, "magic"));
  EXPECT_EQ(compile(affine)(input).values<float>(), (Floats{3, 5}));
}

TEST(Pipeline, FollowsTheScheduleInTheEnvironment) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const Pipeline pipeline =
      compile([](const Tensor& image) { return gray(image); }, {.device = "0"});
  const auto source_for = [&](const char* schedule) {
    const ScopedEnvironment kind("PIXWELD_SCHEDULE", schedule);
    return pipeline.explain({asarray(noise(64, 64, 0), {64, 64, 3})}).kernels.at(0).source;
  };
  EXPECT_NE(source_for("gpu"), source_for("cpu"));
}

TEST(Explanation, ShowsControlCharactersAsEscapes) {
  const std::string text = to_string(Explanation{
      .device = "host",
      .kernels = {{.name = "first", .ops = {"Conv a\x1b[2J\nb", "caf\xc3\xa9 {} \xc2\x9b"}}},
      .peak_bytes = 2'500'000});
  EXPECT_NE(text.find("Conv a\\x1b[2J\\x0ab, caf\xc3\xa9 {} \\x9b\n"), std::string::npos) << text;
  EXPECT_NE(text.find("1 kernel, 2.5 MB"), std::string::npos) << text;
}

/// A device whose kernels turn out to allow groups of only 64. A plan's one step is named for the
/// group size that it was made for.
class CrampedDevice : public runtime::Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return runtime::host_device().info(); }
  [[nodiscard]] ir::Target target() const override { return {.max_group_size = 1024}; }
  std::shared_ptr<const Storage> upload(const std::shared_ptr<const Storage>& storage) override {
    return storage;
  }
  std::shared_ptr<HostData> allocate_on_host(std::size_t size) override {
    return runtime::host_device().allocate_on_host(size);
  }
  std::shared_ptr<const runtime::Executable> load(std::shared_ptr<const ir::Plan> plan) override {
    if (std::stoi(plan->steps.at(0).name) > 64) throw runtime::GroupTooLarge("too large", 64);
    return runtime::host_device().load(std::make_shared<const ir::Plan>());
  }
};

api::Planned plan_for_groups_of(int size) {
  return {.plan = {.steps = {{.name = std::to_string(size)}}}};
}

TEST(Compilation, PlansAgainForAKernelsOwnLimitOnceAmongThreads) {
  CrampedDevice device;
  std::atomic<int> plans = 0;
  api::Compilation compilation(device, device.target(), [&](const ir::Target& target) {
    ++plans;
    return plan_for_groups_of(std::min(256, target.max_group_size));
  });
  on_ten_threads([&](int) { EXPECT_TRUE(compilation.run({}).empty()); });
  EXPECT_EQ(plans, 2);
  EXPECT_EQ(compilation.plan()->steps[0].name, "64");
}

TEST(Compilation, GivesUpOnAPlanThatCannotShrink) {
  CrampedDevice device;
  api::Compilation compilation(device, device.target(),
                               [](const ir::Target&) { return plan_for_groups_of(256); });
  EXPECT_TRUE(throws<DeviceError>([&] { return compilation.run({}); }, "too large"));
}

}  // namespace
}  // namespace pixweld::test
