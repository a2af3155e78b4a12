// Images on CPUs. A work-item walks down a strip of rows, no wider than keeps its stages in the
// cache. Each stage runs ahead by its halo and keeps only the rows still needed, in a ring. Vectors
// cover each row's interior with no border tests, and a scalar loop does its ends.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/narrow.hpp"
#include "codegen/schedules.hpp"
#include "codegen/stages.hpp"
#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

constexpr int kStrip = kFirstFreeVariable;
constexpr int kLeft = kStrip + 1;
constexpr int kTurn = kStrip + 2;

/// The rows that each stage keeps: from the oldest that a reader needs to its own newest.
std::vector<std::int64_t> ring_sizes(const ir::Graph& graph, const std::vector<Stage>& group) {
  std::vector<std::int64_t> sizes(group.size() - 1, 1);
  for (std::size_t stage = 0; stage < sizes.size(); ++stage) {
    for (std::size_t later = stage + 1; later < group.size(); ++later) {
      const auto read =
          ir::stencil_read(graph, graph[group[later].nest.node], group[stage].nest.node);
      if (read) {
        sizes[stage] =
            std::max(sizes[stage], group[stage].halo.y - group[later].halo.y + read->reach.y + 1);
      }
    }
  }
  return sizes;
}

/// As many lanes as fill a register with the narrowest type, or two with the widest; or
/// else the `tuned` number, if that is not 0.
int choose_lanes(const LoopNest& nest, std::int64_t granule, const ir::Target& target, int tuned) {
  constexpr int kStandard = 16;
  constexpr int kMost = 64;
  if (!target.has_clang_vectors) return kStandard;
  const int register_bytes = 4 * target.vector_lanes;
  int narrowest = 4;
  int widest = 1;
  bool plain = true;
  const Expr column = ir::index(kColumn, nest.columns) * granule + lane_variable(kStandard);
  const Expr value = narrowed(
      nest.at(ir::index(kPlane, nest.planes), ir::index(kRow, nest.rows), column)[0].value);
  ir::visit(value, [&](const Expr& part) {
    if (!ir::depends_on(part, kLane) || !part->reads_memory || part->dtype == DType::kBool) return;
    const int size = static_cast<int>(dtype_size(part->dtype));
    narrowest = std::min(narrowest, size);
    widest = std::max(widest, size);
    plain = plain && part->dtype != DType::kFloat16 &&
            (part->op != ir::Op::kLoad || lane_offsets(part->operands[0], kStandard));
  });
  int lanes = plain ? std::clamp(std::min(register_bytes / narrowest, 2 * register_bytes / widest),
                                 kStandard, kMost)
                    : kStandard;
  if (plain && tuned != 0) lanes = tuned;
  while (lanes > kStandard && 2 * lanes > ir::typical(nest.columns)) lanes /= 2;
  return lanes;
}

/// Columns `begin` to `end` of row "y".
void write_row(Emitter& emitter, const LoopNest& nest, const Expr& begin, const Expr& end,
               const ir::Target& target, int tuned_lanes) {
  const ir::Interior inner = ir::interior(nest.store.value, kColumn, nest.columns);
  LoopNest plain = nest;
  plain.store.value = inner.value;
  const std::optional<LoopNest> merged = nest.copies > 1 ? merge_copies(plain) : std::nullopt;
  const std::int64_t scale = merged ? nest.copies : 1;
  plain = merged.value_or(plain);
  // Vectors start where a subsampled plane's element does.
  const std::int64_t granule = merged ? 1 : divisor_of(inner.value, kColumn);
  const int lanes = choose_lanes(plain, granule, target, tuned_lanes);
  const Expr first = parts_of(ir::max(begin, inner.begin), granule) * granule;
  const Expr last = ir::min(end, inner.end) / granule * granule;
  const Expr has_vectors = (last - first) * scale >= lanes;
  const Expr plane = ir::index(kPlane, nest.planes);
  const Expr row = ir::index(kRow, nest.rows);

  if (ir::as_integer(has_vectors) != 0) {
    // The last vector moves back to end with the interior.
    const std::string from = emitter.value(first * scale / granule);
    const std::string to = emitter.value(last * scale / granule);
    const std::string stop =
        emitter.value(ir::select(has_vectors, last * scale / granule, first * scale / granule));
    emitter.open_guard(fmt::format("if ({} < {})", from, stop));
    emitter.open(
        fmt::format("for (int start = {}; start < {}; start += {})", from, to, lanes / granule));
    emitter.line(fmt::format("const int x = MIN(start, {} - {});", to, lanes / granule));
    emitter.bind(kColumn, "x");
    emitter.bind(kLane, "");
    emitter.set_lanes(lanes);
    std::vector<Store> stores =
        plain.at(plane, row, ir::index(kColumn, plain.columns) * granule + lane_variable(lanes));
    for (Store& store : stores) store.value = narrowed(store.value);
    emitter.store(nest.node, stores);
    emitter.set_lanes(1);
    emitter.close();
    emitter.close();
  }
  if (ir::as_integer(has_vectors) == 1 && first == begin && last == end) return;

  const Expr skipped = ir::select(has_vectors, last - first, 0);
  const std::string gap_start = emitter.value(first);
  const std::string gap = emitter.value(skipped);
  emitter.open_guard(fmt::format("for (int step = {}; step < {}; ++step)", emitter.value(begin),
                                 emitter.value(end - skipped)));
  emitter.line(fmt::format("const int x = step < {} ? step : step + {};", gap_start, gap));
  emitter.bind(kColumn, "x");
  emitter.store(nest.node, nest.at(plane, row, ir::index(kColumn, nest.columns)));
  emitter.close();
}

