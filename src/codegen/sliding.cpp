#include "codegen/sliding.hpp"

#include "ir/placement.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {

std::optional<Sliding> arrange_sliding(const ir::Graph& graph, int id, const ir::Target& target) {
  if (!graph[id].stages.empty()) return std::nullopt;
  const ir::FlatMap map = ir::place(graph, id);
  const std::optional<ir::Window> placed = ir::find_window(map.value);
  if (!placed || !ir::can_slide(map, target)) return std::nullopt;
  const LoopNest loops = arrange_loops_along(map, placed->y, placed->x);
  const std::optional<ir::Window> window = ir::find_window(loops.store.value);
  if (!window) return std::nullopt;

  const ir::Extents longer = window->term_extents(loops.extents());
  LoopNest terms = loops;
  terms.rows = longer[kRow];
  terms.columns = longer[kColumn];
  terms.store = {.position = 0, .value = ir::substitute(window->term, ir::indices(longer))};

  const DType dtype = window->sum->dtype;
  const ir::Expr sum = ir::load(-1, dtype, {0}, window->sum->range);
  LoopNest result = loops;
  result.store.value = ir::replace(loops.store.value, {{window->sum, sum}});
  return Sliding{.loops = loops,
                 .window = *window,
                 .size = {window->height, window->width},
                 .terms = Stage::whole(terms, dtype),
                 .result = Stage::whole(result, graph[id].dtype),
                 .sum = sum};
}

}  // namespace pixweld::codegen
