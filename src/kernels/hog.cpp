#include "kernels/hog.hpp"

#include <algorithm>

#include "base/types.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

// A tile of blocks. Its pixels and their two neighbours fill a GPU's group, or a CPU's vectors.
constexpr std::int64_t kTileItems = 128;
constexpr std::int64_t kTilePixelsOnCpu = 144;
constexpr std::int64_t kTileHeightOnGpu = 64;
constexpr std::int64_t kTileHeightOnCpu = 256;
// Rows of windows that share the blocks that an item loads.
constexpr std::int64_t kScoredRows = 4;
constexpr std::int64_t kScoringItems = 64;
constexpr std::int64_t kScoringTasksOnCpu = 32;
constexpr std::int64_t kGroupingItems = 512;
// The int32 in the template's Group.
constexpr std::int64_t kGroupWords = 8;

std::int64_t lanes_along_rows(const ir::Target& target) {
  return target.kind == ir::DeviceKind::kCpu && target.has_clang_vectors ? target.vector_lanes : 1;
}

/// The tunables of hog_blocks.cl for a tile that is `columns` blocks wide.
ir::Attributes tile_of(const ir::Attributes& problem, std::int64_t columns, std::int64_t lanes) {
  const std::int64_t stripes = ceil_div(problem.at("block_height"), problem.at("step_y"));
  const std::int64_t span =
      round_up((columns - 1) * problem.at("step_x") + problem.at("block_width"), lanes);
  return {{"lanes", lanes},
          {"columns", columns},
          {"column_pitch", round_up(columns, lanes)},
          {"span", span},
          {"sum_pitch", round_up(span + span / 8, 8)},
          {"stripes", stripes},
          {"quads", ceil_div(stripes * problem.at("cells_down"), 4)}};
}

std::int64_t local_bytes_of(const ir::Attributes& problem, const ir::Attributes& tile) {
  const std::int64_t bins = problem.at("bins");
  const std::int64_t features = problem.at("cells_across") * problem.at("cells_down") * bins;
  const std::int64_t lines = 4 * problem.at("channels") * (tile.at("span") + 2);
  const std::int64_t sums = 4 * tile.at("quads") * bins * tile.at("sum_pitch");
  const std::int64_t weights = 4 * tile.at("quads") * problem.at("step_y");
  const std::int64_t histograms = tile.at("stripes") * features * tile.at("column_pitch");
  return 4 * (lines + sums + weights + histograms);
}

/// Launches nothing if not even one block fits in local memory, which leaves the work to the twin.
void configure_blocks(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  ir::Kernel& kernel = setup.kernel();
  const ir::Attributes& problem = kernel.attributes;
  const std::int64_t width = problem.at("block_width");
  const std::int64_t pixels = std::max(cpu ? kTilePixelsOnCpu : kTileItems - 2, 2 * width);
  for (std::int64_t columns = (pixels - width) / problem.at("step_x") + 1; columns > 0; --columns) {
    ir::Attributes tile = tile_of(problem, columns, lanes_along_rows(target));
    if (local_bytes_of(problem, tile) > target.local_memory_bytes) continue;
    const std::int64_t height =
        std::max(cpu ? kTileHeightOnCpu : kTileHeightOnGpu, 2 * problem.at("block_height"));
    const std::int64_t rows = ceil_div(height, problem.at("step_y"));
    const std::int64_t items = items_in_group(target, kTileItems);
    const Expr across = parts_of(kernel.sizes.at("block_columns"), columns);
    const Expr tiles = across * parts_of(kernel.sizes.at("block_rows"), rows);
    tile.insert({{"rows", rows}, {"items", items}, {"tap_bits", kTapBits}});
    kernel.tunables = tile;
    kernel.sizes.insert({{"tiles_across", across}, {"tiles", tiles}});
    setup.launch(kernel.sizes.at("batch") * tiles * kernel.sizes.at("level_count"), items);
    return;
  }
}

void configure_scores(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  ir::Kernel& kernel = setup.kernel();
  const bool side_by_side = kernel.attributes.at("window_skip_x") == 1;
  const std::int64_t lanes = side_by_side ? lanes_along_rows(target) : 1;
  const std::int64_t items = items_in_group(target, kScoringItems);
  const std::int64_t tasks = items == 1 ? kScoringTasksOnCpu : items;
  kernel.tunables = {{"lanes", lanes}, {"rows", kScoredRows}, {"items", items}, {"tasks", tasks}};
  const Expr most = parts_of(kernel.sizes.at("window_rows"), kScoredRows) *
                    (kernel.sizes.at("window_pitch") / lanes);
  setup.launch(parts_of(most, tasks) * kernel.sizes.at("level_count"), items);
}

void configure_groups(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const std::int64_t items = items_in_group(target, target.has_atomics ? kGroupingItems : 1);
  const Expr windows = ir::max(setup.kernel().sizes.at("windows"), 1);
  setup.kernel().tunables = {{"items", items}, {"fields", kGroupFields}};
  for (const char* name : {"list", "parents", "heads", "links", "members"})
    setup.add_scratch(name, DType::kInt32, windows);
  setup.add_scratch("group_words", DType::kInt32, windows * kGroupWords);
  setup.launch(1, items);
}

ir::GroupNeeds blocks_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  return {.local_bytes = local_bytes_of(kernel.attributes, kernel.tunables)};
}

ir::GroupNeeds groups_needs(const ir::Kernel& /*kernel*/, std::string_view /*phase*/) {
  // Three counters.
  return {.local_bytes = 12};
}

Implementation only_way_to(const char* problem, decltype(Implementation::configure) configure,
                           decltype(Implementation::needs) needs = nullptr) {
  return {.name = problem,
          .problem = problem,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure,
          .needs = needs};
}

}  // namespace

Implementation hog_blocks() { return only_way_to(kHogBlocks, configure_blocks, blocks_needs); }
Implementation hog_scores() { return only_way_to(kHogScores, configure_scores); }
Implementation hog_groups() { return only_way_to(kHogGroups, configure_groups, groups_needs); }

}  // namespace pixweld::kernels
