#include "codegen/syntax.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "base/check.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using ir::Op;

std::string with_lanes(std::string_view scalar, int lanes) {
  return lanes == 1 ? std::string(scalar) : fmt::format("{}{}", scalar, lanes);
}

DType integer_of_size(std::size_t bytes, bool is_signed) {
  const DType wide = bytes == 4 ? DType::kUint32 : DType::kUint64;
  const DType narrow = bytes == 1 ? DType::kUint8 : DType::kUint16;
  return static_cast<DType>(static_cast<int>(bytes < 4 ? narrow : wide) + (is_signed ? 1 : 0));
}

DType unsigned_of(DType dtype) { return integer_of_size(dtype_size(dtype), false); }

/// The type that comparing two vectors gives, and that selecting between them takes.
DType mask_of(DType dtype) {
  return integer_of_size(dtype == DType::kBool || dtype == DType::kFloat16 ? 4 : dtype_size(dtype),
                         true);
}

std::string convert(DType from, DType to, int lanes, const std::string& value) {
  const std::string type = value_type(to, lanes);
  if (type == value_type(from, lanes)) return value;
  return lanes == 1 ? fmt::format("({}){}", type, value)
                    : fmt::format("CONVERT({}, {})", type, value);
}

std::string comparison(Op op, DType dtype, int lanes, const std::string& a, const std::string& b) {
  const std::string text = fmt::format("{} {} {}", a, ir::op_name(op), b);
  return lanes == 1 ? text : convert(mask_of(dtype), DType::kInt32, lanes, text);
}

// Signed overflow is undefined in C, and a small unsigned scalar is promoted to a signed one.
std::string as_unsigned(Op op, DType dtype, int lanes, const std::string& a, const std::string& b) {
  if (lanes == 1) {
    return fmt::format("({0})(({1}){2} {3} ({1}){4})", value_type(dtype),
                       dtype_size(dtype) == 8 ? "ulong" : "uint", a, ir::op_name(op), b);
  }
  return fmt::format("as_{0}(as_{1}({2}) {3} as_{1}({4}))", value_type(dtype, lanes),
                     value_type(unsigned_of(dtype), lanes), a, ir::op_name(op), b);
}

std::string conversion(const Expr& expr, int lanes, const std::string& a) {
  const DType from = expr->operands[0]->dtype;
  const DType to = expr->dtype;
  if (from == DType::kBool) return convert(from, to, lanes, lanes > 1 ? "-" + a : a);
  if (to == DType::kFloat16)
    return fmt::format("round_to_half{}({})", lanes, convert(from, DType::kFloat32, lanes, a));
  if (!is_float(from) || is_float(to)) return convert(from, to, lanes, a);
  // With 64 bits on either side, NVIDIA's conversion of NaN gives the top bit instead of 0.
  const bool is_wide = dtype_size(from) == 8 || dtype_size(to) == 8;
  const std::string number =
      is_wide ? fmt::format("({0}) == ({0}) ? ({0}) : ({1})0", a, value_type(from, lanes)) : a;
  return fmt::format("convert_{}_sat{}({})", value_type(to, lanes),
                     expr->op == Op::kSaturate ? "_rte" : "", number);
}

