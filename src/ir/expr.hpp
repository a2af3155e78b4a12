// Typed, immutable expressions. Building one simplifies it and works out its range.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <vector>

#include "base/hash.hpp"
#include "ir/scalar.hpp"

namespace pixweld::ir {

/// A closed range that holds every value of an expression. Infinite where nothing is known.
struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool contains(const Interval& other) const {
    return low <= other.low && other.high <= high;
  }
};

struct ExprNode;

/// A handle to an expression. Equal structures have equal hashes and count as one expression
/// everywhere, so common subexpressions are shared without a table of them.
class Expr {
 public:
  Expr() = default;
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}
  /// An int32 constant. Beside an operand of another type, a constant takes that type.
  template <std::integral T>
  Expr(T value)  // NOLINT(google-explicit-constructor)
      : Expr(int32(static_cast<std::int64_t>(value))) {}
  /// A float64 constant, which likewise takes the type of a float operand beside it.
  Expr(double value);  // NOLINT(google-explicit-constructor)

  [[nodiscard]] bool defined() const { return node_ != nullptr; }
  const ExprNode* operator->() const { return node_.get(); }
  /// Structural equality. For the comparison as an expression, see equal().
  bool operator==(const Expr& other) const;

 private:
  static Expr int32(std::int64_t value);

  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  Op op = Op::kConstant;
  DType dtype = DType::kInt32;
  /// kIndex: the variable. kParameter: the slot. kLoad: the node, or in a Plan the buffer.
  int id = 0;
  /// kReduce: kAdd, kMul, kMin or kMax.
  Op combine = Op::kAdd;
  /// kConstant.
  Scalar value{};
  std::vector<Expr> operands{};

  Interval range{};
  Hash hash{};
  /// The kIndex variables that it depends on, in rising order.
  std::vector<int> variables{};
  /// Whether a kLoad or kResult is inside it.
  bool reads_memory = false;
};

inline bool Expr::operator==(const Expr& other) const {
  return node_ == other.node_ || (defined() && other.defined() && node_->hash == other->hash);
}

/// Sizes or coordinates, outermost axis first. Each is int32.
using Extents = std::vector<Expr>;
using Indices = std::vector<Expr>;

Expr constant(const Scalar& value);
Expr integer(DType dtype, std::int64_t value);
Expr real(DType dtype, double value);
/// Variable `id`, which runs from 0 to `extent` - 1. Just 0 when the extent is 1.
Expr index(int id, const Expr& extent);
Expr index(int id, Interval range);
/// Variables 0, 1, ... over `shape`: the coordinates in a Map's expression.
Indices indices(const Extents& shape);
Expr parameter(int slot, DType dtype);
Expr parameter(int slot, DType dtype, Interval range);
Expr result(DType dtype);
/// `range` is a promise about the values, which lets later arithmetic simplify.
Expr load(int source, DType dtype, Indices at, std::optional<Interval> range = std::nullopt);

/// float16 is only stored: arithmetic on it is done in float32 and rounded back.
Expr unary(Op op, const Expr& a);
Expr binary(Op op, Expr a, Expr b);
Expr select(const Expr& condition, Expr if_true, Expr if_false);
Expr cast(DType dtype, const Expr& a);
Expr saturate(DType dtype, const Expr& a);
Expr bit_cast(DType dtype, const Expr& a);
/// `counter` is index(id, count), with an id that no enclosing expression uses. `count` doesn't
/// depend on any variable. The terms are not float16 or bool.
Expr reduce(Op combine, const Expr& counter, const Expr& count, const Expr& term);
/// The same operation on other operands.
Expr with_operands(const Expr& expr, std::vector<Expr> operands);

inline Expr operator+(const Expr& a, const Expr& b) { return binary(Op::kAdd, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return binary(Op::kSub, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return binary(Op::kMul, a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return binary(Op::kDiv, a, b); }
inline Expr operator%(const Expr& a, const Expr& b) { return binary(Op::kMod, a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return binary(Op::kAnd, a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return binary(Op::kOr, a, b); }
inline Expr operator^(const Expr& a, const Expr& b) { return binary(Op::kXor, a, b); }
inline Expr operator<<(const Expr& a, const Expr& b) { return binary(Op::kShiftLeft, a, b); }
inline Expr operator>>(const Expr& a, const Expr& b) { return binary(Op::kShiftRight, a, b); }
inline Expr operator<(const Expr& a, const Expr& b) { return binary(Op::kLess, a, b); }
inline Expr operator<=(const Expr& a, const Expr& b) { return binary(Op::kLessEqual, a, b); }
inline Expr operator>(const Expr& a, const Expr& b) { return b < a; }
inline Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
inline Expr equal(const Expr& a, const Expr& b) { return binary(Op::kEqual, a, b); }
inline Expr operator!(const Expr& a) { return a ^ integer(DType::kBool, 1); }
inline Expr min(const Expr& a, const Expr& b) { return binary(Op::kMin, a, b); }
inline Expr max(const Expr& a, const Expr& b) { return binary(Op::kMax, a, b); }
inline Expr clamp(const Expr& a, const Expr& low, const Expr& high) {
  return min(max(a, low), high);
}

/// The value of an integer or bool constant.
std::optional<std::int64_t> as_integer(const Expr& expr);
bool depends_on(const Expr& expr, int variable);
/// Whether it depends on constants and parameters alone, so that the host works it out.
inline bool is_uniform(const Expr& expr) { return expr->variables.empty() && !expr->reads_memory; }
/// Every value of the type.
Interval full_range(DType dtype);

Extents to_extents(const Shape& shape);
/// The sizes, if all are known at compile time.
std::optional<Shape> as_shape(const Extents& extents);
Expr product(const Extents& extents);
/// The position of `at` in row-major order, and its inverse.
Expr flatten(const Indices& at, const Extents& shape);
Indices unflatten(const Expr& position, const Extents& shape);

}  // namespace pixweld::ir

template <>
struct std::hash<pixweld::ir::Expr> {
  std::size_t operator()(const pixweld::ir::Expr& expr) const noexcept {
    return std::hash<pixweld::Hash>{}(expr->hash);
  }
};
