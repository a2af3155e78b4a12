#include <algorithm>
#include <set>

#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

double real(std::int64_t value) { return static_cast<double>(value); }

int input_lanes(const Convolution& problem) { return problem.group_channels() % 4 == 0 ? 4 : 1; }

struct Tiling {
  std::int64_t pixels = 0;
  std::int64_t filters = 0;
  std::int64_t rows = 0;
  std::int64_t slices = 0;
  std::int64_t step = 0;
  /// With virtual padding, the tile's width; else 0.
  std::int64_t width = 0;
  bool sub_groups = false;

  static Tiling from(const ir::Attributes& tunables) {
    const auto width = tunables.find("tile_width");
    return {.pixels = tunables.at("tile_pixels"),
            .filters = tunables.at("tile_filters"),
            .rows = tunables.at("rows"),
            .slices = tunables.at("slices"),
            .step = tunables.at("step"),
            .width = width == tunables.end() ? 0 : width->second,
            .sub_groups = tunables.contains("sub_groups")};
  }

  [[nodiscard]] Candidate candidate(double cycles) const {
    Candidate result{.tunables = {{"tile_pixels", pixels},
                                  {"tile_filters", filters},
                                  {"rows", rows},
                                  {"slices", slices},
                                  {"step", step}},
                     .cycles = cycles};
    if (slices > 1) result.features.emplace_back("split_k");
    if (width != 0) {
      result.tunables["tile_width"] = width;
      result.features.emplace_back("virtual_padding");
    }
    if (sub_groups) {
      result.tunables["sub_groups"] = 1;
      result.features.emplace_back("sub_groups");
    }
    return result;
  }

  [[nodiscard]] std::int64_t items() const { return filters / 4 * (pixels / rows) * slices; }
  /// The window's taps that one round serves.
  [[nodiscard]] std::int64_t taps(const Convolution& problem) const {
    return width == 0 ? 1 : problem.kernel_height * problem.kernel_width;
  }
  [[nodiscard]] std::int64_t rounds(const Convolution& problem) const {
    return ceil_div(problem.depth() / taps(problem), step);
  }
  [[nodiscard]] std::int64_t staged_pixels(Convolution problem) const {
    if (width == 0) return pixels;
    problem.out_width = width;
    problem.out_height = pixels / width;
    return problem.span_x() * problem.span_y();
  }
  /// The tiles of a round, or the slices' partial sums, which take their place.
  [[nodiscard]] std::int64_t local_bytes(const Convolution& problem) const {
    if (sub_groups) return 0;
    const std::int64_t staged =
        staged_pixels(problem) * (step / 4 | 1) + taps(problem) * step * filters / 4;
    return 16 * std::max(staged, slices > 1 ? items() * rows : 0);
  }
  [[nodiscard]] std::int64_t strips(const Convolution& problem) const {
    if (width == 0) return ceil_div(problem.pixels(), pixels);
    return problem.batch * ceil_div(problem.out_height, pixels / width) *
           ceil_div(problem.out_width, width);
  }
  [[nodiscard]] std::int64_t groups(const Convolution& problem) const {
    return problem.groups * strips(problem) * ceil_div(problem.group_filters(), filters);
  }
};

constexpr double kProductsPerCycle = 128;
constexpr double kFloatsPerCycle = 8;
constexpr double kLatency = 700;

/// The busiest compute unit's groups: how many it has at a time, and how many such sets.
struct Residency {
  Residency(const Convolution& problem, const Tiling& tiling, const ir::Target& target) {
    // One figure for all tilings, as when the estimates were fitted.
    constexpr std::int64_t kFittedRegisterBytes = std::int64_t{4} * 85;
    const ir::Residents fitting = ir::likely_occupancy(
        target, tiling.items(),
        {.local_bytes = tiling.local_bytes(problem), .register_bytes = kFittedRegisterBytes});
    const std::int64_t per_unit = ceil_div(tiling.groups(problem), target.compute_units);
    groups = real(std::min(per_unit, fitting.groups));
    waves = real(per_unit) / groups;
  }

  double groups;
  double waves;
};

/// Estimated cycles on the busiest compute unit. The groups resident on a unit share its
/// arithmetic and its path to memory, and no round is shorter than the latency of a load.
double staged_cycles(const Convolution& problem, const Tiling& tiling, const ir::Target& target) {
  constexpr std::int64_t kItemsInStep = 32;
  const Residency resident(problem, tiling, target);
  const std::int64_t depth = tiling.taps(problem) * tiling.step;
  // Fewer rows mean more reads of local memory for each product.
  const double multiply = real(round_up(tiling.items(), kItemsInStep) * tiling.rows * 4 * depth) /
                          real(tiling.slices) / kProductsPerCycle * (1 + 3 / real(tiling.rows));
  const double fetch =
      real(tiling.staged_pixels(problem) * (input_lanes(problem) == 4 ? 1 : 3) * tiling.step +
           tiling.filters * depth) /
      kFloatsPerCycle;
  const double round = std::max(kLatency, resident.groups * multiply) + resident.groups * fetch / 2;
  const double finish =
      2 * kLatency + (tiling.slices > 1 ? resident.groups * real(tiling.items() * tiling.rows) / 4 +
                                              real(8 * tiling.slices)
                                        : 0);
  return resident.waves * (real(tiling.rounds(problem)) * round + finish);
}