// A lane at a time: in PoCL 3.1's vector fmod, one lane's infinity or NaN can spoil another's
// result.
std::string float_remainder(DType dtype, int lanes, const std::string& a, const std::string& b) {
  if (lanes == 1) return fmt::format("fmod({}, {})", a, b);
  std::vector<std::string> parts;
  parts.reserve(static_cast<std::size_t>(lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    parts.push_back(
        fmt::format("fmod({}, {})", lane_of("(" + a + ")", lane), lane_of("(" + b + ")", lane)));
  }
  return vector_of(dtype, parts);
}

// Floor division, from the division of a value of at least 0 by one of at least 1.
std::optional<Expr> expand_division(const Expr& expr) {
  const Expr& a = expr->operands[0];
  const Expr& b = expr->operands[1];
  const DType dtype = expr->dtype;
  const bool is_quotient = expr->op == Op::kDiv;
  const auto divisor = static_cast<std::uint64_t>(ir::as_integer(b).value_or(0));
  if (b->range.low >= 1 && std::has_single_bit(divisor)) {
    return is_quotient ? a >> std::countr_zero(divisor) : a & (b - 1);
  }
  if (a->range.low >= 0 && b->range.low >= 1) return std::nullopt;

  const Expr zero = ir::integer(dtype, 0);
  if (!is_quotient) return ir::select(ir::equal(b, zero), zero, a - a / b * b);
  const DType wide = unsigned_of(dtype);
  const auto magnitude = [&](const Expr& x) {
    return ir::cast(wide, ir::select(x < zero, zero - x, x));
  };
  const Expr denominator = ir::max(magnitude(b), 1);
  const Expr quotient = magnitude(a) / denominator;
  const Expr inexact = !ir::equal(quotient * denominator, magnitude(a));
  const Expr floored =
      ir::select((a < zero) ^ (b < zero), 0 - (quotient + ir::cast(wide, inexact)), quotient);
  return ir::select(ir::equal(b, zero), zero, ir::cast(dtype, floored));
}

Expr expand_saturation(DType dtype, const Expr& a) {
  // The destination's limits, as far as the source's type reaches.
  const auto limit = [&](const ir::Scalar& extreme) {
    return ir::constant(ir::convert(Op::kSaturate, a->dtype, extreme));
  };
  return ir::cast(dtype, ir::clamp(a, limit(ir::lowest(dtype)), limit(ir::highest(dtype))));
}

}  // namespace

std::string value_type(DType dtype, int lanes) {
  if (dtype == DType::kBool) return with_lanes("int", lanes);
  return memory_type(dtype == DType::kFloat16 ? DType::kFloat32 : dtype, lanes);
}

std::string memory_type(DType dtype, int lanes) {
  // In DType's order.
  constexpr std::array kNames{"uchar", "uchar", "char", "ushort", "short", "uint",
                              "int",   "ulong", "long", "half",   "float", "double"};
  return with_lanes(kNames.at(static_cast<std::size_t>(dtype)), lanes);
}

std::string literal(const ir::Scalar& value) {
  const std::string type = value_type(value.dtype);
  if (is_float(value.dtype)) {
    if (std::isnan(value.real)) return fmt::format("({})NAN", type);
    if (std::isinf(value.real))
      return fmt::format("({}){}INFINITY", type, value.real < 0 ? "-" : "");
    const bool is_double = value.dtype == DType::kFloat64;
    std::string digits = is_double ? fmt::format("{}", value.real)
                                   : fmt::format("{}", static_cast<float>(value.real));
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return is_double ? digits : digits + "f";
  }
  if (dtype_size(value.dtype) == 8)
    return fmt::format("({}){}UL", type, static_cast<std::uint64_t>(value.integer));
  if (value.dtype == DType::kUint32) return fmt::format("{}u", value.integer);
  if (type != "int") return fmt::format("({}){}", type, value.integer);
  return value.integer < -kMaxElements ? "INT_MIN" : fmt::format("{}", value.integer);
}

std::string splat(DType dtype, int lanes, const std::string& scalar) {
  return fmt::format("({})({}{})", value_type(dtype, lanes), dtype == DType::kBool ? "-" : "",
                     scalar);
}

std::string lane_of(const std::string& vector, int lane) {
  // Only Clang's vectors have more than 16 lanes.
  return lane < 16 ? fmt::format("{}.s{:x}", vector, lane) : fmt::format("{}[{}]", vector, lane);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i)
    text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::optional<Expr> expand(const Expr& expr) {
  if (expr->operands.empty()) return std::nullopt;
  const Expr& a = expr->operands[0];
  if ((expr->op == Op::kDiv || expr->op == Op::kMod) && !is_float(a->dtype))
    return expand_division(expr);
  if (expr->op == Op::kSaturate && !is_float(a->dtype)) return expand_saturation(expr->dtype, a);
  if (expr->op == Op::kCast && expr->dtype == DType::kBool &&
      (is_float(a->dtype) || a->range.low < 0 || a->range.high > 1)) {
    return !ir::equal(a, ir::integer(a->dtype, 0));
  }
  return std::nullopt;
}

