// A Map that has a window (ir/sliding.hpp), taken apart for the two schedules that slide it.
#pragma once

#include "codegen/stages.hpp"
#include "ir/sliding.hpp"

namespace pixweld::codegen {

struct Sliding {
  /// The whole Map, with the window as its two loops.
  LoopNest loops;
  ir::Window window;
  ir::Reach size;
  /// The window at (y, x) adds these from (y, x) on, so they have more rows and columns.
  Stage terms;
  /// The Map, with `sum` in the place of the loops.
  Stage result;
  /// A load from no buffer.
  ir::Expr sum;
};

/// Nothing unless the Map has a window that the target can slide.
std::optional<Sliding> arrange_sliding(const ir::Graph& graph, int id, const ir::Target& target);

}  // namespace pixweld::codegen
