#include "ir/expr.hpp"

#include <algorithm>
#include <iterator>

#include "base/check.hpp"
#include "ir/node.hpp"

namespace pixweld::ir {
namespace {

bool is_constant(const Expr& expr) { return expr->op == Op::kConstant; }
bool is_value(const Expr& expr, double value) {
  return is_constant(expr) && expr->value.as_double() == value;
}

// A constant of a C++ literal's type takes the other operand's.
void unify(Expr& a, Expr& b) {
  if (a->dtype == b->dtype) return;
  const auto yields = [](const Expr& literal, const Expr& other) {
    return is_constant(literal) && (literal->dtype == DType::kInt32 ||
                                    (literal->dtype == DType::kFloat64 && is_float(other->dtype)));
  };
  if (yields(a, b)) {
    a = cast(b->dtype, a);
  } else {
    expect(yields(b, a), "both operands have one type");
    b = cast(a->dtype, b);
  }
}

bool commutes(Op op) {
  return op == Op::kAdd || op == Op::kMul || op == Op::kMin || op == Op::kMax || op == Op::kAnd ||
         op == Op::kOr || op == Op::kXor || op == Op::kEqual;
}

// A constant operand of a commutative operation is `b`.
std::optional<Expr> simplify_identity(Op op, const Expr& a, const Expr& b) {
  if ((op == Op::kMul || op == Op::kDiv) && is_value(b, 1)) return a;
  if ((op == Op::kMin || op == Op::kMax) && a == b) return a;
  if (is_float(a->dtype)) return std::nullopt;

  if (is_value(b, 0)) {
    if (op == Op::kMul || op == Op::kAnd) return b;
    if (op == Op::kAdd || op == Op::kSub || op == Op::kOr || op == Op::kXor ||
        op == Op::kShiftLeft || op == Op::kShiftRight) {
      return a;
    }
  }
  if (a->dtype == DType::kBool && is_value(b, 1)) {
    if (op == Op::kAnd) return a;
    if (op == Op::kOr) return b;
  }
  if (op == Op::kMin || op == Op::kMax) {
    if (a->range.high <= b->range.low) return op == Op::kMin ? a : b;
    if (b->range.high <= a->range.low) return op == Op::kMin ? b : a;
  }
  if (is_comparison(op) && a == b) return integer(DType::kBool, op == Op::kLess ? 0 : 1);
  return std::nullopt;
}

bool fits(const Expr& expr, DType dtype) {
  if (is_float(expr->dtype)) return is_float(dtype) && dtype >= expr->dtype;
  if (dtype == DType::kFloat16) return Interval{-2048, 2048}.contains(expr->range);
  if (dtype == DType::kFloat32) return Interval{-0x1p24, 0x1p24}.contains(expr->range);
  return Interval{-0x1p52, 0x1p52}.contains(expr->range) && full_range(dtype).contains(expr->range);
}

Expr conversion(Op op, DType dtype, const Expr& a) {
  if (a->dtype == dtype) return a;
  if (is_constant(a)) return constant(convert(op, dtype, a->value));
  if (fits(a, dtype)) op = Op::kCast;
  if (a->op == Op::kCast) {
    // A conversion that lost nothing can be skipped, unless it turned wrapping into saturation.
    const Expr& inner = a->operands[0];
    const bool same_kind = is_float(inner->dtype) == is_float(a->dtype);
    if (fits(inner, a->dtype) && (same_kind || fits(inner, dtype))) {
      return conversion(op, dtype, inner);
    }
  }
  return make_node({.op = op, .dtype = dtype, .operands = {a}});
}

}  // namespace

Expr make_node(ExprNode node) {
  const bool has_range = node.op == Op::kIndex || node.op == Op::kParameter ||
                         node.op == Op::kResult || node.op == Op::kLoad;
  if (!has_range) node.range = range_of(node);
  if (node.op != Op::kConstant && node.range.low == node.range.high) {
    return constant(Scalar::of_real(node.dtype, node.range.low));
  }

  Hasher hasher;
  hasher.add(node.op).add(node.dtype).add(node.id).add(node.combine);
  if (node.op == Op::kConstant) hasher.add(node.value.integer).add(node.value.real);
  // Adding 0 makes a negative zero positive.
  if (has_range) hasher.add(node.range.low + 0.0).add(node.range.high + 0.0);
  if (node.op == Op::kIndex) node.variables = {node.id};
  node.reads_memory = node.op == Op::kLoad || node.op == Op::kResult;
  for (const Expr& operand : node.operands) {
    hasher.add(operand->hash);
    node.reads_memory = node.reads_memory || operand->reads_memory;
    std::vector<int> merged;
    std::ranges::set_union(node.variables, operand->variables, std::back_inserter(merged));
    node.variables = std::move(merged);
  }
  if (node.op == Op::kReduce) std::erase(node.variables, node.operands[0]->id);
  node.hash = hasher.finish();
  return Expr(std::make_shared<const ExprNode>(std::move(node)));
}

Expr make_binary(Op op, const Expr& a, const Expr& b) {
  return make_node(
      {.op = op, .dtype = is_comparison(op) ? DType::kBool : a->dtype, .operands = {a, b}});
}

Expr::Expr(double value) : Expr(real(DType::kFloat64, value)) {}

Expr Expr::int32(std::int64_t value) {
  expect(value >= -kMaxElements - 1 && value <= kMaxElements, "an integer literal fits 32 bits");
  return integer(DType::kInt32, value);
}

Expr constant(const Scalar& value) { return make_node({.dtype = value.dtype, .value = value}); }
Expr integer(DType dtype, std::int64_t value) { return constant(Scalar::of_integer(dtype, value)); }
Expr real(DType dtype, double value) { return constant(Scalar::of_real(dtype, value)); }

Expr index(int id, const Expr& extent) {
  // An axis that may be empty keeps its variable, so that its loads stay inside their loop.
  const bool may_be_empty = extent->range.low < 1 && !is_constant(extent);
  return index(id, Interval{0, std::max(extent->range.high - 1, may_be_empty ? 1.0 : 0.0)});
}

Expr index(int id, Interval range) {
  return make_node({.op = Op::kIndex, .id = id, .range = range});
}

Indices indices(const Extents& shape) {
  Indices result;
  for (const Expr& extent : shape) result.push_back(index(static_cast<int>(result.size()), extent));
  return result;
}

Expr parameter(int slot, DType dtype) { return parameter(slot, dtype, full_range(dtype)); }

Expr parameter(int slot, DType dtype, Interval range) {
  return make_node({.op = Op::kParameter, .dtype = dtype, .id = slot, .range = range});
}

Expr result(DType dtype) {
  return make_node({.op = Op::kResult, .dtype = dtype, .range = full_range(dtype)});
}

Expr load(int source, DType dtype, Indices at, std::optional<Interval> range) {
  for (const Expr& coordinate : at)
    expect(coordinate->dtype == DType::kInt32, "coordinates are int32");
  return make_node(
      {.op = Op::kLoad,
       .dtype = dtype,
       .id = source,
       .operands = std::move(at),
       .range = is_float(dtype) ? full_range(dtype) : range.value_or(full_range(dtype))});
}

Expr unary(Op op, const Expr& a) {
  expect(is_unary(op) && is_float(a->dtype), "a maths function gets a float");
  if (a->dtype == DType::kFloat16) return cast(a->dtype, unary(op, cast(DType::kFloat32, a)));
  if (is_constant(a)) return constant(apply(op, a->value));
  return make_node({.op = op, .dtype = a->dtype, .operands = {a}});
}

Expr binary(Op op, Expr a, Expr b) {
  unify(a, b);
  const DType dtype = a->dtype;
  const bool bitwise = op >= Op::kAnd && op <= Op::kShiftRight;
  const bool floats_only = op == Op::kPow || op == Op::kAtan2;
  expect(is_binary(op) && (is_float(dtype) ? !bitwise : !floats_only),
         "an operation suits its type");
  if (dtype == DType::kFloat16 || (dtype == DType::kBool && (op < Op::kAnd || op > Op::kXor))) {
    const DType wide = dtype == DType::kBool ? DType::kInt32 : DType::kFloat32;
    const Expr value = binary(op, cast(wide, a), cast(wide, b));
    return is_comparison(op) ? value : cast(dtype, value);
  }
  if (is_constant(a) && is_constant(b)) return constant(apply(op, a->value, b->value));
  if (is_constant(a) && commutes(op)) std::swap(a, b);
  if (auto simpler = simplify_identity(op, a, b)) return *simpler;
  if (auto canonical = simplify_index_arithmetic(op, a, b)) return *canonical;
  return make_binary(op, a, b);
}

Expr select(const Expr& condition, Expr if_true, Expr if_false) {
  expect(condition->dtype == DType::kBool, "a condition is bool");
  unify(if_true, if_false);
  if (is_constant(condition)) return is_value(condition, 0) ? if_false : if_true;
  if (if_true == if_false) return if_true;
  return make_node(
      {.op = Op::kSelect, .dtype = if_true->dtype, .operands = {condition, if_true, if_false}});
}

Expr cast(DType dtype, const Expr& a) { return conversion(Op::kCast, dtype, a); }

Expr saturate(DType dtype, const Expr& a) {
  return conversion(is_integer(dtype) ? Op::kSaturate : Op::kCast, dtype, a);
}

Expr bit_cast(DType dtype, const Expr& a) {
  if (is_constant(a)) return constant(convert(Op::kBitCast, dtype, a->value));
  return make_node({.op = Op::kBitCast, .dtype = dtype, .operands = {a}});
}

Expr reduce(Op combine, const Expr& counter, const Expr& count, const Expr& term) {
  expect(is_uniform(count), "a reduction's count is uniform");
  expect(term->dtype != DType::kFloat16 && term->dtype != DType::kBool, "terms are wide enough");
  if (counter->op != Op::kIndex) {
    return select(count > 0, term, constant(neutral(combine, term->dtype)));
  }
  return make_node({.op = Op::kReduce,
                    .dtype = term->dtype,
                    .combine = combine,
                    .operands = {counter, count, term}});
}

Expr with_operands(const Expr& expr, std::vector<Expr> operands) {
  if (operands == expr->operands) return expr;
  switch (expr->op) {
    case Op::kLoad:
      return load(expr->id, expr->dtype, std::move(operands), expr->range);
    case Op::kSelect:
      return select(operands[0], operands[1], operands[2]);
    case Op::kCast:
    case Op::kSaturate:
      return conversion(expr->op, expr->dtype, operands[0]);
    case Op::kBitCast:
      return bit_cast(expr->dtype, operands[0]);
    case Op::kReduce:
      return reduce(expr->combine, operands[0], operands[1], operands[2]);
    default:
      return is_unary(expr->op) ? unary(expr->op, operands[0])
                                : binary(expr->op, operands[0], operands[1]);
  }
}

std::optional<std::int64_t> as_integer(const Expr& expr) {
  if (!is_constant(expr) || is_float(expr->dtype)) return std::nullopt;
  return expr->value.integer;
}

bool depends_on(const Expr& expr, int variable) {
  return std::ranges::binary_search(expr->variables, variable);
}

Extents to_extents(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::optional<Shape> as_shape(const Extents& extents) {
  Shape shape;
  for (const Expr& extent : extents) {
    const auto size = as_integer(extent);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

Expr product(const Extents& extents) {
  Expr total = 1;
  for (const Expr& extent : extents) total = total * extent;
  return total;
}

Expr flatten(const Indices& at, const Extents& shape) {
  expect(at.size() == shape.size(), "there is a coordinate for each axis");
  Expr position = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) position = position * shape[axis] + at[axis];
  return position;
}

Indices unflatten(const Expr& position, const Extents& shape) {
  Indices at(shape.size());
  Expr rest = position;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    at[axis] = axis == 0 ? rest : rest % shape[axis];
    rest = rest / shape[axis];
  }
  return at;
}

}  // namespace pixweld::ir
