// Sums over a window that moves with the pixel. Neighbouring windows share all but a row or a
// column, so running sums give them at a cost that doesn't depend on the window's size.
#pragma once

#include <optional>

#include "ir/plan.hpp"
#include "ir/target.hpp"

namespace pixweld::ir {

struct Window {
  /// The two nested reductions, of int32 or int64. Floats would carry their errors along.
  Expr sum;
  /// The coordinates that it moves with; y comes before x.
  int y = 0;
  int x = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// The sum at (y, x) is that of this from (y, x) to (y + height - 1, x + width - 1).
  Expr term{};

  /// The sizes that `term` runs over, for a Map of this shape.
  [[nodiscard]] Extents term_extents(Extents shape) const;
};

/// The window of a Map's expression, if it has just one.
std::optional<Window> find_window(const Expr& value);

/// The columns whose sums one work-item of a GPU keeps.
inline constexpr std::int64_t kSlidingColumns = 4;
/// The arrays in which a work-group adds up its items' totals, four at a time.
inline constexpr std::int64_t kSlidingLevels = 3;

/// Whether a GPU's work-group of this size is wide enough for the window, and fits local memory.
bool fits_group(const Window& window, const Extents& shape, std::int64_t items,
                const Target& target);
/// The largest such size, or 0.
std::int64_t sliding_items(const Window& window, const Extents& shape, const Target& target);
/// Whether the Map has a window that the target can slide.
bool can_slide(const FlatMap& map, const Target& target);

}  // namespace pixweld::ir
