#include "codegen/loop_nest.hpp"

#include <algorithm>
#include <set>

#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "ir/stencil.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using ir::Op;
using Axes = std::vector<std::size_t>;

std::size_t divisions(const Expr& expr) {
  return ir::find_all(expr, Op::kDiv).size() + ir::find_all(expr, Op::kMod).size();
}

/// Joins neighbouring axes wherever every load walks them as one.
ir::FlatMap merge_axes(ir::FlatMap map) {
  for (std::size_t inner = map.extents.size(); inner-- > 1;) {
    const Expr size = map.extents[inner];
    const auto outer = static_cast<std::ptrdiff_t>(inner) - 1;
    ir::Extents extents = map.extents;
    extents[inner - 1] = extents[inner - 1] * size;
    extents.erase(extents.begin() + outer + 1);
    ir::Indices old = ir::indices(extents);
    const Expr joined = old[inner - 1];
    old[inner - 1] = joined / size;
    old.insert(old.begin() + outer + 1, joined % size);
    const Expr value = ir::substitute(map.value, old);
    const Expr position = ir::substitute(map.position, old);
    if (divisions(value) > divisions(map.value) || divisions(position) > 0) continue;
    map = {.extents = extents, .value = value, .buffer = map.buffer, .position = position};
  }
  return map;
}

/// The map's axes that make up each of a nest's variables, outermost first.
using Roles = std::array<Axes, 4>;

/// From the inside out: short axes are unrolled while the code stays small, and the first two
/// others are the columns and the rows.
Roles roles_by_size(const ir::FlatMap& map) {
  constexpr int kMaxUnrolledSize = 4000;
  const std::int64_t budget =
      std::min<std::int64_t>(ir::kShortAxis, kMaxUnrolledSize / (ir::code_size(map.value) + 1));
  Roles roles;
  std::int64_t copies = 1;
  for (std::size_t axis = map.extents.size(); axis-- > 0;) {
    const std::int64_t size = ir::as_integer(map.extents[axis]).value_or(kMaxElements);
    int role = roles[kRow].empty() ? kRow : kPlane;
    if (roles[kColumn].empty()) role = kColumn;
    if (size == 1 || copies * size <= budget) {
      role = kCopy;
      copies *= size;
    }
    Axes& axes = roles.at(static_cast<std::size_t>(role));
    axes.insert(axes.begin(), axis);
  }
  return roles;
}

Roles roles_in_group(const ir::Node& node) {
  const std::vector<int> order = ir::memory_order(node);
  Roles roles;
  for (std::size_t loop = 0; loop < order.size(); ++loop) {
    int role = order[loop] == node.axes.batch ? kPlane : kCopy;
    if (order[loop] == node.axes.y) role = kRow;
    if (order[loop] == node.axes.x) role = kColumn;
    roles.at(static_cast<std::size_t>(role)).push_back(loop);
  }
  return roles;
}

/// Adds the columns where `a - b`, if it is linear in the column alone, reaches and passes zero.
void add_crossings(const Expr& a, const Expr& b, Op op, std::set<std::int64_t>& cuts) {
  if (a->dtype != DType::kInt32 || a->reads_memory || b->reads_memory) return;
  // As factor * column + offset < 0.
  const ir::Linear sum = ir::to_linear(op == Op::kLess || op == Op::kMax ? a - b : a - b - 1);
  if (sum.terms.size() != 1 || sum.terms[0].atom->op != Op::kIndex ||
      sum.terms[0].atom->id != kColumn)
    return;
  const std::int64_t factor = sum.terms[0].factor;
  if (factor > 0 && sum.offset < 0) cuts.insert(ceil_div(-sum.offset, factor));
  if (factor < 0 && sum.offset >= 0) cuts.insert(sum.offset / -factor + 1);
}

Store substituted(const Store& store, const ir::Indices& values) {
  const ir::Indices both = ir::substitute({store.position, store.value}, values);
  return {both[0], both[1]};
}

