// Images on GPUs. A work-group computes a tile, one stage after another, with the stages and their
// halos in local memory. An item computes a block of pixels from packed loads, with no border
// tests. What blocks can't cover, the frame of the image, is spread over the items pixel by pixel.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/narrow.hpp"
#include "codegen/schedules.hpp"
#include "codegen/stages.hpp"
#include "codegen/syntax.hpp"
#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

constexpr int kTile = kFirstFreeVariable;
constexpr int kTileRow = kTile + 1;
constexpr int kTileColumn = kTile + 2;
constexpr int kStep = kTile + 3;
// Items that run in step on most GPUs. It guides sizes only: no result depends on it.
constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kItems = 128;
constexpr std::int64_t kTallestBlock = 8;
constexpr double kMaxBlockCost = 2400;
// With more local memory than this, too few groups are resident.
constexpr std::int64_t kLocalBytes = 24576;

/// A stage's interior, where its code has no border tests.
struct Inner {
  ir::Interior rows;
  ir::Interior columns;
  LoopNest nest;

  explicit Inner(const LoopNest& whole)
      : rows(ir::interior(whole.store.value, kRow, whole.rows)),
        columns(ir::interior(rows.value, kColumn, whole.columns)),
        nest(whole) {
    nest.store.value = widened(columns.value);
  }

  [[nodiscard]] std::vector<Store> block(const Expr& top, const Expr& left,
                                         const ir::Reach& size) const {
    std::vector<Store> stores;
    for (std::int64_t i = 0; i < size.y * size.x; ++i) {
      std::ranges::copy(
          nest.at(ir::index(kPlane, nest.planes), top + i / size.x, left + i % size.x),
          std::back_inserter(stores));
    }
    return stores;
  }
};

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

/// Where a stage's pixels lie, relative to the tile's corner, and how they are cut up.
struct Region {
  ir::Reach before;
  ir::Reach size;
  ir::Reach block;
};

struct Tiling {
  ir::Reach tile;
  std::int64_t items = 0;
  std::vector<Region> regions;
  std::int64_t local_bytes = 0;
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
  const bool loops = !ir::find_all(nest.store.value, ir::Op::kReduce).empty();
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
  const bool loops = !ir::find_all(nest.store.value, ir::Op::kReduce).empty();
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
    if (fits(standard) && tiling_for(standard).local_bytes <= kLocalBytes) break;
  }
  if (!fits(standard)) standard["tallest_block"] = 1;
  return tiling_for(tunables.choose("local_tiles", standard,
                                    {{"tile_rows", {16, 32, 64}},
                                     {"tile_columns", {32, 64, 128, 256}},
                                     {"tallest_block", {2, 4, kTallestBlock}},
                                     {"items", {64, 128, 256}}},
                                    fits));
}

/// Along one axis: the part of a region inside the image, and the part of that which blocks cover.
struct Cover {
  Expr begin;
  Expr size;
  Expr blocks_begin;
  Expr blocks_size;

  Cover(const Expr& origin, std::int64_t length, std::int64_t block, const Expr& extent,
        const ir::Interior& inner) {
    begin = ir::max(origin, 0);
    const Expr end = ir::max(ir::min(origin + length, extent), begin);
    blocks_begin = ir::clamp(origin + parts_of(inner.begin - origin, block) * block, begin, end);
    size = end - begin;
    blocks_size =
        ir::clamp(origin + (inner.end - origin) / block * block, blocks_begin, end) - blocks_begin;
  }

  /// The place with this number among those that blocks don't cover.
  [[nodiscard]] Expr outside_blocks(const Expr& number) const {
    return begin + number + ir::select(begin + number < blocks_begin, 0, blocks_size);
  }
};

Expr lies_in(const Expr& start, std::int64_t length, const ir::Interior& inner) {
  return (start >= inner.begin) & (start + length <= inner.end);
}

class TileWriter {
 public:
  TileWriter(Emitter& emitter, const LoopNest& nest, const Region& region, const Expr& top,
             const Expr& left, std::int64_t items)
      : emitter_(emitter),
        nest_(nest),
        inner_(nest),
        region_(region),
        top_(top),
        left_(left),
        items_(items) {}

  void blocks() {
    const std::int64_t across = region_.size.x / region_.block.x;
    const std::int64_t count = region_.size.y / region_.block.y * across;
    open_loop(count);
    const Expr block = ir::index(kStep, count);
    const Expr y = top_ + block / across * region_.block.y;
    const Expr x = left_ + block % across * region_.block.x;
    const Expr inside =
        lies_in(y, region_.block.y, inner_.rows) & lies_in(x, region_.block.x, inner_.columns);
    if (ir::as_integer(inside) != 0) {
      emitter_.open_guard(fmt::format("if ({})", emitter_.value(inside)));
      emitter_.store(nest_.node, inner_.block(y, x, region_.block));
      emitter_.close();
    }
    emitter_.close();
  }

