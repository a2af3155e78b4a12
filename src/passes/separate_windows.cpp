// A window that can't slide would cost its whole area for each pixel. A Map of its columns' sums
// brings that down to its height and its width.
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "ir/sliding.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {

void separate_windows(ir::Graph& graph, const ir::Target& target, bool may_slide) {
  for (const int id : ir::live_nodes(graph)) {
    if (graph[id].kind != ir::NodeKind::kMap) continue;
    const std::optional<ir::Window> window = ir::find_window(graph[id].value);
    if (!window) continue;
    if (may_slide && ir::can_slide(ir::place(graph, id), target)) {
      ++graph.applied["sliding_windows"];
      continue;
    }
    const auto y = static_cast<std::size_t>(window->y);
    const auto x = static_cast<std::size_t>(window->x);
    ir::Extents shape = graph[id].shape;
    shape[x] = shape[x] + (window->width - 1);

    const ir::Expr row = graph.counter(window->height);
    ir::Indices at = ir::indices(shape);
    at[y] = at[y] + row;
    const ir::Expr sum =
        ir::reduce(ir::Op::kAdd, row, window->height, ir::substitute(window->term, at));
    const int columns = graph.add_map(shape, sum, id);
    graph[columns].layout = graph[id].layout;
    graph[columns].fusion_stop =
        "it holds the sums of a large window's columns, which neighbours share";

    const ir::Expr column = graph.counter(window->width);
    at = ir::indices(graph[id].shape);
    at[x] = at[x] + column;
    const ir::Expr total = ir::reduce(ir::Op::kAdd, column, window->width,
                                      ir::load(columns, sum->dtype, at, sum->range));
    graph[id].value = ir::replace(graph[id].value, {{window->sum, total}});
  }
}

}  // namespace pixweld::passes
