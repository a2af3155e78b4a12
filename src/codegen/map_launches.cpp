#include "codegen/map_launches.hpp"

#include "codegen/schedules.hpp"
#include "codegen/shared_border.hpp"
#include "codegen/short_vectors.hpp"
#include "ir/placement.hpp"
#include "ir/sliding.hpp"

namespace pixweld::codegen {
namespace {

Generated schedule_map(Unit& unit, const ir::Graph& graph, int id, const Tunables& tunables,
                       bool shares_border) {
  const bool cpu = unit.target().kind == ir::DeviceKind::kCpu;
  const auto schedule_image = [&](auto work, const auto& schedule) {
    auto border = shares_border ? leave_border(graph, work) : std::nullopt;
    Generated generated = schedule(work);
    generated.border = std::move(border);
    return generated;
  };
  if (const auto sliding = arrange_sliding(graph, id, unit.target())) {
    return schedule_image(*sliding, [&](const Sliding& work) {
      return cpu ? sliding_strips(unit, work, tunables) : sliding_tiles(unit, work, tunables);
    });
  }
  if (graph[id].stages.empty()) {
    if (const auto rows = cpu ? std::nullopt : ir::as_rows(ir::place(graph, id)))
      return group_rows(unit, id, *rows);
    const LoopNest nest = arrange_loops(graph, id);
    if (!is_image_work(nest) || (!cpu && shares_reductions(nest, unit.target()))) {
      return cpu ? row_strips(unit, nest, tunables) : register_blocks(unit, nest, tunables);
    }
  }
  return schedule_image(
      arrange_group(graph, id, cpu ? 1 : ir::kStageColumns), [&](const std::vector<Stage>& work) {
        return cpu ? line_buffers(unit, graph, work, tunables) : tiles(unit, graph, work, tunables);
      });
}

}  // namespace

std::vector<Generated> map_launches(Unit unit, const ir::Graph& graph, int id,
                                    const Tunables& tunables, bool shares_border) {
  const ir::Target& target = unit.target();
  // Rows and sliding windows need their work-groups, where the device has room for their code.
  const auto stands_alone = [&] {
    return graph[id].stages.empty() && !ir::find_window(graph[id].value) &&
           !ir::as_rows(ir::place(graph, id));
  };
  if (target.max_instructions != 0 || (target.prefers_float4 && stands_alone()))
    return short_vectors(unit, graph, id, tunables);
  return {schedule_map(unit, graph, id, tunables, shares_border)};
}

}  // namespace pixweld::codegen