  void frame() {
    const Expr all_blocks =
        lies_in(top_, region_.size.y, inner_.rows) & lies_in(left_, region_.size.x, inner_.columns);
    // With no borders, only a block that straddles the image's edge leaves a frame.
    const bool exact = inner_.columns.value == nest_.store.value && top_ % region_.block.y == 0 &&
                       nest_.rows % region_.block.y == 0 && nest_.columns % region_.block.x == 0;
    if (exact || ir::as_integer(all_blocks) == 1) return;
    const Cover down(top_, region_.size.y, region_.block.y, nest_.rows, inner_.rows);
    const Cover across(left_, region_.size.x, region_.block.x, nest_.columns, inner_.columns);
    // First the whole rows above and below the blocks, then the ends of the rows beside them.
    const Expr in_whole_rows = (down.size - down.blocks_size) * across.size;
    const Expr ends = across.size - across.blocks_size;

    emitter_.open_guard(fmt::format("if (!{})", emitter_.value(all_blocks)));
    open_loop(in_whole_rows + down.blocks_size * ends);
    const Expr step = ir::index(kStep, region_.size.y * region_.size.x);
    const Expr whole = step < in_whole_rows;
    const Expr number = ir::max(ir::select(whole, step, step - in_whole_rows), 0);
    const Expr width = ir::max(ir::select(whole, across.size, ends), 1);
    emitter_.line(fmt::format("const int y = {};",
                              emitter_.value(ir::select(whole, down.outside_blocks(number / width),
                                                        down.blocks_begin + number / width))));
    emitter_.line(fmt::format("const int x = {};",
                              emitter_.value(ir::select(whole, across.begin + number % width,
                                                        across.outside_blocks(number % width)))));
    emitter_.bind(kRow, "y");
    emitter_.bind(kColumn, "x");
    emitter_.store(nest_.node,
                   nest_.at(ir::index(kPlane, nest_.planes), ir::index(kRow, nest_.rows),
                            ir::index(kColumn, nest_.columns)));
    emitter_.close();
    emitter_.close();
  }

 private:
  void open_loop(const Expr& count) {
    const std::string limit = emitter_.value(count);
    emitter_.open_guard(
        fmt::format("_Pragma(\"unroll 1\") for (int step = get_local_id(0); step < {}; step += {})",
                    limit, items_));
    emitter_.bind(kStep, "step");
  }

  Emitter& emitter_;
  const LoopNest& nest_;
  Inner inner_;
  const Region& region_;
  Expr top_;
  Expr left_;
  std::int64_t items_;
};

}  // namespace

Generated tiles(Unit& unit, const ir::Graph& graph, int root, const Tunables& tunables) {
  std::vector<Stage> group = arrange_group(graph, root, ir::kStageColumns);
  const Tiling tiling = choose_tiling(graph, group, unit.target(), tunables);
  const LoopNest result = group.back().nest;
  const ir::Extents grid{result.planes, parts_of(result.rows, tiling.tile.y),
                         parts_of(result.columns, tiling.tile.x)};
  const auto top = [&](std::size_t stage) {
    return ir::index(kTileRow, grid[1]) * tiling.tile.y - tiling.regions[stage].before.y;
  };
  const auto left = [&](std::size_t stage) {
    return ir::index(kTileColumn, grid[2]) * tiling.tile.x - tiling.regions[stage].before.x;
  };
  place_stages(group, [&](std::size_t stage, const Expr& row, const Expr& column) {
    return (row - top(stage)) * tiling.regions[stage].size.x + (column - left(stage));
  });

  Emitter emitter(unit);
  emitter.pack_accesses();
  for (std::size_t stage = 0; stage + 1 < group.size(); ++stage) {
    const ir::Reach& size = tiling.regions[stage].size;
    emitter.line(unit.declare_stage(group[stage].nest.node, group[stage].dtype, "__local",
                                    size.y * size.x * group[stage].nest.copies));
  }
  emitter.line("const int tile = get_group_id(0);");
  emitter.bind(kTile, "tile");
  const ir::Indices place = ir::unflatten(ir::index(kTile, ir::product(grid)), grid);
  emitter.bind(kPlane, emitter.value(place[0]));
  emitter.bind(kTileRow, emitter.value(place[1]));
  emitter.bind(kTileColumn, emitter.value(place[2]));
  for (std::size_t stage = 0; stage < group.size(); ++stage) {
    if (stage > 0) emitter.line("barrier(CLK_LOCAL_MEM_FENCE);");
    TileWriter writer(emitter, group[stage].nest, tiling.regions[stage], top(stage), left(stage),
                      tiling.items);
    writer.blocks();
    writer.frame();
  }

  const ir::Reach& block = tiling.regions.back().block;
  const std::string schedule = group.size() == 1
                                   ? fmt::format("register blocks of {}x{}", block.x, block.y)
                                   : fmt::format("local tiles of {}x{}, {} staged", tiling.tile.x,
                                                 tiling.tile.y, group.size() - 1);
  return unit.finish(kMapHeading + emitter.text() + "}\n", {ir::product(grid)}, {tiling.items},
                     schedule);
}

}  // namespace pixweld::codegen
