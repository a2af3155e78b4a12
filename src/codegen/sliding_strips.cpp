// Windows on CPUs. A work-item walks down a strip and keeps the sum of each of the window's
// columns: a row enters and a row leaves, in vectors. A running sum along those, with a pixel's
// channels in one vector, gives the row of windows that the results read.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/cpu_strips.hpp"
#include "codegen/row_vectors.hpp"
#include "codegen/schedules.hpp"
#include "codegen/syntax.hpp"
#include "ir/cost.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

constexpr int kStrip = kFirstFreeVariable;
constexpr int kLeft = kStrip + 1;
constexpr int kTurn = kStrip + 2;
// Names for the two arrays, which no node has.
constexpr int kColumnSums = 1 << 30;
constexpr int kWindowSums = kColumnSums + 1;
constexpr std::int64_t kWidest = 4096;

class StripWriter {
 public:
  StripWriter(Unit& unit, Emitter& emitter, const Sliding& sliding, const Expr& left,
              std::int64_t width)
      : unit_(unit),
        emitter_(emitter),
        sliding_(sliding),
        copies_(sliding.loops.copies),
        left_(left),
        // The running sum reads a pixel past the last.
        pitch_(round_up((width + sliding.size.x + 1) * copies_, 64)),
        column_type_(sliding.sum->dtype) {
    const ir::Interval term = sliding.terms.nest.store.value->range;
    if (term.low >= 0 && term.high * static_cast<double>(sliding.size.y) <= 65535)
      column_type_ = DType::kUint16;
    // A row's last vector overlaps the one before, so the sums can't change in place.
    emitter.line(unit.declare_stage(kColumnSums, column_type_, "__private", 2 * pitch_));
    emitter.line(unit.declare_stage(kWindowSums, sliding.sum->dtype, "__private", pitch_));
  }

  void clear() {
    emitter_.line(fmt::format("for (int i = 0; i < {}; ++i) {}[i] = 0;", 2 * pitch_,
                              unit_.buffer(kColumnSums, column_type_).buffer));
  }

  /// Moves the columns' sums down to end with the present row. They began with row `top`.
  void move_down(const Expr& top, const Stretch& columns) {
    LoopNest nest = sliding_.terms.nest;
    const Expr row = ir::index(kRow, nest.rows);
    const Expr entering = ir::cast(column_type_, nest.store.value);
    const Expr leaving = ir::select(
        row - sliding_.size.y >= top,
        ir::substitute(entering, kRow, ir::clamp(row - sliding_.size.y, top, nest.rows - 1)),
        ir::integer(column_type_, 0));
    const Expr before = ir::load(kColumnSums, column_type_, {(row + 1) % 2 * pitch_ + place(nest)});
    nest.node = kColumnSums;
    nest.store = {row % 2 * pitch_ + place(nest), before + (entering - leaving)};
    write_row(emitter_, nest, columns.begin, columns.end + (sliding_.size.x - 1), unit_.target(),
              0);
  }

  /// From the columns' sums that end with row `turn`.
  void sum_across(const Expr& turn, const Stretch& columns) {
    // Three channels move as four. The next pixel overwrites the fourth.
    const int lanes = copies_ == 3 ? 4 : static_cast<int>(copies_);
    const std::string type = value_type(sliding_.sum->dtype, lanes);
    const auto span = [&](int array, DType dtype, const Expr& start, std::int64_t pixels) {
      Span result = unit_.buffer(array, dtype);
      result.lanes = lanes;
      result.position = fmt::format("{} + (i + {}) * {}", emitter_.value(start), pixels, copies_);
      return result;
    };
    const Expr first = (columns.begin - left_) * copies_;
    const auto column = [&](std::int64_t pixels) {
      const std::string sum =
          load_text(unit_, span(kColumnSums, column_type_, turn % 2 * pitch_ + first, pixels));
      return lanes == 1 ? fmt::format("({}){}", type, sum)
                        : fmt::format("CONVERT({}, {})", type, sum);
    };
    emitter_.line(fmt::format("{0} total = ({0})(0);", type));
    emitter_.line(
        fmt::format("for (int i = 0; i < {}; ++i) total += {};", sliding_.size.x, column(0)));
    emitter_.open(fmt::format("_Pragma(\"unroll 4\") for (int i = 0; i < {}; ++i)",
                              emitter_.value(columns.end - columns.begin)));
    emitter_.line(store_text(unit_, span(kWindowSums, sliding_.sum->dtype, first, 0), "total"));
    emitter_.line(fmt::format("total += {} - {};", column(sliding_.size.x), column(0)));
    emitter_.close();
  }

