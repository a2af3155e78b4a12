#include "ir/rows.hpp"

#include <algorithm>

#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

constexpr std::size_t kMostReductions = 4;
// A work-group would be mostly idle on a shorter row.
constexpr std::int64_t kShortestRow = 16;
// How much longer than its reductions a row may be, for the padding that a product asks for.
constexpr std::int64_t kMostPadding = 8;

Rows cut(const FlatMap& map, std::size_t axis, std::int64_t length) {
  Extents outer = map.extents;
  outer[axis] = outer[axis] / length;
  Indices at = unflatten(index(0, product(outer)), outer);
  at[axis] = at[axis] * length + index(1, length);
  return {.count = product(outer),
          .length = length,
          .position = substitute(map.position, at),
          .value = substitute(map.value, at)};
}

}  // namespace

std::optional<Rows> as_rows(const FlatMap& map) {
  const std::vector<Expr> loops = find_all(map.value, Op::kReduce);
  if (loops.empty() || loops.size() > kMostReductions || map.extents.empty()) return std::nullopt;
  std::int64_t terms = kShortestRow;
  for (const Expr& loop : loops)
    terms = std::max(terms, as_integer(loop->operands[1]).value_or(kMaxElements));

  std::size_t axis = map.extents.size() - 1;
  while (axis > 0 && as_integer(map.extents[axis]) == 1) --axis;
  const std::int64_t extent = as_integer(map.extents[axis]).value_or(0);
  for (std::int64_t length = terms; length <= std::min(extent, terms + kMostPadding); ++length) {
    if (extent % length != 0) continue;
    Rows rows = cut(map, axis, length);
    if (std::ranges::all_of(find_all(rows.value, Op::kReduce), [](const Expr& loop) {
          return loop->variables.empty() || loop->variables == std::vector{0};
        }))
      return rows;
  }
  return std::nullopt;
}

}  // namespace pixweld::ir
