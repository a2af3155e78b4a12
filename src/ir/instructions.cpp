#include "ir/instructions.hpp"

#include <algorithm>
#include <bit>

#include "ir/linear.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

constexpr int kFloatLanes = 4;

/// The steps that an operation on values of this type takes, to cover the lanes.
int steps_for(DType dtype, int lanes) {
  return is_float(dtype) ? (lanes + kFloatLanes - 1) / kFloatLanes : lanes;
}

/// Whether the type is narrower than a register, so that software extends and truncates it.
bool is_extended(DType dtype) { return dtype != DType::kBool && dtype_size(dtype) < 4; }

int access_instructions(const Expr& load, const Lanes& lanes, int count) {
  constexpr int kAddress = 2;
  const int move = dtype_size(load->dtype) < 4 ? 2 : 1;
  const std::int64_t stride =
      count == 1 ? 1 : stride_along(load->operands.back(), lanes.variable).value_or(0);
  if (stride == 1) return kAddress + move * steps_for(DType::kFloat32, count);
  // Lanes that are a few elements apart share their loads. Any others also leave their vector.
  return count * (kAddress + (stride > 1 && stride <= kShortAxis ? 1 : move + 1));
}

int integer_division_instructions(const Expr& expr) {
  const Expr& divisor = expr->operands[1];
  if (divisor->range.low < 1) return 40;
  if (std::has_single_bit(static_cast<std::uint64_t>(as_integer(divisor).value_or(0)))) return 1;
  return expr->operands[0]->range.low >= 0 ? 12 : 40;
}

int conversion_instructions(const Expr& expr) {
  const DType from = expr->operands[0]->dtype;
  if (expr->dtype == DType::kFloat16) return 12;
  if (expr->op == Op::kSaturate) return is_extended(from) ? 12 : 6;
  return expr->dtype == DType::kBool || (is_float(from) && !is_float(expr->dtype)) ? 2 : 1;
}

int arithmetic_instructions(const Expr& expr) {
  const bool floats = is_float(expr->dtype);
  switch (expr->op) {
    case Op::kMin:
    case Op::kMax:
      return floats ? 4 : 2;
    case Op::kDiv:
      return floats ? 4 : integer_division_instructions(expr);
    case Op::kMod:
      return floats ? 40 : integer_division_instructions(expr);
    case Op::kRound:
      return 8;
    default:
      return 1;
  }
}

}  // namespace

int own_instructions(const Expr& expr, const Lanes& lanes) {
  if (expr->operands.empty() || is_uniform(expr)) return 0;
  const int count = depends_on(expr, lanes.variable) ? lanes.count : 1;
  switch (expr->op) {
    case Op::kLoad:
      return access_instructions(expr, lanes, count);
    case Op::kReduce:
      return 6 + 5 * steps_for(expr->dtype, count);
    case Op::kCast:
    case Op::kSaturate:
      return count * conversion_instructions(expr);
    case Op::kSqrt:
      return count * 4;
    case Op::kExp:
    case Op::kLog:
    case Op::kSin:
    case Op::kCos:
      return count * 16;
    case Op::kPow:
    case Op::kAtan2:
    case Op::kTanh:
    case Op::kErf:
      return count * 40;
    default:
      const DType dtype = expr->operands.back()->dtype;
      return steps_for(dtype, count) *
             (arithmetic_instructions(expr) + (is_extended(dtype) ? 2 : 0));
  }
}

int count_instructions(const std::vector<Expr>& exprs, const Lanes& lanes) {
  int total = 0;
  visit(exprs, [&](const Expr& part) { total += own_instructions(part, lanes); });
  return total;
}

Expr store_cost(const Expr& position, const Expr& value) {
  // No node has this number, so no load shares it.
  constexpr int kNowhere = -2;
  return load(kNowhere, value->dtype, {position});
}

FlatMap flat_map(const Graph& graph, const Node& node) {
  Extents sizes = to_memory_order(node, node.shape);
  const Expr count = product(sizes);
  // An empty Map launches nothing, so no divisor is 0.
  for (Expr& size : sizes) size = max(size, 1);
  const Indices at = from_memory_order(node, unflatten(index(0, count), sizes));
  return {.extents = {count},
          .value = place_loads(graph, substitute(node.value, at)),
          .position = node.home ? position(node, at) : index(0, count)};
}

}  // namespace pixweld::ir
