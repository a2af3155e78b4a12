#include "ir/scalar.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/check.hpp"

namespace pixweld::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

unsigned bit_width(DType dtype) { return 8U * static_cast<unsigned>(dtype_size(dtype)); }

std::int64_t wrap(DType dtype, std::uint64_t bits) {
  const unsigned spare = 64 - bit_width(dtype);
  if (is_signed_integer(dtype)) return static_cast<std::int64_t>(bits << spare) >> spare;
  return static_cast<std::int64_t>(bits << spare >> spare);
}

Scalar of_bits(DType dtype, std::uint64_t bits) {
  return {.dtype = dtype, .integer = wrap(dtype, bits)};
}

Scalar of_bool(bool value) { return {.dtype = DType::kBool, .integer = value ? 1 : 0}; }

template <typename T>
T read_as(const std::byte* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
void write_as(T value, std::byte* bytes) {
  std::memcpy(bytes, &value, sizeof value);
}

template <typename T>
Scalar compare(Op op, T a, T b) {
  if (op == Op::kEqual) return of_bool(a == b);
  return of_bool(op == Op::kLess ? a < b : a <= b);
}

double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return a / b;
    case Op::kMod:
      return std::fmod(a, b);
    case Op::kMin:
      return b < a || std::isnan(b) ? b : a;
    case Op::kMax:
      return a < b || std::isnan(b) ? b : a;
    case Op::kPow:
      return std::pow(a, b);
    case Op::kAtan2:
      return std::atan2(a, b);
    default:
      report_bug("the operation applies to floats");
  }
}

std::uint64_t divide(Op op, const Scalar& a, const Scalar& b) {
  const auto x = static_cast<std::uint64_t>(a.integer);
  const auto y = static_cast<std::uint64_t>(b.integer);
  if (y == 0) return 0;
  if (!is_signed_integer(a.dtype)) return op == Op::kDiv ? x / y : x % y;
  if (b.integer == -1) return op == Op::kDiv ? 0 - x : 0;
  const std::int64_t rest = a.integer % b.integer;
  const bool rounded_up = rest != 0 && (rest < 0) != (b.integer < 0);
  if (op == Op::kMod) return static_cast<std::uint64_t>(rounded_up ? rest + b.integer : rest);
  return static_cast<std::uint64_t>(a.integer / b.integer - (rounded_up ? 1 : 0));
}

std::uint64_t apply_integer(Op op, const Scalar& a, const Scalar& b) {
  const auto x = static_cast<std::uint64_t>(a.integer);
  const auto y = static_cast<std::uint64_t>(b.integer);
  const bool is_signed = is_signed_integer(a.dtype);
  const bool less = is_signed ? a.integer < b.integer : x < y;
  switch (op) {
    case Op::kAdd:
      return x + y;
    case Op::kSub:
      return x - y;
    case Op::kMul:
      return x * y;
    case Op::kDiv:
    case Op::kMod:
      return divide(op, a, b);
    case Op::kMin:
      return less ? x : y;
    case Op::kMax:
      return less ? y : x;
    case Op::kAnd:
      return x & y;
    case Op::kOr:
      return x | y;
    case Op::kXor:
      return x ^ y;
    case Op::kShiftLeft:
      return x << (y % 64);
    case Op::kShiftRight:
      return is_signed ? static_cast<std::uint64_t>(a.integer >> (y % 64)) : x >> (y % 64);
    default:
      report_bug("the operation applies to integers");
  }
}

}  // namespace

std::string_view op_name(Op op) {
  // In Op's order. The functions have their OpenCL C names.
  constexpr std::array<std::string_view, 38> kNames{
      "constant", "index",  "parameter", "result",   "load",     "+",     "-",    "*",
      "/",        "%",      "min",       "max",      "&",        "|",     "^",    "<<",
      ">>",       "pow",    "atan2",     "==",       "<",        "<=",    "fabs", "floor",
      "ceil",     "rint",   "sqrt",      "exp",      "log",      "sin",   "cos",  "tanh",
      "erf",      "select", "cast",      "saturate", "bit_cast", "reduce"};
  return kNames.at(static_cast<std::size_t>(op));
}

Scalar Scalar::of_integer(DType dtype, std::int64_t value) {
  if (dtype == DType::kBool) return of_bool(value != 0);
  // Through double it would round twice.
  if (dtype == DType::kFloat32) return {.dtype = dtype, .real = static_cast<float>(value)};
  if (is_float(dtype)) return of_real(dtype, static_cast<double>(value));
  return of_bits(dtype, static_cast<std::uint64_t>(value));
}

Scalar Scalar::of_real(DType dtype, double value) {
  if (dtype == DType::kBool) return of_bool(value != 0);
  if (dtype == DType::kFloat16) return {.dtype = dtype, .real = from_half(to_half(value))};
  if (dtype == DType::kFloat32) return {.dtype = dtype, .real = static_cast<float>(value)};
  if (dtype == DType::kFloat64) return {.dtype = dtype, .real = value};
  if (std::isnan(value)) return {.dtype = dtype};
  if (value <= lowest(dtype).as_double()) return lowest(dtype);
  if (value >= highest(dtype).as_double()) return highest(dtype);
  if (dtype == DType::kUint64) return of_bits(dtype, static_cast<std::uint64_t>(value));
  return {.dtype = dtype, .integer = static_cast<std::int64_t>(value)};
}