LoopNest arrange(const ir::FlatMap& map, const Roles& roles) {
  ir::Indices at(map.extents.size());
  const auto spread = [&](int variable) {
    const Axes& axes = roles.at(static_cast<std::size_t>(variable));
    ir::Extents extents;
    for (const std::size_t axis : axes) extents.push_back(map.extents[axis]);
    const ir::Indices parts = ir::unflatten(ir::index(variable, ir::product(extents)), extents);
    for (std::size_t i = 0; i < axes.size(); ++i) at[axes[i]] = parts[i];
    return ir::product(extents);
  };
  LoopNest nest{.node = map.buffer,
                .columns = spread(kColumn),
                .rows = spread(kRow),
                .planes = spread(kPlane),
                .copies = ir::as_integer(spread(kCopy)).value(),
                .store = {}};
  nest.store = substituted({map.position, map.value}, at);
  return nest;
}

}  // namespace

std::vector<Store> LoopNest::at(const Expr& plane, const Expr& row, const Expr& column) const {
  std::vector<Store> placed;
  for (std::int64_t copy = 0; copy < copies; ++copy)
    placed.push_back(substituted(store, {plane, row, column, copy}));
  return placed;
}

std::vector<Store> LoopNest::at(const Expr& line, const Expr& column) const {
  return planes == 1 ? at(0, line, column) : at(line / rows, line % rows, column);
}

double LoopNest::work() const {
  return static_cast<double>(copies) * (ir::work(store.value) + ir::kMemoryCost);
}

LoopNest arrange_loops(const ir::Graph& graph, int id) {
  const ir::Node& node = graph[id];
  const bool in_group = node.is_stage || !node.stages.empty();
  const ir::FlatMap map = in_group ? ir::place(graph, id) : merge_axes(ir::place(graph, id));
  return arrange(map, in_group ? roles_in_group(node) : roles_by_size(map));
}

LoopNest arrange_loops_along(const ir::FlatMap& map, int y, int x) {
  Roles roles;
  std::int64_t copies = 1;
  for (std::size_t axis = map.extents.size(); axis-- > 0;) {
    const std::int64_t size = ir::as_integer(map.extents[axis]).value_or(kMaxElements);
    int role = copies * size <= ir::kShortAxis ? kCopy : kPlane;
    if (static_cast<int>(axis) == y) role = kRow;
    if (static_cast<int>(axis) == x) role = kColumn;
    if (role == kCopy) copies *= size;
    Axes& axes = roles.at(static_cast<std::size_t>(role));
    axes.insert(axes.begin(), axis);
  }
  return arrange(map, roles);
}

std::optional<LoopNest> merge_copies(const LoopNest& nest) {
  LoopNest merged = nest;
  merged.columns = nest.columns * nest.copies;
  merged.copies = 1;
  const Expr joined = ir::index(kColumn, merged.columns);
  merged.store =
      substituted(nest.store, {ir::index(kPlane, nest.planes), ir::index(kRow, nest.rows),
                               joined / nest.copies, joined % nest.copies});
  const auto count = [](const Store& store) {
    return divisions(store.value) + divisions(store.position);
  };
  const bool walks_as_one =
      count(merged.store) <= count(nest.store) &&
      ir::stride_along(merged.store.position, kColumn) == 1 &&
      std::ranges::all_of(ir::find_all(merged.store.value, Op::kLoad), [](const Expr& load) {
        return ir::stride_along(load->operands[0], kColumn).has_value();
      });
  return walks_as_one ? std::optional(merged) : std::nullopt;
}

std::vector<std::int64_t> column_cuts(const LoopNest& nest) {
  const std::int64_t columns = ir::as_integer(nest.columns).value();
  std::set<std::int64_t> cuts{0, columns};
  ir::visit(nest.store.value, [&](const Expr& part) {
    const Op op = part->op;
    if (op != Op::kLess && op != Op::kLessEqual && op != Op::kMin && op != Op::kMax) return;
    add_crossings(part->operands[0], part->operands[1], op, cuts);
  });
  return {cuts.begin(), cuts.upper_bound(columns)};
}

bool is_image_work(const LoopNest& nest) {
  constexpr double kShortRow = 32;
  const auto is_small = [](const Expr& expr) {
    return is_integer(expr->dtype) && dtype_size(expr->dtype) <= 2;
  };
  const Expr& value = nest.store.value;
  if (ir::typical(nest.columns) < kShortRow) return false;
  return is_small(value) || std::ranges::any_of(ir::find_all(value, Op::kLoad), is_small) ||
         ir::interior(value, kColumn, nest.columns).value != value ||
         ir::interior(value, kRow, nest.rows).value != value;
}

}  // namespace pixweld::codegen
