#include <algorithm>
#include <bit>

#include "base/check.hpp"
#include "codegen/cpu_strips.hpp"
#include "codegen/schedules.hpp"
#include "ir/cost.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

constexpr std::int64_t kLanes = 16;
// A row is cut into chunks of this many columns when there are too few rows to share out.
constexpr std::int64_t kChunk = 1024;

class StripWriter {
 public:
  StripWriter(Unit& unit, const LoopNest& nest, std::int64_t lanes)
      : emitter_(unit), nest_(nest), lanes_(lanes) {}

  Emitter& emitter() { return emitter_; }

  /// Columns from `begin` to `end`, within `range`. There are at least `lanes` columns between
  /// the start of the range and `end`, so the last vector can move back to end there.
  void walk(const Expr& row, const std::string& begin, const std::string& end, ir::Interval range,
            std::int64_t lanes) {
    emitter_.open(fmt::format("for (int start = {}; start < {}; start += {})", begin, end, lanes));
    emitter_.line(fmt::format("const int x = MIN(start, {} - {});", end, lanes));
    emitter_.bind(1, "x");
    emitter_.bind(kLane, "");
    emitter_.set_lanes(static_cast<int>(lanes));
    const Expr first =
        ir::index(1, ir::Interval{range.low, range.high + 1 - static_cast<double>(lanes)});
    emitter_.store(nest_.node, nest_.at(row, first + lane_variable(static_cast<int>(lanes))));
    emitter_.close();
  }

  /// Whole rows of a fixed length, in pieces whose loads need no clamps.
  void walk_pieces(const Expr& row, const std::vector<std::int64_t>& cuts) {
    for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
      const auto lanes =
          std::bit_floor(static_cast<std::uint64_t>(std::min(cuts[i + 1] - cuts[i], lanes_)));
      walk(row, std::to_string(cuts[i]), std::to_string(cuts[i + 1]),
           {static_cast<double>(cuts[i]), static_cast<double>(cuts[i + 1] - 1)},
           static_cast<std::int64_t>(lanes));
    }
  }

  void walk_span(const Expr& row, const Expr& begin, const Expr& end) {
    const std::string from = emitter_.value(begin);
    const std::string to = emitter_.value(end);
    const ir::Interval range{0, nest_.columns->range.high - 1};
    if (nest_.columns->range.low >= static_cast<double>(lanes_))
      return walk(row, from, to, range, lanes_);
    emitter_.open(fmt::format("if ({} >= {})", to, lanes_));
    walk(row, from, to, range, lanes_);
    emitter_.close();
    emitter_.open(fmt::format("if ({} < {})", to, lanes_));
    walk(row, from, to, range, 1);
    emitter_.close();
  }

 private:
  Emitter emitter_;
  const LoopNest& nest_;
  std::int64_t lanes_;
};

/// Where to cut each row, or nothing if rows are not walked whole with a fixed length.
std::optional<std::vector<std::int64_t>> choose_cuts(const LoopNest& nest, bool few_rows) {
  // Each piece repeats the code, though mostly a simpler version of it.
  constexpr std::size_t kMaxSize = 2000;
  const auto columns = ir::as_integer(nest.columns);
  if (!columns) return std::nullopt;
  std::vector<std::int64_t> cuts = column_cuts(nest);
  const std::size_t size =
      static_cast<std::size_t>(nest.copies * (1 + ir::code_size(nest.store.value)));
  if (cuts.size() > 2 && (cuts.size() - 1) * size <= kMaxSize) return cuts;
  if (few_rows && *columns > kChunk) return std::nullopt;
  return std::vector<std::int64_t>{0, *columns};
}

}  // namespace

Generated row_strips(Unit& unit, const LoopNest& nest, const Tunables& tunables) {
  const double work = nest.work() * ir::typical_count({nest.lines(), nest.columns});
  const ir::Attributes chosen = tunables.choose(
      "row_strips", {{"items", cpu_items(work, unit.target())}, {"lanes", kLanes}},
      {{"items", cpu_item_choices(unit.target())}, {"lanes", {kLanes / 2, kLanes}}});
  const std::int64_t items = chosen.at("items");
  const bool few_rows = ir::typical(nest.lines()) < static_cast<double>(items);
  const auto cuts = choose_cuts(nest, few_rows);
  const Expr chunks = !cuts && few_rows ? parts_of(nest.columns, kChunk) : 1;
  const Expr strips = nest.lines() * chunks;
  const Expr share = parts_of(strips, items);

  StripWriter writer(unit, nest, chosen.at("lanes"));
  Emitter& emitter = writer.emitter();
  open_strips(emitter, 0, strips, share);
  const Expr strip = ir::index(0, strips);
  if (cuts) {
    writer.walk_pieces(strip, *cuts);
  } else if (chunks == 1) {
    writer.walk_span(strip, 0, nest.columns);
  } else {
    const Expr begin = strip % chunks * kChunk;
    writer.walk_span(nest.lines() == 1 ? 0 : strip / chunks, begin,
                     begin + ir::min(nest.columns - begin, kChunk));
  }
  emitter.close();
  return unit.finish(kMapHeading + emitter.text() + "}\n", {parts_of(strips, share)}, {1},
                     "row strips");
}

}  // namespace pixweld::codegen
