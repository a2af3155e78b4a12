#include "codegen/tiling.hpp"

#include <algorithm>

#include "codegen/narrow.hpp"
#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/occupancy.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;

constexpr std::int64_t kItems = 128;
constexpr std::int64_t kTallestBlock = 8;
constexpr double kMaxBlockCost = 2400;

/// A block costs `fixed`, which its rows share, and `per_row` for each row.
struct BlockCost {
  double fixed = 0;
  double per_row = 0;

  BlockCost(const LoopNest& nest, std::int64_t columns) {
    // Finding the block and its addresses.
    constexpr double kSetUp = 60;
    const Inner inner(nest);
    const auto work = [&](std::int64_t rows) {
      std::vector<Expr> values;
      for (const Store& store :
           inner.block(ir::index(kRow, nest.rows) * 2, ir::index(kColumn, nest.columns) * columns,
                       {rows, columns})) {
        values.push_back(store.value);
      }
      return ir::work(values) + static_cast<double>(values.size());
    };
    const double two = work(2);
    per_row = (work(4) - two) / 2;
    fixed = std::max(two - 2 * per_row, 0.0) + kSetUp;
  }

  [[nodiscard]] double of(std::int64_t rows) const {
    return fixed + per_row * static_cast<double>(rows);
  }
  /// Larger blocks run out of registers, and out of the instruction cache.
  [[nodiscard]] bool allows(std::int64_t rows) const {
    return rows == 1 || of(rows) <= kMaxBlockCost;
  }
};

bool has_gathers(const LoopNest& nest) {
  return std::ranges::any_of(ir::find_all(nest.store.value, ir::Op::kLoad), [](const Expr& load) {
    return load->operands[0]->reads_memory && ir::depends_on(load, kColumn) &&
           dtype_size(load->dtype) < 8;
  });
}

/// Whether a row's pixels come from different rows, as in a rotation. Neighbouring items then need
/// neighbouring pixels, for their loads to share cache lines.
bool scatters(const LoopNest& nest) {
  return std::ranges::any_of(ir::find_all(nest.store.value, ir::Op::kLoad), [](const Expr& load) {
    return std::ranges::any_of(
        ir::to_linear(load->operands[0]).terms, [](const ir::Linear::Term& term) {
          return term.atom->reads_memory && ir::depends_on(term.atom, kRow) &&
                 ir::depends_on(term.atom, kColumn);
        });
  });
}

/// Blocks for a Map with no stages: wide enough for whole words, and a few words in flight.
ir::Attributes default_blocks(const Stage& stage, const ir::Target& target) {
  const LoopNest& nest = stage.nest;
  const auto bytes = nest.copies * static_cast<std::int64_t>(dtype_size(stage.dtype));
  // Sizes given at run time are taken to be large, since small images are quick anyway.
  const double items_to_fill = !ir::as_integer(nest.columns) ? 0 : 1024.0 * target.compute_units;
  const double pixels = ir::typical_count({nest.planes, nest.rows, nest.columns});
  const bool has_borders = Inner(nest).columns.value != nest.store.value;
  const bool loops = ir::has_reduction(nest.store.value);
  // Unaligned rows are stored bytewise, which is fast only if neighbouring items are close.
  const bool packs = nest.rows == 1 || ir::known_alignment(nest.columns) * bytes % 4 == 0;
  std::int64_t columns = loops || (bytes >= 4 && has_gathers(nest)) ||
                                 (bytes > 2 && !packs && !has_borders) || scatters(nest)
                             ? 1
                             : 4;
  if (columns == 4 && bytes <= 2 && !has_gathers(nest) && BlockCost(nest, 8).allows(4)) columns = 8;
  if (columns == 8 && bytes == 1 && nest.work() <= 20) columns = 16;
  const BlockCost cost(nest, columns);
  std::int64_t rows = 1;
  while (rows < kTallestBlock && !loops && cost.allows(2 * rows) &&
         cost.of(2 * rows) < 1.8 * cost.of(rows) &&
         static_cast<double>(2 * rows) <= ir::typical(nest.rows) &&
         pixels / static_cast<double>(2 * rows * columns) >= items_to_fill) {
    rows *= 2;
  }
  // Rows that share a chroma row, or differ by parity, go together.
  if (rows == 1 && !loops && ir::typical(nest.rows) >= 2 && divisor_of(nest.store.value, kRow) > 1)
    rows = 2;
  const std::int64_t items = std::min<std::int64_t>(kItems, target.max_group_size);
  const std::int64_t across = nest.rows == 1 ? items : std::min(items, kWarp);
  return {
      {"block_rows", rows}, {"block_columns", columns}, {"items", items}, {"items_across", across}};
}

Tiling tile_alone(const Stage& stage, const ir::Target& target, const Tunables& tunables) {
  const LoopNest& nest = stage.nest;
  const bool loops = ir::has_reduction(nest.store.value);
  std::map<std::int64_t, BlockCost> costs;
  const auto is_allowed = [&](const ir::Attributes& blocks) {
    constexpr std::int64_t kMostElements = 256;
    const std::int64_t rows = blocks.at("block_rows");
    const std::int64_t columns = blocks.at("block_columns");
    const std::int64_t down = blocks.at("items") / blocks.at("items_across");
    if (blocks.at("items") > target.max_group_size || down == 0 ||
        static_cast<double>(rows * down) > ir::typical(nest.rows)) {
      return false;
    }
    if (rows * columns == 1) return true;
    return !loops && rows * columns * nest.copies <= kMostElements &&
           costs.try_emplace(columns, nest, columns).first->second.of(rows) <= 2 * kMaxBlockCost;
  };
  const ir::Attributes chosen = tunables.choose("register_blocks", default_blocks(stage, target),
                                                {{"block_rows", {1, 2, 4, 8, 16}},
                                                 {"block_columns", {1, 2, 4, 8, 16}},
                                                 {"items", {64, 128, 256}},
                                                 {"items_across", {16, 32, 64, 128, 256}}},
                                                is_allowed);
  const ir::Reach block{chosen.at("block_rows"), chosen.at("block_columns")};
  const std::int64_t items = chosen.at("items");
  const std::int64_t across = chosen.at("items_across");
  const ir::Reach tile{items / across * block.y, across * block.x};
  return {.tile = tile, .items = items, .regions = {{.before = {}, .size = tile, .block = block}}};
}