Scalar Scalar::read(DType dtype, const std::byte* bytes) {
  if (dtype == DType::kFloat16) return of_real(dtype, from_half(read_as<std::uint16_t>(bytes)));
  if (dtype == DType::kFloat32) return of_real(dtype, read_as<float>(bytes));
  if (dtype == DType::kFloat64) return of_real(dtype, read_as<double>(bytes));
  switch (dtype_size(dtype)) {
    case 1:
      return of_integer(dtype, read_as<std::uint8_t>(bytes));
    case 2:
      return of_integer(dtype, read_as<std::uint16_t>(bytes));
    case 4:
      return of_integer(dtype, read_as<std::uint32_t>(bytes));
    default:
      return of_integer(dtype, read_as<std::int64_t>(bytes));
  }
}

void Scalar::write(std::byte* bytes) const {
  if (dtype == DType::kFloat16) return write_as(to_half(real), bytes);
  if (dtype == DType::kFloat32) return write_as(static_cast<float>(real), bytes);
  if (dtype == DType::kFloat64) return write_as(real, bytes);
  switch (dtype_size(dtype)) {
    case 1:
      return write_as(static_cast<std::uint8_t>(integer), bytes);
    case 2:
      return write_as(static_cast<std::uint16_t>(integer), bytes);
    case 4:
      return write_as(static_cast<std::uint32_t>(integer), bytes);
    default:
      return write_as(integer, bytes);
  }
}

double Scalar::as_double() const {
  if (is_float(dtype)) return real;
  if (dtype == DType::kUint64) return static_cast<double>(static_cast<std::uint64_t>(integer));
  return static_cast<double>(integer);
}

Scalar apply(Op op, const Scalar& a) {
  const auto of = [&](double value) { return Scalar::of_real(a.dtype, value); };
  switch (op) {
    case Op::kAbs:
      return of(std::fabs(a.real));
    case Op::kFloor:
      return of(std::floor(a.real));
    case Op::kCeil:
      return of(std::ceil(a.real));
    case Op::kRound:
      return of(std::nearbyint(a.real));
    case Op::kSqrt:
      return of(std::sqrt(a.real));
    case Op::kExp:
      return of(std::exp(a.real));
    case Op::kLog:
      return of(std::log(a.real));
    case Op::kSin:
      return of(std::sin(a.real));
    case Op::kCos:
      return of(std::cos(a.real));
    case Op::kTanh:
      return of(std::tanh(a.real));
    case Op::kErf:
      return of(std::erf(a.real));
    default:
      report_bug("the operation has one operand");
  }
}

Scalar apply(Op op, const Scalar& a, const Scalar& b) {
  if (is_comparison(op)) {
    if (is_float(a.dtype)) return compare(op, a.real, b.real);
    if (a.dtype != DType::kUint64) return compare(op, a.integer, b.integer);
    return compare(op, static_cast<std::uint64_t>(a.integer),
                   static_cast<std::uint64_t>(b.integer));
  }
  if (is_float(a.dtype)) return Scalar::of_real(a.dtype, apply_real(op, a.real, b.real));
  return Scalar::of_integer(a.dtype, static_cast<std::int64_t>(apply_integer(op, a, b)));
}

Scalar convert(Op op, DType dtype, const Scalar& a) {
  if (op == Op::kBitCast) {
    std::array<std::byte, sizeof(double)> bytes{};
    a.write(bytes.data());
    return Scalar::read(dtype, bytes.data());
  }
  if (is_float(a.dtype)) {
    return Scalar::of_real(dtype, op == Op::kSaturate ? std::nearbyint(a.real) : a.real);
  }
  const bool past_int64 = a.dtype == DType::kUint64 && a.integer < 0;
  if (op == Op::kSaturate && dtype != a.dtype) {
    if (past_int64) return highest(dtype);
    if (dtype == DType::kUint64)
      return Scalar::of_integer(dtype, std::max<std::int64_t>(a.integer, 0));
    return Scalar::of_integer(dtype,
                              std::clamp(a.integer, lowest(dtype).integer, highest(dtype).integer));
  }
  if (past_int64 && dtype == DType::kFloat32) {
    return Scalar::of_real(dtype, static_cast<float>(static_cast<std::uint64_t>(a.integer)));
  }
  if (past_int64 && is_float(dtype)) return Scalar::of_real(dtype, a.as_double());
  return Scalar::of_integer(dtype, a.integer);
}

Scalar lowest(DType dtype) {
  if (is_float(dtype)) return {.dtype = dtype, .real = -kInfinity};
  return of_bits(dtype, is_signed_integer(dtype) ? std::uint64_t{1} << (bit_width(dtype) - 1) : 0);
}

Scalar highest(DType dtype) {
  if (is_float(dtype)) return {.dtype = dtype, .real = kInfinity};
  if (dtype == DType::kBool) return of_bool(true);
  return of_bits(dtype, ~static_cast<std::uint64_t>(lowest(dtype).integer));
}

Scalar neutral(Op combine, DType dtype) {
  if (combine == Op::kMin) return highest(dtype);
  if (combine == Op::kMax) return lowest(dtype);
  return Scalar::of_integer(dtype, combine == Op::kMul ? 1 : 0);
}

}  // namespace pixweld::ir
