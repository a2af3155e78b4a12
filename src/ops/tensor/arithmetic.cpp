// Arithmetic, maths functions and casts.
#include <cmath>

#include "base/check.hpp"
#include "graph/lowering.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;
using ir::Op;

DType not_bool(const std::vector<Tensor>& operands) {
  const DType dtype = common_type(operands);
  if (dtype == DType::kBool) refuse("bool has no sign; use logical_xor or logical_not, or cast");
  return dtype;
}

template <Op kNumeric, Op kLogical>
Expr numeric_or_logical(const Expr& a, const Expr& b) {
  return ir::binary(a->dtype == DType::kBool ? kLogical : kNumeric, a, b);
}

constexpr BinaryFormula kLesser = numeric_or_logical<Op::kMin, Op::kAnd>;
constexpr BinaryFormula kGreater = numeric_or_logical<Op::kMax, Op::kOr>;

// Leaves integers alone, which suits the functions that round.
template <Op kFunction>
Expr on_floats(const Expr& x) {
  return is_float(x->dtype) ? ir::unary(kFunction, x) : x;
}

// A product, since 0 - x would lose the sign of a zero.
Expr negated(const Expr& x) { return is_float(x->dtype) ? x * -1.0 : 0 - x; }

Expr magnitude(const Expr& x) {
  return is_signed_integer(x->dtype) ? ir::max(x, negated(x)) : on_floats<Op::kAbs>(x);
}

// Whether C's remainder `rest` has the opposite sign to the divisor.
Expr crosses_zero(const Expr& rest, const Expr& divisor) {
  return ((rest < 0.0) & (divisor > 0.0)) | ((rest > 0.0) & (divisor < 0.0));
}

Expr floored_remainder(const Expr& a, const Expr& b) {
  const Expr rest = a % b;
  return is_float(a->dtype) ? ir::select(crosses_zero(rest, b), rest + b, rest) : rest;
}

// floor(a / b) would be one too high where the division rounds up to a whole number.
Expr floored_quotient(const Expr& a, const Expr& b) {
  if (!is_float(a->dtype)) return a / b;
  const Expr rest = a % b;
  const Expr truncated = ir::unary(Op::kRound, (a - rest) / b);
  return ir::select(ir::equal(b, 0.0), a / b,
                    ir::select(crosses_zero(rest, b), truncated - 1.0, truncated));
}

// By repeated squaring, over the bits that the exponent can have.
Expr integer_power(const Expr& base, const Expr& exponent) {
  if (exponent->range.high < 0) refuse("an integer has no negative powers; cast it to float32");
  const Expr one = ir::integer(base->dtype, 1);
  const int bits = 8 * static_cast<int>(dtype_size(base->dtype));
  Expr power = one;
  Expr square = base;
  for (int bit = 0; bit < bits && std::ldexp(1.0, bit) <= exponent->range.high; ++bit) {
    power = power * ir::select(ir::equal((exponent >> bit) & one, one), square, one);
    square = square * square;
  }
  if (exponent->range.low >= 0) return power;
  // A negative exponent that is met at run time gives the whole part of the fraction.
  const Expr of_unit = ir::select(ir::equal(exponent & one, one), base, one);
  return ir::select(exponent < 0, ir::select(ir::equal(magnitude(base), one), of_unit, 0), power);
}

Expr power(const Expr& base, const Expr& exponent) {
  if (!is_float(base->dtype)) return integer_power(base, exponent);
  if (exponent == ir::real(base->dtype, 2)) return base * base;
  return ir::binary(Op::kPow, base, exponent);
}

std::vector<Tensor> lower_clip(const graph::Arguments& arguments) {
  std::vector operands{arguments.tensor("x")};
  std::vector<BinaryFormula> limits;
  for (const auto& [name, limit] : {std::pair{"min", kGreater}, std::pair{"max", kLesser}}) {
    if (!arguments.has(name)) continue;
    operands.push_back(arguments.tensor(name));
    limits.push_back(limit);
  }
  const DType dtype = common_type(operands);
  // A limit beyond the type's range clips nothing, so it saturates and is not refused.
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (is_plain(operands[i]) && !is_plain(operands[0])) operands[i] = cast(operands[i], dtype);
  }
  return {elementwise(operands, dtype, [&](const Elements& elements) {
    Expr value = elements[0];
    for (std::size_t i = 0; i < limits.size(); ++i) value = limits[i](value, elements[i + 1]);
    return value;
  })};
}

std::vector<Tensor> lower_cast(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const auto dtype = arguments.choice<DType>("dtype");
  if (!is_integer(dtype) || x.dtype() == DType::kBool) return {convert(x, dtype)};
  return {graph::map(graph::extents(x), [&](const ir::Indices& at) {
    return ir::saturate(dtype, graph::element_as(working_type(common_type({x})), x, at));
  })};
}

Tensor invoke(std::string_view name, std::vector<Argument> arguments) {
  return graph::invoke_one(member(arithmetic_operators(), name), std::move(arguments));
}

}  // namespace

