#include "ir/sliding.hpp"

#include <algorithm>

#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

bool is_fixed_sum(const Expr& expr) {
  return expr->op == Op::kReduce && expr->combine == Op::kAdd && as_integer(expr->operands[1]) &&
         (expr->dtype == DType::kInt32 || expr->dtype == DType::kInt64);
}

/// If `term` has the counter only as a sum with one coordinate: that coordinate, which then stands
/// for the sum in `term`.
std::optional<int> absorb(Expr& term, const Expr& counter) {
  if (!depends_on(term, counter->id)) return std::nullopt;
  for (const Expr& coordinate : find_all(term, Op::kIndex)) {
    if (coordinate->id < 0 || coordinate->id >= kMaxRank) continue;
    const Expr place = coordinate + counter;
    const Expr longer = index(coordinate->id, place->range);
    const Expr absorbed = replace(term, {{coordinate, longer}, {counter, Expr(0)}});
    if (replace(absorbed, {{longer, place}}) != term) continue;
    term = absorbed;
    return coordinate->id;
  }
  return std::nullopt;
}

}  // namespace

Extents Window::term_extents(Extents shape) const {
  Expr& rows = shape[static_cast<std::size_t>(y)];
  Expr& columns = shape[static_cast<std::size_t>(x)];
  rows = rows + (height - 1);
  columns = columns + (width - 1);
  return shape;
}

std::optional<Window> find_window(const Expr& value) {
  std::vector<Expr> sums = find_all(value, Op::kReduce);
  std::erase_if(
      sums, [](const Expr& sum) { return !is_fixed_sum(sum) || !is_fixed_sum(sum->operands[2]); });
  if (sums.size() != 1) return std::nullopt;
  const Expr& outer = sums[0];
  const Expr& inner = outer->operands[2];
  if (outer->variables.empty() || is_in_loop(outer)) return std::nullopt;

  Expr term = inner->operands[2];
  const std::optional<int> y = absorb(term, outer->operands[0]);
  const std::optional<int> x = absorb(term, inner->operands[0]);
  if (!y || !x || *y == *x) return std::nullopt;
  Window window{.sum = outer,
                .y = *y,
                .x = *x,
                .height = outer->operands[1]->value.integer,
                .width = inner->operands[1]->value.integer,
                .term = term};
  if (window.y > window.x) {
    std::swap(window.y, window.x);
    std::swap(window.height, window.width);
  }
  return window;
}

bool fits_group(const Window& window, const Extents& shape, std::int64_t items,
                const Target& target) {
  std::int64_t channels = 1;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto size = as_integer(shape[static_cast<std::size_t>(axis)]);
    if (axis != window.y && axis != window.x && size && *size <= kShortAxis)
      channels = std::min(channels * *size, kShortAxis);
  }
  const std::int64_t bytes = (kSlidingColumns + kSlidingLevels) * items * channels *
                             static_cast<std::int64_t>(dtype_size(window.sum->dtype));
  // At least a quarter of the items have results.
  return items <= target.max_group_size && bytes <= target.local_memory_bytes &&
         4 * (window.width - 1) <= 3 * items * kSlidingColumns;
}

std::int64_t sliding_items(const Window& window, const Extents& shape, const Target& target) {
  for (const std::int64_t items : {256, 128, 64, 32, 16}) {
    if (fits_group(window, shape, items, target)) return items;
  }
  return 0;
}

bool can_slide(const FlatMap& map, const Target& target) {
  const std::optional<Window> window = find_window(map.value);
  return window &&
         (target.kind != DeviceKind::kGpu || sliding_items(*window, map.extents, target) != 0);
}

}  // namespace pixweld::ir
