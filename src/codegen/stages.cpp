#include "codegen/stages.hpp"

#include "ir/rewrite.hpp"

namespace pixweld::codegen {

using ir::Expr;

std::vector<Stage> arrange_group(const ir::Graph& graph, int root, std::int64_t granule) {
  const std::vector<ir::Reach> halos = ir::stage_halos(graph, graph[root], granule);
  std::vector<Stage> group;
  for (const int id : graph[root].stages)
    group.push_back(Stage::whole(arrange_loops(graph, id), graph[id].dtype, halos[group.size()]));
  group.push_back(Stage::whole(arrange_loops(graph, root), graph[root].dtype));
  return group;
}

void place_stages(std::vector<Stage>& group,
                  const std::function<Expr(std::size_t, const Expr&, const Expr&)>& place) {
  for (std::size_t stage = 0; stage + 1 < group.size(); ++stage) {
    LoopNest& nest = group[stage].nest;
    nest.store.position =
        place(stage, ir::index(kRow, nest.rows), ir::index(kColumn, nest.columns)) * nest.copies +
        ir::index(kCopy, nest.copies);
    for (std::size_t later = stage + 1; later < group.size(); ++later) {
      Expr& value = group[later].nest.store.value;
      value = ir::rewrite(value, ir::Op::kLoad, [&](const Expr& load) {
        if (load->id != nest.node) return load;
        const ir::Indices& at = load->operands;
        const std::size_t y = at.size() == 4 ? 1 : 0;
        const Expr position =
            place(stage, at[y], at[y + 1]) * nest.copies + (at.size() == 2 ? 0 : at.back());
        return ir::load(load->id, load->dtype, {position}, load->range);
      });
    }
  }
}

}  // namespace pixweld::codegen