std::string combination(Op op, DType dtype, int lanes, const std::string& a, const std::string& b) {
  if (op == Op::kMin || op == Op::kMax) {
    const std::string keeps_nan = is_float(dtype) ? fmt::format(" | ({0} != {0})", b) : "";
    return fmt::format("({0} {1} {2}){3} ? {2} : {0}", a, op == Op::kMin ? ">" : "<", b, keeps_nan);
  }
  if (is_float(dtype)) return fmt::format("{} {} {}", a, ir::op_name(op), b);
  return as_unsigned(op, dtype, lanes, a, b);
}

std::string operation(const Expr& expr, int lanes, const std::vector<std::string>& operands,
                      bool scalar_condition) {
  const Op op = expr->op;
  const DType dtype = expr->operands[0]->dtype;
  const std::string& a = operands[0];
  const bool calls_built_in =
      ir::is_unary(op) || op == Op::kPow || op == Op::kAtan2 ||
      ((op == Op::kCast || op == Op::kSaturate) && is_float(dtype) && is_integer(expr->dtype));
  if (lanes > 16 && calls_built_in) {
    const auto half = [&](const char* part) {
      std::vector<std::string> halves;
      for (const std::string& operand : operands)
        halves.push_back(fmt::format("({}).{}", operand, part));
      return operation(expr, lanes / 2, halves, false);
    };
    return fmt::format("({})({}, {})", value_type(expr->dtype, lanes), half("lo"), half("hi"));
  }
  if (op == Op::kBitCast) return fmt::format("as_{}({})", value_type(expr->dtype, lanes), a);
  if (op == Op::kCast && expr->dtype == DType::kBool) {
    return comparison(Op::kLess, dtype, lanes, splat(dtype, lanes, "0"), a);
  }
  if (op == Op::kCast || op == Op::kSaturate) return conversion(expr, lanes, a);
  if (op == Op::kSelect) {
    const std::string mask =
        scalar_condition ? a : convert(DType::kInt32, mask_of(expr->dtype), lanes, a);
    return fmt::format("{} ? {} : {}", mask, operands[1], operands[2]);
  }
  if (ir::is_unary(op) || op == Op::kPow || op == Op::kAtan2)
    return fmt::format("{}({})", ir::op_name(op), join(operands));

  const std::string& b = operands[1];
  if (ir::is_comparison(op)) return comparison(op, dtype, lanes, a, b);
  if (op == Op::kMod && is_float(dtype)) return float_remainder(dtype, lanes, a, b);
  if (op == Op::kMin || op == Op::kMax) {
    const Expr& second = expr->operands[1];
    const bool is_number = second->op == Op::kConstant && !std::isnan(second->value.real);
    return combination(op, is_number ? DType::kInt32 : dtype, lanes, a, b);
  }
  const bool may_wrap = (op == Op::kAdd || op == Op::kSub || op == Op::kMul) &&
                        expr->range.contains(ir::full_range(dtype));
  // Unsigned division is also the faster one, and expand() left only operands that allow it.
  if (may_wrap || op == Op::kShiftLeft || op == Op::kDiv || op == Op::kMod)
    return combination(op, dtype, lanes, a, b);
  return fmt::format("{} {} {}", a, ir::op_name(op), b);
}

std::string vector_of(DType dtype, const std::vector<std::string>& lanes) {
  return fmt::format("({})({})", value_type(dtype, static_cast<int>(lanes.size())), join(lanes));
}

}  // namespace pixweld::codegen
