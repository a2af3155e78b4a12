// Windows on GPUs. A work-group walks down a tile, and each item keeps the sums of four of the
// window's columns in registers. For each row the items publish those and their total. A window is
// then a run of totals, added up in blocks of 1, 4 and 16, and a few columns beyond them.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/narrow.hpp"
#include "codegen/schedules.hpp"
#include "codegen/syntax.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

constexpr int kTile = kFirstFreeVariable;
constexpr int kItem = kTile + 1;
constexpr int kTurn = kTile + 2;
constexpr int kWindowRow = kTile + 3;
constexpr std::int64_t kColumns = ir::kSlidingColumns;
constexpr std::int64_t kRadix = 4;
constexpr const char* kBarrier = "barrier(CLK_LOCAL_MEM_FENCE);";

class TileWriter {
 public:
  /// `x` is the item's first column, and `tile` the columns that the group has results for.
  TileWriter(Emitter& emitter, const Sliding& sliding, const Expr& x, const Stretch& tile,
             std::int64_t items)
      : emitter_(emitter),
        sliding_(sliding),
        copies_(sliding.loops.copies),
        type_(value_type(sliding.sum->dtype)),
        x_(x),
        results_(sliding.result.area.columns.within(tile)),
        terms_(sliding.terms.area.columns.within({tile.begin, tile.end + (sliding.size.x - 1)})),
        items_(items) {
    // A level costs a barrier and four loads.
    while (std::ssize(blocks_) < ir::kSlidingLevels &&
           2 * kRadix * blocks_.back() <= sliding.size.x / kColumns) {
      blocks_.push_back(kRadix * blocks_.back());
    }
  }

  void declare(Unit& unit) {
    const DType dtype = sliding_.sum->dtype;
    emitter_.line(unit.declare_local("columns", dtype, {kColumns * copies_, items_}));
    for (const std::int64_t block : blocks_)
      emitter_.line(unit.declare_local(fmt::format("totals{}", block), dtype, {copies_, items_}));
    // The sums of the columns, and of the windows.
    emitter_.note_variables(2 * kColumns * copies_ * static_cast<std::int64_t>(dtype_size(dtype)));
    for (std::int64_t i = 0; i < kColumns * copies_; ++i)
      emitter_.line(fmt::format("{} sum{} = 0;", type_, i));
  }

  /// Sums the columns of the window that starts at row `top`.
  void start(const Expr& top) {
    const Expr row = ir::index(kWindowRow, sliding_.size.y);
    change_sums([&](const LoopNest& nest, const Expr& x) {
      std::vector<Expr> sums;
      for (const Store& term : at(nest, top + row, x))
        sums.push_back(ir::reduce(ir::Op::kAdd, row, sliding_.size.y, term.value));
      return sums;
    });
  }

  /// Moves them on from the window that starts at row `top`.
  void move_down(const Expr& top) {
    change_sums([&](const LoopNest& nest, const Expr& x) {
      const std::vector<Store> leaving = at(nest, top, x);
      std::vector<Expr> changes;
      for (const Store& entering : at(nest, top + sliding_.size.y, x))
        changes.push_back(entering.value - leaving[changes.size()].value);
      return changes;
    });
  }

  void publish() {
    emitter_.line(kBarrier);
    for (std::int64_t copy = 0; copy < copies_; ++copy) {
      std::vector<std::string> own;
      for (std::int64_t i = copy; i < kColumns * copies_; i += copies_) {
        own.push_back(fmt::format("sum{}", i));
        emitter_.line(fmt::format("{} = sum{};", element("columns", i, 0, true), i));
      }
      emitter_.line(fmt::format("{} = {};", total(1, copy, 0, true), join(own, " + ")));
    }
    emitter_.line(kBarrier);
    for (std::size_t level = 1; level < blocks_.size(); ++level) {
      emitter_.open(fmt::format("if (item <= {})", items_ - blocks_[level]));
      for (std::int64_t copy = 0; copy < copies_; ++copy) {
        std::vector<std::string> parts;
        for (std::int64_t part = 0; part < kRadix; ++part)
          parts.push_back(total(blocks_[level - 1], copy, part * blocks_[level - 1]));
        emitter_.line(
            fmt::format("{} = {};", total(blocks_[level], copy, 0, true), join(parts, " + ")));
      }
      emitter_.close();
      emitter_.line(kBarrier);
    }
  }