const Family& arithmetic_operators() {
  static const Family family{
      binary_operator("add", "x1 + x2. Integers wrap.", common_type,
                      numeric_or_logical<Op::kAdd, Op::kOr>),
      binary_operator("subtract", "x1 - x2. Integers wrap.", not_bool, ir::operator-),
      binary_operator("multiply", "x1 * x2. Integers wrap.", common_type,
                      numeric_or_logical<Op::kMul, Op::kAnd>),
      binary_operator("divide", "x1 / x2. Integers give float32.", float_type, ir::operator/),
      binary_operator("floor_divide", "x1 / x2, rounded down. An integer over 0 gives 0.",
                      numeric_type, floored_quotient),
      binary_operator("remainder", "What floor_divide leaves, with the sign of x2.", numeric_type,
                      floored_remainder),
      binary_operator("pow", "x1 to the power x2. Integers wrap.", numeric_type, power),
      binary_operator("minimum", "The lesser of x1 and x2, or NaN if either is.", common_type,
                      kLesser),
      binary_operator("maximum", "The greater of x1 and x2, or NaN if either is.", common_type,
                      kGreater),
      unary_operator("negative", "-x. Integers wrap.", not_bool, negated),
      unary_operator("abs", "The absolute value.", common_type, magnitude),
      unary_operator("sqrt", "The square root. Integers give float32.", float_type,
                     on_floats<Op::kSqrt>),
      unary_operator("exp", "e to the power x. Integers give float32.", float_type,
                     on_floats<Op::kExp>),
      unary_operator("log", "The natural logarithm. Integers give float32.", float_type,
                     on_floats<Op::kLog>),
      unary_operator("sin", "The sine of x radians. Integers give float32.", float_type,
                     on_floats<Op::kSin>),
      unary_operator("cos", "The cosine of x radians. Integers give float32.", float_type,
                     on_floats<Op::kCos>),
      unary_operator("tanh", "The hyperbolic tangent. Integers give float32.", float_type,
                     on_floats<Op::kTanh>),
      unary_operator("erf", "The error function. Integers give float32.", float_type,
                     on_floats<Op::kErf>),
      unary_operator("floor", "Rounds down to a whole number of the same type.", common_type,
                     on_floats<Op::kFloor>),
      unary_operator("ceil", "Rounds up to a whole number of the same type.", common_type,
                     on_floats<Op::kCeil>),
      unary_operator("round", "Rounds to the nearest whole number, and halves to the even one.",
                     common_type, on_floats<Op::kRound>),
      {.info = {.name = "clip",
                .help = "Limits x to the range from min to max. Either may be left out.",
                .parameters = {{.name = "x"},
                               optional_parameter("min", ParameterKind::kTensor),
                               optional_parameter("max", ParameterKind::kTensor)}},
       .lower = lower_clip},
      {.info = {.name = "cast",
                .help = "Converts to another element type, without scaling. Conversion to an "
                        "integer type saturates and rounds half to even, with NaN as 0.",
                .parameters = {{.name = "x"}, dtype_parameter()}},
       .lower = lower_cast},
  };
  return family;
}

}  // namespace ops

Tensor add(const Tensor& x1, const Tensor& x2) { return ops::invoke("add", {x1, x2}); }
Tensor subtract(const Tensor& x1, const Tensor& x2) { return ops::invoke("subtract", {x1, x2}); }
Tensor multiply(const Tensor& x1, const Tensor& x2) { return ops::invoke("multiply", {x1, x2}); }
Tensor divide(const Tensor& x1, const Tensor& x2) { return ops::invoke("divide", {x1, x2}); }
Tensor floor_divide(const Tensor& x1, const Tensor& x2) {
  return ops::invoke("floor_divide", {x1, x2});
}
Tensor remainder(const Tensor& x1, const Tensor& x2) { return ops::invoke("remainder", {x1, x2}); }
Tensor pow(const Tensor& x1, const Tensor& x2) { return ops::invoke("pow", {x1, x2}); }
Tensor minimum(const Tensor& x1, const Tensor& x2) { return ops::invoke("minimum", {x1, x2}); }
Tensor maximum(const Tensor& x1, const Tensor& x2) { return ops::invoke("maximum", {x1, x2}); }
Tensor negative(const Tensor& x) { return ops::invoke("negative", {x}); }
Tensor abs(const Tensor& x) { return ops::invoke("abs", {x}); }
Tensor sqrt(const Tensor& x) { return ops::invoke("sqrt", {x}); }
Tensor exp(const Tensor& x) { return ops::invoke("exp", {x}); }
Tensor log(const Tensor& x) { return ops::invoke("log", {x}); }
Tensor sin(const Tensor& x) { return ops::invoke("sin", {x}); }
Tensor cos(const Tensor& x) { return ops::invoke("cos", {x}); }
Tensor tanh(const Tensor& x) { return ops::invoke("tanh", {x}); }
Tensor erf(const Tensor& x) { return ops::invoke("erf", {x}); }
Tensor floor(const Tensor& x) { return ops::invoke("floor", {x}); }
Tensor ceil(const Tensor& x) { return ops::invoke("ceil", {x}); }
Tensor round(const Tensor& x) { return ops::invoke("round", {x}); }

Tensor clip(const Tensor& x, const Tensor& min, const Tensor& max) {
  return ops::invoke("clip", {x, min, max});
}

Tensor cast(const Tensor& x, DType dtype) {
  return ops::invoke("cast", {x, ops::dtype_argument(dtype)});
}

}  // namespace pixweld