/// Nothing is fetched ahead, so only other groups hide a load. Weights come mostly from the cache.
double sub_group_cycles(const Convolution& problem, const Tiling& tiling,
                        const ir::Target& target) {
  constexpr double kCacheLatency = 60;
  constexpr double kMissedWeights = 0.25;
  constexpr double kLikelyLanes = 16;
  const Residency resident(problem, tiling, target);
  const double multiply = real(tiling.pixels * tiling.filters * tiling.step) / kProductsPerCycle *
                          (1 + 3 / real(tiling.rows));
  const double fetch = (real(tiling.pixels) + kMissedWeights * real(tiling.filters)) *
                       real(tiling.step) / kFloatsPerCycle;
  const double turn =
      std::max(kCacheLatency + kLatency / kLikelyLanes + multiply, resident.groups * multiply) +
      resident.groups * fetch / 2;
  return resident.waves * (real(tiling.rounds(problem)) * turn + 2 * kLatency);
}

/// The 32-bit values that a work-item holds in its loop. Compilers lift each gather's place and
/// bounds out of the loop, so those count too. Checked against Intel's compiler for Skylake.
std::int64_t live_values(const Convolution& problem, const Tiling& tiling) {
  constexpr std::int64_t kOperandsAndCounters = 36;
  constexpr std::int64_t kPerGather = 6;
  constexpr std::int64_t kPerAddress = 2;
  const std::int64_t lanes = input_lanes(problem);
  const std::int64_t gathers =
      ceil_div(tiling.staged_pixels(problem) * tiling.step / lanes, tiling.items());
  const std::int64_t weights =
      ceil_div(tiling.taps(problem) * tiling.step * tiling.filters / 4, tiling.items());
  // Where products are unrolled, the next four weight vectors are read ahead.
  const bool reads_ahead = tiling.taps(problem) * tiling.step > 4 * tiling.slices;
  // Four sums, and the inputs that are read ahead. With virtual padding, those are most of what the
  // next tap reads again.
  const std::int64_t inputs_ahead = reads_ahead ? 4 : 0;
  const std::int64_t per_row = 4 + (tiling.width == 0 ? inputs_ahead : 3);
  return kOperandsAndCounters + (reads_ahead ? 16 : 0) + per_row * tiling.rows +
         gathers * (lanes + kPerGather) + weights * (4 + kPerAddress);
}

bool fits(const Convolution& problem, const Tiling& tiling, const ir::Target& target) {
  // Floats that a work-item holds for the next round.
  constexpr std::int64_t kMaxPrefetch = 32;
  const std::int64_t pixels = tiling.staged_pixels(problem);
  const std::int64_t weights = tiling.taps(problem) * tiling.step * tiling.filters;
  const std::int64_t partial =
      tiling.slices > 1 ? tiling.slices * tiling.pixels * tiling.filters : 0;
  if (target.register_bytes != 0 && 4 * live_values(problem, tiling) > target.register_bytes)
    return false;
  return tiling.items() >= 32 && tiling.items() <= std::min(256, target.max_group_size) &&
         4 * std::max(pixels * (tiling.step + 4) + weights, partial) <= target.local_memory_bytes &&
         pixels * tiling.step + weights <= kMaxPrefetch * tiling.items();
}

/// Adds the ways to divide a tile's sum among slices and rounds.
void add_staged(const Convolution& problem, Tiling tiling, const ir::Target& target,
                Candidates& all) {
  // With virtual padding, each channel of a round already brings a whole window of products.
  const std::int64_t largest_share = tiling.width == 0 ? 32 : 8;
  for (tiling.slices = 1; tiling.slices <= 64; tiling.slices *= 2) {
    for (std::int64_t share = 4; share <= largest_share; share *= 2) {
      tiling.step = tiling.slices * share;
      if (tiling.width != 0 && tiling.step >= 2 * round_up(problem.group_channels(), 4)) continue;
      if (fits(problem, tiling, target))
        all.push_back(tiling.candidate(staged_cycles(problem, tiling, target)));
    }
  }
}

/// The sizes up to `limit`, in multiples of `unit`, whose tiles waste little of `extent`.
std::set<std::int64_t> tile_sides(std::int64_t extent, std::int64_t unit, std::int64_t limit) {
  std::set<std::int64_t> sides;
  for (std::int64_t most = unit; most <= limit; most *= 2) {
    const std::int64_t side = even_part(extent, most, unit);
    if (4 * round_up(extent, side) <= 5 * extent) sides.insert(side);
  }
  return sides;
}