/// The most columns in a strip.
std::int64_t strip_width(const ir::Graph& graph, const std::vector<Stage>& group,
                         const std::vector<std::int64_t>& rings, std::int64_t ring_bytes) {
  constexpr std::int64_t kWidest = 16384;
  constexpr std::int64_t kNarrowest = 256;
  std::int64_t bytes = 1;
  for (std::size_t stage = 0; stage < rings.size(); ++stage)
    bytes += rings[stage] * ir::pixel_bytes(graph[group[stage].nest.node]);
  const std::int64_t most = std::clamp(ring_bytes / bytes / 64 * 64, kNarrowest, kWidest);
  const auto columns = ir::as_integer(group.back().nest.columns);
  return columns ? round_up(ceil_div(*columns, ceil_div(*columns, most)), 64) : most;
}

/// `items` sets the strips' height, and `ring_kib`, the memory for their stages, their width.
ir::Attributes choose_strips(double work, bool has_stages, const ir::Target& target,
                             const Tunables& tunables) {
  constexpr std::int64_t kRingKib = 128;
  Tunables::Ranges ranges{
      {"items", cpu_item_choices(target)}, {"lanes", {0}}, {"ring_kib", {kRingKib}}};
  if (target.has_clang_vectors) ranges["lanes"] = {0, 16, 32, 64};
  if (has_stages) ranges["ring_kib"] = {16, 32, kRingKib};
  return tunables.choose("line_buffers",
                         {{"items", cpu_items(work, target)}, {"lanes", 0}, {"ring_kib", kRingKib}},
                         ranges);
}

}  // namespace

Generated line_buffers(Unit& unit, const ir::Graph& graph, int root, const Tunables& tunables) {
  std::vector<Stage> group = arrange_group(graph, root, 1);
  const LoopNest result = group.back().nest;
  const std::vector<std::int64_t> rings = ring_sizes(graph, group);
  std::int64_t lead = 0;
  double work = 0;
  for (const Stage& stage : group) {
    lead = std::max(lead, stage.halo.y);
    work += stage.nest.work() * ir::typical_count({result.planes, result.rows, result.columns});
  }

  const ir::Attributes chosen = choose_strips(work, !rings.empty(), unit.target(), tunables);
  const std::int64_t width = strip_width(graph, group, rings, 1024 * chosen.at("ring_kib"));

  // Each band of rows recomputes the halo above and below it.
  const std::int64_t items = chosen.at("items");
  const Expr chunks = parts_of(result.columns, width);
  const Expr height =
      ir::max(parts_of(result.rows, parts_of(items, ir::max(result.planes * chunks, 1))),
              std::max<std::int64_t>(16 * lead, 1));
  const ir::Extents grid{result.planes, parts_of(result.rows, height), chunks};
  const Expr strips = ir::product(grid);
  const Expr share = parts_of(strips, items);

  const Expr left = ir::index(kLeft, chunks) * width;
  // A margin keeps the strip's own first pixel aligned.
  const auto margin = [&](std::size_t stage) { return round_up(group[stage].halo.x, 64); };
  const auto pitch = [&](std::size_t stage) { return width + 2 * margin(stage); };
  place_stages(group, [&](std::size_t stage, const Expr& row, const Expr& column) {
    return ir::max(row, 0) % rings[stage] * pitch(stage) + (column - left + margin(stage));
  });

  Emitter emitter(unit);
  for (std::size_t stage = 0; stage < rings.size(); ++stage) {
    emitter.line(unit.declare_stage(group[stage].nest.node, group[stage].dtype, "__private",
                                    rings[stage] * pitch(stage) * group[stage].nest.copies));
  }
  open_strips(emitter, kStrip, strips, share);
  const ir::Indices place = ir::unflatten(ir::index(kStrip, strips), grid);
  emitter.bind(kPlane, emitter.value(place[0]));
  emitter.bind(kLeft, emitter.value(place[2]));
  const Expr top = place[1] * height;
  const std::string bottom = emitter.value(top + ir::min(height, result.rows - top));
  emitter.open(
      fmt::format("for (int turn = {}; turn < {}; ++turn)", emitter.value(top - 2 * lead), bottom));
  emitter.bind(kTurn, "turn");
  for (const Stage& stage : group) {
    const Expr y =
        ir::index(kTurn, ir::Interval{-2.0 * static_cast<double>(lead), result.rows->range.high}) +
        stage.halo.y;
    const Expr begin = ir::max(left - stage.halo.x, 0);
    const Expr end = left + ir::min(result.columns - left, width + stage.halo.x);
    const std::string row = emitter.value(y);
    emitter.open_guard(fmt::format(
        "if ({})", emitter.value((y >= ir::max(top - stage.halo.y, 0)) & (y < result.rows))));
    emitter.bind(kRow, row);
    write_row(emitter, stage.nest, begin, end, unit.target(), static_cast<int>(chosen.at("lanes")));
    emitter.close();
  }
  emitter.close();
  emitter.close();
  return unit.finish(
      kMapHeading + emitter.text() + "}\n", {parts_of(strips, share)}, {1},
      rings.empty() ? "row strips" : fmt::format("row strips, {} staged", rings.size()));
}

}  // namespace pixweld::codegen
