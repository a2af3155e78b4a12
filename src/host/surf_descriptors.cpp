// The twin of kSurfDescriptors in kernels/surf.hpp. Its arithmetic is in the template's order.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "kernels/surf.hpp"

namespace pixweld::host {
namespace {

using kernels::kDirections;
using kernels::kGridSide;

constexpr int kRegionsAlong = 4;
constexpr int kRegionSide = kGridSide / kRegionsAlong;
constexpr float kCosineOf30 = 0.8660254F;

struct Planar {
  float x = 0;
  float y = 0;

  [[nodiscard]] float squared() const { return x * x + y * y; }
};

/// The image around one peak.
struct Neighborhood {
  const std::uint32_t* sums;
  int height;
  int width;
  Planar centre;
  float scale;

  /// The Haar wavelets that reach `scales` from the corner nearest to the offset, times `weight`.
  [[nodiscard]] Planar wavelets(Planar offset, float scales, float weight) const {
    const auto radius = static_cast<std::ptrdiff_t>(std::floor(scales * scale + 0.5F));
    const auto column = static_cast<std::ptrdiff_t>(centre.x + offset.x + 1);
    const auto row = static_cast<std::ptrdiff_t>(centre.y + offset.y + 1);
    if (column < radius || column > width - radius || row < radius || row > height - radius)
      return {};
    const std::uint32_t* middle = sums + row * (width + 1) + column;
    const std::uint32_t* top = middle - radius * (width + 1);
    const std::uint32_t* bottom = middle + radius * (width + 1);
    const auto weighted = [&](std::uint32_t first, std::uint32_t between, std::uint32_t last) {
      return weight * static_cast<float>(static_cast<std::int32_t>(first + last - 2 * between));
    };
    const auto down = [&](std::ptrdiff_t at) { return bottom[at] - top[at]; };
    const auto along = [&](const std::uint32_t* line) { return line[radius] - line[-radius]; };
    return {weighted(down(-radius), down(0), down(radius)),
            weighted(along(top), along(middle), along(bottom))};
  }
};

/// A unit vector.
Planar orientation(const Neighborhood& around, const float* disc, const float* directions) {
  std::array<float, kDirections> sums_x{};
  std::array<float, kDirections> sums_y{};
  for (int i = 0; i < kernels::kDiscSamples; ++i, disc += 3) {
    const Planar sample =
        around.wavelets({disc[0] * around.scale, disc[1] * around.scale}, 2, disc[2]);
    const float least_dot = kCosineOf30 * std::sqrt(sample.squared());
    for (std::size_t sector = 0; sector < kDirections; ++sector) {
      const float dot = directions[sector] * sample.x + directions[kDirections + sector] * sample.y;
      sums_x[sector] += dot >= least_dot ? sample.x : 0;
      sums_y[sector] += dot >= least_dot ? sample.y : 0;
    }
  }
  Planar longest;
  for (std::size_t sector = 0; sector < kDirections; ++sector) {
    const Planar sum{sums_x[sector], sums_y[sector]};
    if (sum.squared() > longest.squared()) longest = sum;
  }
  if (longest.squared() == 0) return {1, 0};
  const float to_unit = 1 / std::sqrt(longest.squared());
  return {longest.x * to_unit, longest.y * to_unit};
}

/// The wavelets at a place on the grid, along `heading` and across it.
Planar grid_sample(const Neighborhood& around, Planar heading, int row, int column, float weight) {
  constexpr float kMiddle = 0.5F * (kGridSide - 1);
  const auto [cosine, sine] = heading;
  const float forward = (static_cast<float>(column) - kMiddle) * around.scale;
  const float sideways = (static_cast<float>(row) - kMiddle) * around.scale;
  const auto [x, y] = around.wavelets(
      {cosine * forward - sine * sideways, sine * forward + cosine * sideways}, 1, weight);
  return {cosine * x + sine * y, cosine * y - sine * x};
}

void describe(const Neighborhood& around, Planar heading, const float* weights,
              std::span<float> descriptor) {
  const std::size_t per_region = descriptor.size() / kRegionsAlong / kRegionsAlong;
  float energy = 0;
  auto next = descriptor.begin();
  for (int region = 0; region < kRegionsAlong * kRegionsAlong; ++region) {
    // With 128 values, each wavelet's sums are split by the other's sign.
    std::array<float, 8> sums{};
    for (int i = 0; i < kRegionSide * kRegionSide; ++i) {
      const int row = region / kRegionsAlong * kRegionSide + i / kRegionSide;
      const int column = region % kRegionsAlong * kRegionSide + i % kRegionSide;
      const auto [x, y] =
          grid_sample(around, heading, row, column, weights[row * kGridSide + column]);
      const std::size_t for_x = y < 0 ? per_region - 4 : 0;
      const std::size_t for_y = x < 0 ? per_region - 4 : 0;
      sums[for_x] += x;
      sums[for_y + 1] += y;
      sums[for_x + 2] += std::abs(x);
      sums[for_y + 3] += std::abs(y);
    }
    next = std::copy_n(sums.begin(), per_region, next);
    const auto square = [&](std::size_t i) { return Planar{sums[i], sums[i + 4]}.squared(); };
    energy += square(0) + square(1) + square(2) + square(3);
  }
  const float to_norm = energy > 0 ? 1 / std::sqrt(energy) : 0;
  for (float& value : descriptor) value *= to_norm;
}

float degrees_of(Planar heading) {
  const float angle = std::atan2(heading.y, heading.x) * (180 / std::numbers::pi_v<float>);
  const float turned = angle < 0 ? angle + 360 : angle;
  return turned < 360 ? turned : 0;
}

void describe_peaks(const RawCall& call) {
  const auto length = static_cast<std::size_t>(call.attribute("length"));
  const bool upright = call.attribute("upright") != 0;
  const int height = call.size("height");
  const int width = call.size("width");
  for_each_task(call.size("capacity"), [&](int task) {
    const auto row = static_cast<std::size_t>(task);
    const std::int32_t* peak = call.operand<std::int32_t>(1) + row * kernels::kPeakValues;
    const std::span result(call.result<float>() + row * (length + 1), length + 1);
    if (peak[2] == 0) {
      std::ranges::fill(result, 0.0F);
      return;
    }
    const Neighborhood around{
        .sums = call.operand<std::uint32_t>(0),
        .height = height,
        .width = width,
        .centre = {std::bit_cast<float>(peak[0]), std::bit_cast<float>(peak[1])},
        .scale = std::bit_cast<float>(peak[2]) * (1.2F / 9)};
    const Planar heading =
        upright ? Planar{1, 0}
                : orientation(around, call.operand<float>(2), call.operand<float>(3));
    describe(around, heading, call.operand<float>(4), result.first(length));
    result.back() = degrees_of(heading);
  });
}

}  // namespace

std::unique_ptr<Routine> prepare_surf_descriptors(const ir::HostKernel& kernel) {
  return prepare_raw(kernel, describe_peaks);
}

}  // namespace pixweld::host