  void results(const Expr& row) {
    const LoopNest& nest = sliding_.result.nest;
    open_if(x_ < results_.end);
    for (std::int64_t copy = 0; copy < copies_; ++copy) define_windows(copy);
    const Plain plain = plain_part(nest, results_);
    open_if(plain.applies);
    store(plain.nest, row, 0, kColumns);
    emitter_.close();
    open_if(!plain.applies);
    emitter_.mark_border();
    for (std::int64_t column = 0; column < kColumns; ++column) {
      open_if((x_ + column >= results_.begin) & (x_ + column < results_.end));
      store(nest, row, column, column + 1);
      emitter_.close();
    }
    emitter_.close();
    emitter_.close();
  }

  void open_if(const Expr& condition) {
    emitter_.open_guard(fmt::format("if ({})", emitter_.value(condition)));
  }

 private:
  /// A nest with no tests of the column, and whether it serves all of the item's columns.
  struct Plain {
    LoopNest nest;
    Expr applies;
  };

  [[nodiscard]] Plain plain_part(LoopNest nest, const Stretch& wanted) const {
    const ir::Interior inner = ir::interior(nest.store.value, kColumn, nest.columns);
    const Stretch plain = wanted.within({inner.begin, inner.end});
    nest.store.value = inner.value;
    return {nest, (x_ >= plain.begin) & (x_ + kColumns <= plain.end)};
  }

  static std::vector<Store> at(const LoopNest& nest, const Expr& row, const Expr& column) {
    return nest.at(ir::index(kPlane, nest.planes), row, column);
  }

  /// Adds what `change` gives for each column. One that no result needs repeats a neighbour.
  template <typename Change>
  void change_sums(const Change& change) {
    const Plain plain = plain_part(sliding_.terms.nest, terms_);
    for (const bool is_plain : {true, false}) {
      open_if(is_plain ? plain.applies
                       : (!plain.applies) & (x_ < terms_.end) & (terms_.begin < terms_.end));
      if (!is_plain) emitter_.mark_border();
      std::vector<Expr> changes;
      for (std::int64_t column = 0; column < kColumns; ++column) {
        const Expr x = x_ + column;
        std::ranges::copy(
            is_plain ? change(plain.nest, x)
                     : change(sliding_.terms.nest, ir::clamp(x, terms_.begin, terms_.end - 1)),
            std::back_inserter(changes));
      }
      int number = 0;
      for (const std::string& name : emitter_.values(changes))
        emitter_.line(fmt::format("sum{} += {};", number++, name));
      emitter_.close();
    }
  }

  void store(const LoopNest& nest, const Expr& row, std::int64_t first, std::int64_t end) {
    const Expr& sum = sliding_.sum;
    std::vector<Store> stores;
    for (std::int64_t column = first; column < end; ++column) {
      std::int64_t number = column * copies_;
      for (const Store& one : at(nest, row, x_ + column)) {
        const Expr window = ir::load(sum->id, sum->dtype, {number}, sum->range);
        emitter_.bind_result(window, fmt::format("window{}", number++));
        stores.push_back({one.position, widened(ir::replace(one.value, {{sum, window}}))});
      }
    }
    emitter_.store(nest.node, stores);
  }

  /// A local array's element for the item that is `items_on` after this one.
  std::string element(const std::string& array, std::int64_t row, std::int64_t items_on,
                      bool is_store = false) {
    emitter_.note_local(array, sliding_.sum->dtype,
                        ir::index(kItem, items_) + (row * items_ + items_on), is_store);
    return fmt::format("{}[{}][item + {}]", array, row, items_on);
  }

  std::string total(std::int64_t block, std::int64_t copy, std::int64_t items_on,
                    bool is_store = false) {
    return element(fmt::format("totals{}", block), copy, items_on, is_store);
  }

