#include "ir/cost.hpp"

#include <algorithm>
#include <map>

#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

double own_cost(const Expr& expr) {
  if (expr->op == Op::kLoad) return kMemoryCost;
  if (expr->operands.empty()) return 0;
  const bool divides = expr->op == Op::kDiv || expr->op == Op::kMod || expr->op == Op::kSqrt;
  // Most arithmetic on coordinates leaves the inner loop, or folds into an address.
  if (!expr->reads_memory && !is_float(expr->dtype)) return divides ? 1 : 0.1;
  if (is_transcendental(expr->op)) return 16;
  return divides ? 4 : 1;
}

}  // namespace

double typical(const Expr& extent) {
  constexpr int kTypicalSide = 1024;
  // A band's rows are bounded by its tensor's. Taking that keeps the tensors in proportion, so that
  // bands fuse as the whole image does. A source's size has a far higher bound, which says nothing.
  constexpr double kMostRows = 1 << 19;
  const Expr size = rewrite(extent, Op::kParameter, [](const Expr& found) {
    const double bound = found->range.high;
    const bool is_rows = found->dtype == DType::kInt32 && bound <= kMostRows;
    return integer(found->dtype, is_rows ? static_cast<std::int64_t>(bound) : kTypicalSide);
  });
  return std::max(evaluate(size, {}).as_double(), 0.0);
}

double typical_count(const Extents& shape) {
  double count = 1;
  for (const Expr& extent : shape) count *= typical(extent);
  return count;
}

double work(const Expr& expr) { return work(std::vector{expr}); }

double work(const std::vector<Expr>& exprs) {
  std::map<int, double> trips;
  visit(exprs, [&](const Expr& part) {
    if (part->op == Op::kReduce) trips[part->operands[0]->id] = typical(part->operands[1]);
  });
  double total = 0;
  visit(exprs, [&](const Expr& part) {
    double cost = part->op == Op::kReduce ? trips[part->operands[0]->id] : own_cost(part);
    for (const int variable : part->variables) {
      if (const auto loop = trips.find(variable); loop != trips.end()) cost *= loop->second;
    }
    total += cost;
  });
  return total;
}

int code_size(const Expr& expr) {
  constexpr int kCoordinateOperationsPerUnit = 8;
  int size = 0;
  visit(expr, [&](const Expr& part) {
    if (part->reads_memory || !part->operands.empty())
      size += part->reads_memory || is_float(part->dtype) ? kCoordinateOperationsPerUnit : 1;
  });
  return size / kCoordinateOperationsPerUnit;
}

}  // namespace pixweld::ir