/// The block height, up to `tallest`, that covers the rows at least cost.
std::int64_t block_rows(const BlockCost& cost, std::int64_t rows, std::int64_t across,
                        std::int64_t tallest, bool must_divide) {
  const auto total = [&](std::int64_t height) {
    return static_cast<double>(ceil_div(ceil_div(rows, height) * across, kWarp)) * cost.of(height);
  };
  std::int64_t best = 1;
  for (std::int64_t height = 2; height <= tallest && cost.allows(height); ++height) {
    if ((!must_divide || rows % height == 0) && total(height) < total(best)) best = height;
  }
  return best;
}

Tiling tile_group(const ir::Graph& graph, const std::vector<Stage>& group,
                  const std::vector<BlockCost>& costs, ir::Reach tile, std::int64_t tallest) {
  Tiling tiling{.tile = tile, .regions = std::vector<Region>(group.size())};
  for (std::size_t stage = group.size(); stage-- > 0;) {
    const ir::Reach& halo = group[stage].halo;
    // A reader's last block may hang below its halo, and read further down.
    std::int64_t bottom = tile.y + halo.y;
    for (std::size_t later = stage + 1; later < group.size(); ++later) {
      const auto read =
          ir::stencil_read(graph, graph[group[later].nest.node], group[stage].nest.node);
      const Region& reader = tiling.regions[later];
      if (read) bottom = std::max(bottom, reader.size.y - reader.before.y + read->reach.y);
    }
    const bool is_root = stage + 1 == group.size();
    const std::int64_t columns = tile.x + 2 * halo.x;
    const std::int64_t rows =
        block_rows(costs[stage], halo.y + bottom, columns / ir::kStageColumns, tallest, is_root);
    const ir::Reach size{round_up(halo.y + bottom, rows), columns};
    tiling.regions[stage] = {.before = halo, .size = size, .block = {rows, ir::kStageColumns}};
    if (!is_root) {
      tiling.local_bytes +=
          round_up(size.y * size.x * ir::pixel_bytes(graph[group[stage].nest.node]), 16);
    }
  }
  return tiling;
}

/// Whether its local memory lets more than half of a unit's threads run, or is not what stops them.
bool leaves_room(const Tiling& tiling, const ir::Target& target) {
  const ir::Residents residents =
      ir::likely_occupancy(target, tiling.items, {.local_bytes = tiling.local_bytes});
  return residents.shortage != ir::Shortage::kLocalMemory || residents.fraction > 0.5;
}

}  // namespace

Inner::Inner(const LoopNest& whole)
    : rows(ir::interior(whole.store.value, kRow, whole.rows)),
      columns(ir::interior(rows.value, kColumn, whole.columns)),
      nest(whole) {
  nest.store.value = widened(columns.value);
}

std::vector<Store> Inner::block(const Expr& top, const Expr& left, const ir::Reach& size) const {
  std::vector<Store> stores;
  for (std::int64_t i = 0; i < size.y * size.x; ++i) {
    std::ranges::copy(nest.at(ir::index(kPlane, nest.planes), top + i / size.x, left + i % size.x),
                      std::back_inserter(stores));
  }
  return stores;
}

Tiling choose_tiling(const ir::Graph& graph, const std::vector<Stage>& group,
                     const ir::Target& target, const Tunables& tunables) {
  if (group.size() == 1) return tile_alone(group[0], target, tunables);
  std::vector<BlockCost> costs;
  for (const Stage& stage : group) costs.emplace_back(stage.nest, ir::kStageColumns);
  const auto tiling_for = [&](const ir::Attributes& tiles) {
    Tiling tiling =
        tile_group(graph, group, costs, {tiles.at("tile_rows"), tiles.at("tile_columns")},
                   tiles.at("tallest_block"));
    tiling.items = tiles.at("items");
    return tiling;
  };
  const auto fits = [&](const ir::Attributes& tiles) {
    return tiles.at("items") <= target.max_group_size &&
           tiling_for(tiles).local_bytes <= target.local_memory_bytes;
  };

  ir::Attributes standard{{"tallest_block", kTallestBlock},
                          {"items", std::min<std::int64_t>(kItems, target.max_group_size)}};
  for (const ir::Reach tile : {ir::Reach{32, 128}, ir::Reach{32, 64}, ir::kSmallestTile}) {
    standard["tile_rows"] = tile.y;
    standard["tile_columns"] = tile.x;
    if (fits(standard) && leaves_room(tiling_for(standard), target)) break;
  }
  if (!fits(standard)) standard["tallest_block"] = 1;
  return tiling_for(tunables.choose("local_tiles", standard,
                                    {{"tile_rows", {16, 32, 64}},
                                     {"tile_columns", {32, 64, 128, 256}},
                                     {"tallest_block", {2, 4, kTallestBlock}},
                                     {"items", {64, 128, 256}}},
                                    fits));
}

}  // namespace pixweld::codegen