void add_virtually_padded(const Convolution& problem, const ir::Target& target, Candidates& all) {
  constexpr std::int64_t kMaxSide = 16;
  if (problem.kernel_height * problem.kernel_width == 1) return;
  for (std::int64_t rows = 2; rows <= 8; ++rows) {
    for (const std::int64_t width : tile_sides(problem.out_width, rows, kMaxSide)) {
      for (const std::int64_t height : tile_sides(problem.out_height, 1, kMaxSide)) {
        for (std::int64_t filters = 8; filters <= 128; filters *= 2) {
          add_staged(problem,
                     {.pixels = width * height, .filters = filters, .rows = rows, .width = width},
                     target, all);
        }
      }
    }
  }
}

void add_sub_groups(const Convolution& problem, const ir::Target& target, Candidates& all) {
  if (!target.has_sub_groups || input_lanes(problem) != 4) return;
  for (std::int64_t rows = 1; rows <= 8; rows *= 2) {
    for (std::int64_t items = 8; items <= std::min(64, target.max_group_size); items *= 2) {
      const Tiling tiling{.pixels = rows,
                          .filters = 4 * items,
                          .rows = rows,
                          .slices = 1,
                          .step = 4,
                          .sub_groups = true};
      all.push_back(tiling.candidate(sub_group_cycles(problem, tiling, target)));
    }
  }
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  if (target.kind != ir::DeviceKind::kGpu || !target.has_own_local_memory) return {};
  const Convolution problem = Convolution::from(kernel.attributes);
  Candidates all;
  for (std::int64_t pixels = 1; pixels <= 128; pixels *= 2) {
    for (std::int64_t filters = 8; filters <= 128; filters *= 2) {
      for (std::int64_t rows = 1; rows <= std::min<std::int64_t>(pixels, 8); rows *= 2) {
        add_staged(problem, {.pixels = pixels, .filters = filters, .rows = rows}, target, all);
      }
    }
  }
  add_virtually_padded(problem, target, all);
  add_sub_groups(problem, target, all);
  // Each block of filters computes the input again.
  const double input_cycles =
      input_work(kernel) * real(problem.pixels() * problem.depth()) / 100 / target.compute_units;
  for (Candidate& candidate : all) {
    const std::int64_t filters = candidate.tunables.at("tile_filters");
    // Timed on an H100, the estimates miss this much.
    candidate.cycles = 1.25 * candidate.cycles + (input_cycles > 0 ? 4000 : 2000);
    candidate.cycles += input_cycles * real(ceil_div(problem.group_filters(), filters));
  }
  return all;
}

void pack_weights(Setup& setup, const Convolution& problem, const Tiling& tiling) {
  const std::int64_t taps = tiling.taps(problem);
  const std::int64_t tap_depth = problem.depth() / taps;
  const Shape shape{problem.groups, tiling.rounds(problem) * taps * tiling.step,
                    round_up(problem.group_filters(), tiling.filters)};
  const ir::Access access{.lanes = 4, .reads = real(tiling.strips(problem))};
  setup.set_operand(kWeights, "weights", shape, access, [&](const ir::Indices& at) {
    const Expr filter =
        at[0] * problem.group_filters() + ir::min(at[2], problem.group_filters() - 1);
    const Expr tap = taps == 1 ? Expr(0) : at[1] / tiling.step % taps;
    const Expr depth =
        taps == 1 ? at[1] : at[1] / (tiling.step * taps) * tiling.step + at[1] % tiling.step;
    const Expr weight = weight_at(setup, filter, tap * tap_depth + ir::min(depth, tap_depth - 1));
    return ir::select((depth < tap_depth) & (at[2] < problem.group_filters()), weight, 0);
  });
}

void configure(Setup& setup, const ir::Target& /*target*/, const ir::Attributes& tunables) {
  const Convolution problem = flatten_pointwise(setup);
  const Tiling tiling = Tiling::from(tunables);
  pack_weights(setup, problem, tiling);

  ir::Kernel& kernel = setup.kernel();
  const double reads_in_block =
      tiling.width == 0
          ? real(problem.kernel_height * problem.kernel_width)
          : std::max(1.0, real(tiling.staged_pixels(problem)) /
                              real(tiling.pixels * problem.stride_y * problem.stride_x));
  kernel.operands[kInput].access = {
      .lanes = input_lanes(problem),
      .reads = reads_in_block * real(ceil_div(problem.group_filters(), tiling.filters))};
  kernel.store = {.lanes = problem.group_filters() % 4 == 0 ? 4 : 1};
  kernel.tunables.insert({{"input_lanes", input_lanes(problem)},
                          {"store_lanes", kernel.store.lanes},
                          {"padded", problem.padded() ? 1 : 0}});
  if (tiling.width != 0 && problem.padded()) kernel.padding = "virtual";
  setup.launch(tiling.groups(problem), tiling.items());
}

ir::GroupNeeds tiled_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  const Convolution problem = Convolution::from(kernel.attributes);
  const Tiling tiling = Tiling::from(kernel.tunables);
  return {.local_bytes = tiling.local_bytes(problem),
          .register_bytes = 4 * live_values(problem, tiling)};
}

}  // namespace

Implementation tiled_gemm() {
  return {.name = "tiled_gemm",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure,
          .needs = tiled_needs};
}

}  // namespace pixweld::kernels
