#include "codegen/shared_border.hpp"

#include <algorithm>

#include "ir/placement.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;

/// Takes the border tests out of the nest, and gives the area in which they all pass.
Area drop_tests(LoopNest& nest) {
  const ir::Interior rows = ir::interior(nest.store.value, kRow, nest.rows);
  const ir::Interior columns = ir::interior(rows.value, kColumn, nest.columns);
  nest.store.value = columns.value;
  return {{rows.begin, rows.end}, {columns.begin, columns.end}};
}

Area grown(const Area& area, const ir::Reach& before, const ir::Reach& after) {
  return {{area.rows.begin - before.y, area.rows.end + after.y},
          {area.columns.begin - before.x, area.columns.end + after.x}};
}

Area shrunk(const Area& area, const ir::Reach& before, const ir::Reach& after) {
  return grown(area, {-before.y, -before.x}, {-after.y, -after.x});
}

Area common(const Area& a, const Area& b) {
  return {a.rows.within(b.rows), a.columns.within(b.columns)};
}

/// The same places, with 0 <= begin <= end <= length.
Stretch tidied(const Stretch& stretch, const Expr& length) {
  const Expr begin = ir::clamp(stretch.begin, 0, length);
  return {begin, ir::clamp(stretch.end, begin, length)};
}

class BorderBuilder {
 public:
  BorderBuilder(const ir::Graph& graph, int root) : graph_(graph), nodes_{root} {
    for (const int source : ir::step_sources(graph, root)) nodes_.push_back(source);
    border_.buffers = nodes_;
    for (const int stage : graph[root].stages) {
      nodes_.push_back(stage);
      border_.stage_bytes.push_back(ir::byte_size(graph[stage]));
    }
  }

  /// Has the host compute all of the nest that lies outside `hole`.
  void add(const LoopNest& nest, const Area& hole) {
    const Stretch rows = tidied(hole.rows, nest.rows);
    const Stretch columns = tidied(hole.columns, nest.columns);
    add_box(nest, {{0, rows.begin}, {0, nest.columns}});
    add_box(nest, {rows, {0, columns.begin}});
    add_box(nest, {rows, {columns.end, nest.columns}});
    add_box(nest, {{rows.end, nest.rows}, {0, nest.columns}});
  }

  ir::HostBorder finish() { return std::move(border_); }

 private:
  [[nodiscard]] int number_of(int node) const {
    return static_cast<int>(std::ranges::find(nodes_, node) - nodes_.begin());
  }

  void add_box(const LoopNest& nest, const Area& box) {
    const ir::Extents extents{nest.planes, ir::max(box.rows.end - box.rows.begin, 0),
                              ir::max(box.columns.end - box.columns.begin, 0), nest.copies};
    if (std::ranges::count(extents, Expr(0)) != 0) return;
    ir::Indices at = ir::indices(extents);
    at[kRow] = at[kRow] + box.rows.begin;
    at[kColumn] = at[kColumn] + box.columns.begin;
    const Expr value = ir::rewrite(nest.store.value, ir::Op::kLoad, [&](const Expr& load) {
      const ir::Node& source = graph_[load->id];
      return ir::load(number_of(load->id), load->dtype,
                      {source.is_stage ? ir::position(source, load->operands) : load->operands[0]},
                      load->range);
    });
    border_.maps.push_back({.extents = extents,
                            .value = ir::substitute(value, at),
                            .buffer = number_of(nest.node),
                            .position = ir::substitute(nest.store.position, at)});
  }

  const ir::Graph& graph_;
  /// In the order of the numbers that the Maps know them by.
  std::vector<int> nodes_;
  ir::HostBorder border_;
};

}  // namespace

std::optional<ir::HostBorder> leave_border(const ir::Graph& graph, std::vector<Stage>& group) {
  const std::vector<Stage> whole = group;
  Area interior = group.back().area;
  for (Stage& stage : group)
    interior = common(interior, shrunk(drop_tests(stage.nest), stage.halo, stage.halo));
  const auto value_of = [](const Stage& stage) { return stage.nest.store.value; };
  if (std::ranges::equal(group, whole, {}, value_of, value_of)) return std::nullopt;

  for (Stage& stage : group) stage.area = grown(interior, stage.halo, stage.halo);
  BorderBuilder builder(graph, group.back().nest.node);
  for (const Stage& stage : whole)
    builder.add(stage.nest, shrunk(interior, stage.halo, stage.halo));
  return builder.finish();
}

std::optional<ir::HostBorder> leave_border(const ir::Graph& graph, Sliding& sliding) {
  const Sliding whole = sliding;
  const ir::Reach rest{sliding.size.y - 1, sliding.size.x - 1};
  const Area interior =
      common(drop_tests(sliding.result.nest), shrunk(drop_tests(sliding.terms.nest), {}, rest));
  if (sliding.result.nest.store.value == whole.result.nest.store.value &&
      sliding.terms.nest.store.value == whole.terms.nest.store.value) {
    return std::nullopt;
  }
  sliding.result.area = interior;
  sliding.terms.area = grown(interior, {}, rest);
  BorderBuilder builder(graph, whole.result.nest.node);
  builder.add(whole.loops, interior);
  return builder.finish();
}

}  // namespace pixweld::codegen
