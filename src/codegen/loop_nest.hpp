// A Map's axes, arranged for a schedule.
#pragma once

#include <vector>

#include "codegen/emitter.hpp"

namespace pixweld::codegen {

/// The variables of a LoopNest. Schedules number their own from kFirstFreeVariable.
inline constexpr int kPlane = 0;
inline constexpr int kRow = 1;
inline constexpr int kColumn = 2;
inline constexpr int kCopy = 3;
inline constexpr int kFirstFreeVariable = 4;

struct LoopNest {
  /// The node that it computes.
  int node = 0;
  /// The innermost long axis, which vectors lie along; the one outside it; and all the others.
  ir::Expr columns;
  ir::Expr rows;
  ir::Expr planes;
  /// Short axes, such as R, G and B, are unrolled so that they share their work.
  std::int64_t copies = 1;
  Store store;

  /// In the order of the variables.
  [[nodiscard]] ir::Extents extents() const { return {planes, rows, columns, copies}; }
  /// One store for each copy.
  [[nodiscard]] std::vector<Store> at(const ir::Expr& plane, const ir::Expr& row,
                                      const ir::Expr& column) const;
  /// For a schedule that counts the rows of all planes as one axis.
  [[nodiscard]] ir::Expr lines() const { return planes * rows; }
  [[nodiscard]] std::vector<Store> at(const ir::Expr& line, const ir::Expr& column) const;
  /// The cost of all of one pixel's copies, in the units of ir::work().
  [[nodiscard]] double work() const;
};

LoopNest arrange_loops(const ir::Graph& graph, int id);
/// With these two of the map's axes as the rows and the columns.
LoopNest arrange_loops_along(const ir::FlatMap& map, int y, int x);

/// The nest with its copies as columns of their own, if every access walks the two as one axis, as
/// a filter does that treats all channels alike.
std::optional<LoopNest> merge_copies(const LoopNest& nest);

/// The columns at which a comparison with the column changes its result, or a clamp starts or
/// stops to bite: where a concatenation's parts meet. Between them the loads are plain. Includes 0
/// and the column count, which must be fixed.
std::vector<std::int64_t> column_cuts(const LoopNest& nest);

/// Whether the nest has borders or small integers, which the image schedules are made for.
bool is_image_work(const LoopNest& nest);

}  // namespace pixweld::codegen
