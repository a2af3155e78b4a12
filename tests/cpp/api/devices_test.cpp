#include <dlfcn.h>

#include <algorithm>

#include "api/select_device.hpp"
#include "api/support.hpp"

namespace pixweld::test {
namespace {

std::string selected(const std::string& name) { return api::select_device(name).info().name; }

testing::AssertionResult refuses(const std::string& name, std::string_view message) {
  return throws<InputError>([&] { return selected(name); }, message);
}

TEST(Devices, EachIsSelectedByItsIndexAndTheHostIsLast) {
  for (const DeviceInfo& device : devices()) {
    EXPECT_EQ(selected(std::to_string(device.index)), device.name);
  }
  EXPECT_EQ(devices().back().type, "host");
}

TEST(Devices, AreSelectedByTypeAndByPartOfAName) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const DeviceInfo first = devices().front();
  EXPECT_EQ(api::select_device(first.type).info().type, first.type);
  std::string part = first.name.substr(1);
  std::ranges::transform(part, part.begin(), [](unsigned char c) { return std::toupper(c); });
  EXPECT_EQ(selected(part), first.name);
  EXPECT_EQ(api::select_device(first.platform).info().platform, first.platform);
  EXPECT_NE(selected("auto"), "host");
}

TEST(Devices, WrongNamesAreRefusedWithTheList) {
  EXPECT_TRUE(refuses("abacus", "device 'abacus': no device has that index or name"));
  EXPECT_TRUE(refuses("abacus", devices().front().name));
  EXPECT_TRUE(refuses(std::to_string(devices().size()), "no device has that index"));
  EXPECT_TRUE(refuses("99999999999999999999999", "no device has that index"));
  EXPECT_TRUE(refuses("host+abacus", "no device has that index or name"));
  EXPECT_TRUE(refuses("a\x1b[2J", "a\\x1b[2J"));
}

TEST(Devices, TheEnvironmentIsReadAtEachSelection) {
  const ScopedEnvironment host("PIXWELD_DEVICE", "host");
  EXPECT_EQ(selected(""), "host");
  const ScopedEnvironment wrong("PIXWELD_DEVICE", "abacus");
  EXPECT_TRUE(refuses("", "PIXWELD_DEVICE 'abacus'"));
  EXPECT_EQ(selected("host"), "host");
}

TEST(Devices, WithNoDriverOnlyAutoFallsBackToTheHost) {
  use_fresh_processes();
  const ScopedEnvironment vendors("OCL_ICD_VENDORS", "/nonexistent");
  const ScopedEnvironment files("OCL_ICD_FILENAMES", nullptr);
  const ScopedEnvironment preload("LD_PRELOAD", nullptr);
  EXPECT_EXIT(exit_with(selected("auto") == "host" && refuses("gpu", "no OpenCL GPU") &&
                        refuses("cpu", "no OpenCL driver")),
              testing::ExitedWithCode(0), "");
}

bool runs_on_the_host_without_the_loader() {
  const Pipeline twice = compile([](const Tensor& x) { return x * 2; }, {.device = "host"});
  // The lazy work before and after the call goes where the pipeline does.
  const Floats values = (twice(vector_of({1, 2}) + 1) - 1).values<float>();
  return values == Floats{3, 5} && dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr;
}

TEST(Devices, TheHostLoadsNoDriver) {
  use_fresh_processes();
  const ScopedEnvironment device("PIXWELD_DEVICE", nullptr);
  const ScopedEnvironment preload("LD_PRELOAD", nullptr);
  EXPECT_EXIT(exit_with(runs_on_the_host_without_the_loader()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace pixweld::test
