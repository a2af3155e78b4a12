// A fused group's Maps, for the two schedules that keep stages out of global memory.
#pragma once

#include <functional>

#include "codegen/loop_nest.hpp"
#include "ir/stencil.hpp"

namespace pixweld::codegen {

/// The rows or columns from `begin` to `end` - 1. There are none if `end` is not greater.
struct Stretch {
  ir::Expr begin;
  ir::Expr end;

  [[nodiscard]] Stretch within(const Stretch& other) const {
    return {ir::max(begin, other.begin), ir::min(end, other.end)};
  }
  /// Whether both ends are known to be multiples of `unit`.
  [[nodiscard]] bool is_cut_at(std::int64_t unit) const {
    return begin % unit == 0 && end % unit == 0;
  }
};

struct Area {
  Stretch rows;
  Stretch columns;
};

struct Stage {
  LoopNest nest;
  DType dtype = DType::kUint8;
  /// Pixels computed around those of the group's result.
  ir::Reach halo{};
  /// What the kernel computes: the whole image, unless the host has its border.
  Area area;

  static Stage whole(const LoopNest& nest, DType dtype, const ir::Reach& halo = {}) {
    return {nest, dtype, halo, {{0, nest.rows}, {0, nest.columns}}};
  }
};

/// The stages in the order that they are computed, then the root.
std::vector<Stage> arrange_group(const ir::Graph& graph, int root, std::int64_t granule);

/// Gives the stages their memory. `place` gives the position, in pixels, of a row and a column of
/// the image in the stage with that index.
void place_stages(std::vector<Stage>& group,
                  const std::function<ir::Expr(std::size_t stage, const ir::Expr& row,
                                               const ir::Expr& column)>& place);

}  // namespace pixweld::codegen
