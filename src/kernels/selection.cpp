// Descriptors for ranking.cl and suppression.cl.
#include "kernels/selection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

// For GPUs.
constexpr std::int64_t kGroupSize = 512;
constexpr std::int64_t kLongestTile = 2048;
constexpr std::int64_t kEntryBytes = 8;
/// More tiles than this are merged in two steps.
constexpr std::int64_t kMostRunsAtOnce = 24;
constexpr std::int64_t kMergeGroupSize = 128;

/// The exponent of the least power of two that is at least `count`.
int bits_for(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

void configure_ranking(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  ir::Kernel& kernel = setup.kernel();
  const ir::Expr rows = kernel.sizes.at("rows");
  const std::int64_t length = kernel.attributes.at("length");
  const std::int64_t wanted = kernel.attributes.at("wanted");
  if (target.kind == ir::DeviceKind::kCpu) {
    kernel.tunables = {{"in_tiles", 0}};
    setup.add_scratch("heaps", DType::kUint64, rows * wanted);
    setup.launch(rows, 1);
    return;
  }

  int tile_bits = std::max(bits_for(std::min(length, kLongestTile)), 1);
  while ((kEntryBytes << tile_bits) > target.local_memory_bytes / 2 && tile_bits > 1) --tile_bits;
  const std::int64_t tile = std::int64_t{1} << tile_bits;
  const std::int64_t tiles = (length - 1) / tile + 1;
  const std::int64_t items = std::min({kGroupSize, tile / 2, std::int64_t{target.max_group_size}});
  const std::int64_t fan = tiles > kMostRunsAtOnce ? std::llround(std::sqrt(tiles)) : 1;
  kernel.tunables = {{"in_tiles", 1},
                     {"items", items},
                     {"tile_bits", tile_bits},
                     {"run_bits", std::min(bits_for(wanted), tile_bits)},
                     {"fan", fan}};
  setup.launch(rows * tiles, items, "sort");

  const std::int64_t merge_items = std::min<std::int64_t>(kMergeGroupSize, target.max_group_size);
  const auto merge = [&](const char* runs, std::int64_t span, const char* phase) {
    const ir::Expr entries = rows * (((length - 1) / span + 1) * std::min(wanted, span));
    setup.add_scratch(runs, DType::kUint32, entries * 2);
    setup.launch(parts_of(entries, merge_items), merge_items, phase);
  };
  if (fan > 1) merge("short_runs", tile, "merge");
  if (tiles > 1) merge("long_runs", tile * fan, "finish");
}

void configure_suppression(Setup& setup, const ir::Target& target,
                           const ir::Attributes& /*tunables*/) {
  ir::Kernel& kernel = setup.kernel();
  const ir::Expr lists = kernel.sizes.at("images") * kernel.sizes.at("lists");
  const ir::Expr candidates = lists * kernel.sizes.at("length");
  const std::int64_t items = items_in_group(target, kGroupSize);
  kernel.tunables = {{"items", items}};
  setup.add_scratch("waiting", DType::kInt32, candidates);
  setup.launch(lists, items);
}

ir::GroupNeeds ranking_needs(const ir::Kernel& kernel, std::string_view phase) {
  return {.local_bytes = phase == "sort" ? kEntryBytes << kernel.tunables.at("tile_bits") : 0};
}

ir::GroupNeeds suppression_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  // Two best keys and two winners.
  return {.local_bytes = kernel.tunables.at("items") == 1 ? 0 : 16};
}

}  // namespace

Implementation ranking() {
  return {.name = "ranking",
          .problem = kRanking,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure_ranking,
          .needs = ranking_needs};
}

Implementation suppression() {
  return {.name = "suppression",
          .problem = kSuppression,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure_suppression,
          .needs = suppression_needs};
}

}  // namespace pixweld::kernels