  void results(const Stretch& columns, int lanes) {
    LoopNest nest = sliding_.result.nest;
    const Expr& sum = sliding_.sum;
    nest.store.value = ir::replace(
        nest.store.value, {{sum, ir::load(kWindowSums, sum->dtype, {place(nest)}, sum->range)}});
    write_row(emitter_, nest, columns.begin, columns.end, unit_.target(), lanes);
  }

 private:
  [[nodiscard]] Expr place(const LoopNest& nest) const {
    return (ir::index(kColumn, nest.columns) - left_) * copies_ + ir::index(kCopy, copies_);
  }

  Unit& unit_;
  Emitter& emitter_;
  const Sliding& sliding_;
  std::int64_t copies_;
  Expr left_;
  std::int64_t pitch_;
  DType column_type_;
};

}  // namespace

Generated sliding_strips(Unit& unit, const Sliding& sliding, const Tunables& tunables) {
  const ir::Target& target = unit.target();
  const LoopNest& nest = sliding.result.nest;
  const double work = (nest.work() + 3 * sliding.terms.nest.work()) *
                      ir::typical_count({nest.planes, nest.rows, nest.columns});
  const Tunables::Ranges ranges{{"items", cpu_item_choices(target)},
                                {"lanes", cpu_lane_choices(target)}};
  const ir::Attributes chosen =
      tunables.choose("sliding_strips", {{"items", cpu_items(work, target)}, {"lanes", 0}}, ranges);

  const auto known = ir::as_integer(nest.columns);
  const std::int64_t width = known ? kernels::even_part(*known, kWidest, 64) : kWidest;
  const Expr chunks = parts_of(nest.columns, width);
  const auto bands_for = [&](std::int64_t items) {
    return parts_of(items, ir::max(nest.planes * chunks, 1));
  };
  // Each band starts by adding up a whole window, so under a tall one each core gets fewer bands.
  const std::int64_t items = chosen.at("items");
  const Expr per_core = bands_for(target.compute_units);
  const Expr bands =
      ir::min(bands_for(items), per_core * ir::max(nest.rows / (4 * sliding.size.y * per_core), 1));
  const Expr height = parts_of(nest.rows, ir::max(bands, 1));
  const ir::Extents grid{nest.planes, parts_of(nest.rows, height), chunks};
  const Expr strips = ir::product(grid);
  const Expr share = parts_of(strips, items);

  Emitter emitter(unit);
  const Expr left = ir::index(kLeft, chunks) * width;
  StripWriter writer(unit, emitter, sliding, left, width);
  open_strips(emitter, kStrip, strips, share);
  const ir::Indices place = ir::unflatten(ir::index(kStrip, strips), grid);
  emitter.bind(kPlane, emitter.value(place[0]));
  emitter.bind(kLeft, emitter.value(place[2]));
  const Stretch rows =
      sliding.result.area.rows.within({place[1] * height, (place[1] + 1) * height});
  const Stretch columns = sliding.result.area.columns.within({left, left + width});

  emitter.open_guard(fmt::format(
      "if ({})", emitter.value((rows.begin < rows.end) & (columns.begin < columns.end))));
  writer.clear();
  emitter.open_guard(fmt::format("for (int turn = {}; turn < {}; ++turn)",
                                 emitter.value(rows.begin),
                                 emitter.value(rows.end + (sliding.size.y - 1))));
  emitter.bind(kTurn, "turn");
  emitter.open_guard("");
  emitter.bind(kRow, "turn");
  writer.move_down(rows.begin, columns);
  emitter.close();

  const Expr turn = ir::index(kTurn, sliding.terms.nest.rows);
  const Expr y = turn - (sliding.size.y - 1);
  const std::string row = emitter.value(y);
  emitter.open_guard(fmt::format("if ({})", emitter.value(y >= rows.begin)));
  emitter.bind(kRow, row);
  writer.sum_across(turn, columns);
  writer.results(columns, static_cast<int>(chosen.at("lanes")));
  for (int block = 0; block < 4; ++block) emitter.close();
  return unit.finish(kMapHeading + emitter.text() + "}\n", {parts_of(strips, share)}, {1},
                     fmt::format("row strips, sliding {}x{}", sliding.size.x, sliding.size.y));
}

}  // namespace pixweld::codegen
