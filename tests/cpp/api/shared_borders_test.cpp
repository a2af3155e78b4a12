// Who writes which pixels. The Python tests compare the results of many pipelines.
#include "api/compilation.hpp"
#include "api/select_device.hpp"
#include "api/support.hpp"
#include "runtime/counters.hpp"

namespace pixweld::test {
namespace {

constexpr std::int64_t kHeight = 40;
constexpr std::int64_t kWidth = 100;
constexpr std::int64_t kReach = 2;

/// The plan with a host's share that writes `mark` in place of its pixels.
ir::Plan with_marked_border(ir::Plan plan, std::uint8_t mark) {
  auto& launch = std::get<ir::Launch>(plan.steps.at(0).work);
  auto border = std::make_shared<ir::HostBorder>(*launch.border);
  for (ir::FlatMap& map : border->maps) {
    if (map.buffer == 0) map.value = ir::integer(DType::kUint8, mark);
  }
  launch.border = border;
  return plan;
}

TEST(SharedBorders, TheHostWritesTheBorderAndTheKernelTheRest) {
  runtime::Device& device = api::select_device("auto");
  if (!device.target().has_fine_grained_svm) GTEST_SKIP() << "no fine-grained shared memory";
  constexpr std::uint8_t kLevel = 100;
  constexpr std::uint8_t kMark = 7;
  const Tensor image = asarray(Bytes(kHeight * kWidth, kLevel), {kHeight, kWidth});
  const Tensor blurred = gaussian_blur(image, {.size = 2 * kReach + 1});
  const api::Destination destination(device, {.shared_borders = true});
  const auto plan = api::find_compilation(graph::capture({blurred}).graph, destination)->plan();

  const std::int64_t before = runtime::counters().shared_borders.value();
  const auto executable = device.load(std::make_shared<ir::Plan>(with_marked_border(*plan, kMark)));
  const auto result = runtime::on_host(executable->run({api::storage_of(image)}, {}).at(0));
  EXPECT_EQ(runtime::counters().shared_borders.value(), before + 1);
  for (std::int64_t y = 0; y < kHeight; ++y) {
    for (std::int64_t x = 0; x < kWidth; ++x) {
      const bool is_border = std::min({y, x, kHeight - 1 - y, kWidth - 1 - x}) < kReach;
      ASSERT_EQ(result->data()[y * kWidth + x], std::byte{is_border ? kMark : kLevel})
          << y << ", " << x;
    }
  }
}

}  // namespace
}  // namespace pixweld::test
