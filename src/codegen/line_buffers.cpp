// Images on CPUs. A work-item walks down a strip of rows, no wider than keeps its stages in the
// cache. Each stage runs ahead by its halo and keeps only the rows still needed, in a ring.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/cpu_strips.hpp"
#include "codegen/row_vectors.hpp"
#include "codegen/schedules.hpp"
#include "codegen/stages.hpp"
#include "ir/cost.hpp"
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
  return columns ? kernels::even_part(*columns, most, 64) : most;
}

/// `items` sets the strips' height, and `ring_kib`, the memory for their stages, their width.
ir::Attributes choose_strips(double work, bool has_stages, const ir::Target& target,
                             const Tunables& tunables) {
  constexpr std::int64_t kRingKib = 128;
  Tunables::Ranges ranges{{"items", cpu_item_choices(target)},
                          {"lanes", cpu_lane_choices(target)},
                          {"ring_kib", {kRingKib}}};
  if (has_stages) ranges["ring_kib"] = {16, 32, kRingKib};
  return tunables.choose("line_buffers",
                         {{"items", cpu_items(work, target)}, {"lanes", 0}, {"ring_kib", kRingKib}},
                         ranges);
}

}  // namespace

Generated line_buffers(Unit& unit, const ir::Graph& graph, std::vector<Stage> group,
                       const Tunables& tunables) {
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
    const auto& [rows, columns] = stage.area;
    const Expr begin = ir::max(left - stage.halo.x, columns.begin);
    const Expr end = left + ir::min(columns.end - left, width + stage.halo.x);
    const std::string row = emitter.value(y);
    emitter.open_guard(fmt::format(
        "if ({})", emitter.value((y >= ir::max(top - stage.halo.y, rows.begin)) & (y < rows.end))));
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