  void define_windows(std::int64_t copy) {
    const std::int64_t width = sliding_.size.x;
    const auto column = [&](std::int64_t columns_on) {
      return element("columns", columns_on % kColumns * copies_ + copy, columns_on / kColumns);
    };
    std::vector<std::string> parts;
    std::int64_t covered = 0;
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      for (; covered + *block * kColumns <= width; covered += *block * kColumns)
        parts.push_back(total(*block, copy, covered / kColumns));
    }
    for (; covered < width; ++covered) parts.push_back(column(covered));
    emitter_.line(fmt::format("const {} window{} = {};", type_, copy, join(parts, " + ")));
    for (std::int64_t i = 1; i < kColumns; ++i) {
      emitter_.line(fmt::format("const {0} window{1} = window{2} - sum{2} + {3};", type_,
                                i * copies_ + copy, (i - 1) * copies_ + copy,
                                column(width + i - 1)));
    }
  }

  Emitter& emitter_;
  const Sliding& sliding_;
  std::int64_t copies_;
  std::string type_;
  Expr x_;
  Stretch results_;
  Stretch terms_;
  std::int64_t items_;
  /// How many items' totals each level adds up.
  std::vector<std::int64_t> blocks_{1};
};

}  // namespace

Generated sliding_tiles(Unit& unit, const Sliding& sliding, const Tunables& tunables) {
  const ir::Target& target = unit.target();
  const LoopNest& nest = sliding.result.nest;
  const ir::Attributes chosen = tunables.choose(
      "sliding_tiles",
      {{"items", ir::sliding_items(sliding.window, nest.extents(), target)},
       {"items_per_unit", 1024}},
      {{"items", {64, 128, 256}}, {"items_per_unit", {256, 512, 768, 1024, 1536, 2048}}},
      [&](const ir::Attributes& tiles) {
        return ir::fits_group(sliding.window, nest.extents(), tiles.at("items"), target);
      });
  const std::int64_t items = chosen.at("items");

  // Tiles start on whole words of any pixel type.
  constexpr std::int64_t kGranule = 16;
  std::int64_t width = (items * kColumns - sliding.size.x + 1) / kGranule * kGranule;
  if (const auto known = ir::as_integer(nest.columns))
    width = kernels::even_part(*known, width, kGranule);
  const Expr across = parts_of(nest.columns, width);
  // Each tile starts by adding up a whole window, so there are only as many as fill the device.
  const std::int64_t groups = chosen.at("items_per_unit") * target.compute_units / items;
  const Expr down = ir::max(groups / ir::max(nest.planes * across, 1), 1);
  const Expr height =
      ir::max(parts_of(nest.rows, down), ceil_div(sliding.size.y, std::int64_t{16}));
  const ir::Extents grid{nest.planes, parts_of(nest.rows, height), across};

  const ir::Indices place = ir::unflatten(ir::index(kTile, ir::product(grid)), grid);
  const Stretch rows =
      sliding.result.area.rows.within({place[1] * height, (place[1] + 1) * height});
  const Expr left = place[2] * width;
  Emitter emitter(unit);
  emitter.pack_accesses();
  TileWriter writer(emitter, sliding, left + ir::index(kItem, items) * kColumns,
                    {left, left + width}, items);
  writer.declare(unit);
  emitter.line("const int tile = get_group_id(0);");
  emitter.line("const int item = get_local_id(0);");
  emitter.bind(kTile, "tile");
  emitter.bind(kItem, "item");
  emitter.sample(kTile, (grid[1] - 1) / 2 * across + (across - 1) / 2);
  emitter.sample(kItem, local_id());
  emitter.sample(kTurn, (grid[1] - 1) / 2 * height);
  emitter.bind(kPlane, emitter.value(place[0]));

  writer.open_if(rows.begin < rows.end);
  writer.start(rows.begin);
  emitter.close();
  emitter.open_guard(fmt::format("_Pragma(\"unroll 1\") for (int y = {}; y < {}; ++y)",
                                 emitter.value(rows.begin), emitter.value(rows.end)));
  emitter.bind(kTurn, "y");
  const Expr y = ir::index(kTurn, nest.rows);
  writer.publish();
  writer.results(y);
  writer.open_if(y + 1 < rows.end);
  writer.move_down(y);
  emitter.close();
  emitter.close();
  return unit.finish(
      kMapHeading + emitter.text() + "}\n", {ir::product(grid)}, {items},
      fmt::format("tiles of {} columns, sliding {}x{}", width, sliding.size.x, sliding.size.y));
}

}  // namespace pixweld::codegen
