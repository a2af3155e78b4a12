#include <algorithm>

#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

struct Tiling {
  std::int64_t pixels = 0;
  std::int64_t filters = 0;
  std::int64_t rows = 0;
  std::int64_t slices = 0;
  std::int64_t step = 0;

  [[nodiscard]] std::int64_t items() const { return filters / 4 * (pixels / rows) * slices; }
  [[nodiscard]] std::int64_t local_bytes() const {
    return 4 * std::max(pixels * (step + 4) + step * filters,
                        slices > 1 ? slices * pixels * filters : 0);
  }
  [[nodiscard]] std::int64_t groups(const Convolution& problem) const {
    return problem.groups * ceil_div(problem.pixels(), pixels) *
           ceil_div(problem.group_filters(), filters);
  }
};

int input_lanes(const Convolution& problem) { return problem.group_channels() % 4 == 0 ? 4 : 1; }

/// Estimated cycles on the busiest compute unit. The groups resident on a unit share its
/// arithmetic and its path to memory, and no round is shorter than the latency of a load.
double cycles(const Convolution& problem, const Tiling& tiling, const ir::Target& target) {
  constexpr double kProductsPerCycle = 128;
  constexpr double kFloatsPerCycle = 8;
  constexpr double kLatency = 700;
  constexpr std::int64_t kResidentItems = 768;
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };

  const std::int64_t per_unit = ceil_div(tiling.groups(problem), target.compute_units);
  const std::int64_t resident =
      std::min(per_unit, std::max<std::int64_t>(kResidentItems / tiling.items(), 1));
  // Fewer rows mean more reads of local memory for each product.
  const double multiply = real(tiling.pixels * tiling.filters * tiling.step) / kProductsPerCycle *
                          (1 + 3 / real(tiling.rows));
  const double fetch =
      real((tiling.pixels * (input_lanes(problem) == 4 ? 1 : 3) + tiling.filters) * tiling.step) /
      kFloatsPerCycle;
  const double round = std::max(kLatency, real(resident) * multiply) + real(resident) * fetch / 2;
  const double finish =
      2 * kLatency + (tiling.slices > 1
                          ? real(resident * tiling.items() * tiling.rows / 4 + 8 * tiling.slices)
                          : 0);
  return real(per_unit) / real(resident) *
         (real(ceil_div(problem.depth(), tiling.step)) * round + finish);
}

bool fits(const Tiling& tiling, const ir::Target& target) {
  // Floats that a work-item holds for the next round.
  constexpr std::int64_t kMaxPrefetch = 32;
  return tiling.items() >= 32 && tiling.items() <= std::min(256, target.max_group_size) &&
         tiling.local_bytes() <= target.local_memory_bytes &&
         (tiling.pixels + tiling.filters) * tiling.step <= kMaxPrefetch * tiling.items();
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  if (target.kind != ir::DeviceKind::kGpu) return {};
  const Convolution problem = Convolution::from(kernel.attributes);
  // Each block of filters computes the input again.
  const double input_cycles = input_work(kernel) *
                              static_cast<double>(problem.pixels() * problem.depth()) / 256 /
                              target.compute_units;
  Candidates all;
  for (std::int64_t pixels = 1; pixels <= 128; pixels *= 2) {
    for (std::int64_t filters = 8; filters <= 128; filters *= 2) {
      for (std::int64_t rows = 1; rows <= std::min<std::int64_t>(pixels, 8); rows *= 2) {
        for (std::int64_t slices = 1; slices <= 64; slices *= 2) {
          for (const std::int64_t share : {4, 8, 16, 32}) {
            const Tiling tiling{pixels, filters, rows, slices, slices * share};
            if (!fits(tiling, target)) continue;
            all.push_back({.tunables = {{"tile_pixels", pixels},
                                        {"tile_filters", filters},
                                        {"rows", rows},
                                        {"slices", slices},
                                        {"step", tiling.step}},
                           .cycles = cycles(problem, tiling, target) +
                                     input_cycles * static_cast<double>(ceil_div(
                                                        problem.group_filters(), filters))});
            if (slices > 1) all.back().features = {"split_k"};
          }
        }
      }
    }
  }
  return all;
}

void pack_weights(Setup& setup, const Convolution& problem, const Tiling& tiling) {
  const Shape shape{problem.groups, round_up(problem.depth(), tiling.step),
                    round_up(problem.group_filters(), tiling.filters)};
  const ir::Access access{.lanes = 4,
                          .reads = static_cast<double>(ceil_div(problem.pixels(), tiling.pixels))};
  setup.set_operand(kWeights, "weights", shape, access, [&](const ir::Indices& at) {
    const Expr filter =
        at[0] * problem.group_filters() + ir::min(at[2], problem.group_filters() - 1);
    const Expr weight = weight_at(setup, filter, ir::min(at[1], problem.depth() - 1));
    return ir::select((at[1] < problem.depth()) & (at[2] < problem.group_filters()), weight, 0);
  });
}

void configure(Setup& setup, const ir::Target& /*target*/, const ir::Attributes& tunables) {
  const Convolution problem = flatten_pointwise(setup);
  const Tiling tiling{tunables.at("tile_pixels"), tunables.at("tile_filters"), tunables.at("rows"),
                      tunables.at("slices"), tunables.at("step")};
  pack_weights(setup, problem, tiling);

  ir::Kernel& kernel = setup.kernel();
  const std::int64_t reads = problem.kernel_height * problem.kernel_width *
                             ceil_div(problem.group_filters(), tiling.filters);
  kernel.operands[kInput].access = {.lanes = input_lanes(problem),
                                    .reads = static_cast<double>(reads)};
  kernel.store = {.lanes = problem.group_filters() % 4 == 0 ? 4 : 1};
  kernel.tunables.insert({{"input_lanes", input_lanes(problem)},
                          {"store_lanes", kernel.store.lanes},
                          {"padded", problem.padded() ? 1 : 0}});
  setup.launch(tiling.groups(problem), tiling.items());
}

}  // namespace

Implementation tiled_gemm() {
  return {.name = "tiled_gemm",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
