// The opcodes, and their meaning on single values. Every executor agrees with this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/types.hpp"

namespace pixweld::ir {

enum class Op : std::uint8_t {
  kConstant,
  kIndex,      ///< A Map's coordinate, or a reduction's counter. Always int32.
  kParameter,  ///< A value given at run time: a source's size, or a plain number.
  kResult,     ///< What a Kernel computed, in the expression that stores it.
  kLoad,       ///< Always in bounds, even under a select that discards it.

  // Two operands of one type. Integers wrap.
  kAdd,
  kSub,
  kMul,
  kDiv,  ///< Integers round down, and give 0 for a divisor of 0.
  kMod,  ///< Integers take the divisor's sign, and give 0 for 0. Floats follow C's fmod.
  kMin,  ///< NaN if either operand is.
  kMax,  ///< NaN if either operand is.
  kAnd,  ///< Integers and bool, as are kOr and kXor.
  kOr,
  kXor,
  kShiftLeft,   ///< The count is below the type's width.
  kShiftRight,  ///< Arithmetic on signed types.
  kPow,         ///< Floats only.
  kAtan2,       ///< Floats only.

  // Two operands of one type, giving bool.
  kEqual,
  kLess,
  kLessEqual,

  // One float operand.
  kAbs,
  kFloor,
  kCeil,
  kRound,  ///< Half to even.
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kTanh,
  kErf,

  kSelect,  ///< (condition, if true, if false)
  /// C's conversion: integers wrap, and bool is `x != 0`. A float goes to an integer toward zero,
  /// saturating, with NaN as 0.
  kCast,
  /// To an integer type, saturating. A float rounds half to even, with NaN as 0.
  kSaturate,
  /// The same bits, between float32 and a 32-bit integer.
  kBitCast,
  /// (counter, count, term): combines the terms for counters 0 to count - 1, in any order.
  kReduce,
};

constexpr bool is_comparison(Op op) { return op >= Op::kEqual && op <= Op::kLessEqual; }
constexpr bool is_binary(Op op) { return op >= Op::kAdd && op <= Op::kLessEqual; }
constexpr bool is_unary(Op op) { return op >= Op::kAbs && op <= Op::kErf; }
constexpr bool is_conversion(Op op) { return op >= Op::kCast && op <= Op::kBitCast; }
constexpr bool is_transcendental(Op op) {
  return op == Op::kPow || op == Op::kAtan2 || (op >= Op::kExp && op <= Op::kErf);
}
std::string_view op_name(Op op);

/// One value. Floats use `real`, rounded to their type. Integers and bool use `integer`, which
/// holds the bits of a uint64.
struct Scalar {
  DType dtype = DType::kInt32;
  std::int64_t integer = 0;
  double real = 0;

  /// Both convert as kCast does.
  static Scalar of_integer(DType dtype, std::int64_t value);
  static Scalar of_real(DType dtype, double value);
  static Scalar read(DType dtype, const std::byte* bytes);
  void write(std::byte* bytes) const;
  [[nodiscard]] double as_double() const;
};

Scalar apply(Op op, const Scalar& a);
Scalar apply(Op op, const Scalar& a, const Scalar& b);
/// `op` is a conversion.
Scalar convert(Op op, DType dtype, const Scalar& a);
/// The type's extremes: infinities for floats.
Scalar lowest(DType dtype);
Scalar highest(DType dtype);
/// What a reduction by `combine` gives for no terms.
Scalar neutral(Op combine, DType dtype);

}  // namespace pixweld::ir
