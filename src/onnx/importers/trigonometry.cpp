// The circular and hyperbolic functions that the IR lacks, in forms that keep their digits near
// zero and do not overflow early.
#include <numbers>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;
using ir::Op;

// Beyond this, adding one to a square changes nothing, even in float64.
constexpr double kLarge = 1e9;

Expr root(const Expr& x) { return ir::unary(Op::kSqrt, x); }
Expr logarithm(const Expr& x) { return ir::unary(Op::kLog, x); }
Expr angle(const Expr& y, const Expr& x) { return ir::binary(Op::kAtan2, y, x); }
Expr other_side(const Expr& x) { return root((1.0 - x) * (1.0 + x)); }

// log(1 + x). The quotient makes up for the rounding of the sum.
Expr log_one_plus(const Expr& x) {
  const Expr sum = 1.0 + x;
  const Expr corrected = ir::select(ir::equal(sum, 1.0), x, logarithm(sum) * (x / (sum - 1.0)));
  return ir::select(x < 1.0, corrected, logarithm(sum));
}

Expr hyperbolic_cosine(const Expr& x) {
  const Expr half = ir::unary(Op::kExp, ir::unary(Op::kAbs, x) * 0.5);
  return 0.5 * half * half + 0.5 / (half * half);
}

Expr with_sign_of(const Expr& x, const Expr& size) {
  return ir::select(x < 0.0, size * -1.0, size);
}

Expr unless_large(const Expr& x, const Expr& exact) {
  return ir::select(x > kLarge, logarithm(x) + std::numbers::ln2, exact);
}

Expr inverse_sinh(const Expr& x) {
  const Expr a = ir::unary(Op::kAbs, x);
  return with_sign_of(x, unless_large(a, log_one_plus(a + a * a / (1.0 + root(1.0 + a * a)))));
}

Expr inverse_cosh(const Expr& x) {
  return unless_large(x, log_one_plus((x - 1.0) + root(x - 1.0) * root(x + 1.0)));
}

Expr inverse_tanh(const Expr& x) {
  const Expr a = ir::unary(Op::kAbs, x);
  return with_sign_of(x, 0.5 * log_one_plus(2.0 * a / (1.0 - a)));
}

Importer formula(std::string_view op, int since, ops::UnaryFormula function) {
  const auto lower = [=](NodeView& node) {
    const Tensor& x = float_input(node);
    return ops::elementwise({x}, x.dtype(),
                            [&](const ops::Elements& values) { return function(values[0]); });
  };
  return {op, lower, since};
}

}  // namespace

std::vector<Importer> trigonometry_importers() {
  return {
      formula("Asin", 7, [](const Expr& x) { return angle(x, other_side(x)); }),
      formula("Acos", 7, [](const Expr& x) { return angle(other_side(x), x); }),
      formula("Atan", 7, [](const Expr& x) { return angle(x, 1.0); }),
      formula("Sinh", 9,
              [](const Expr& x) { return ir::unary(Op::kTanh, x) * hyperbolic_cosine(x); }),
      formula("Cosh", 9, hyperbolic_cosine),
      formula("Asinh", 9, inverse_sinh),
      formula("Acosh", 9, inverse_cosh),
      formula("Atanh", 9, inverse_tanh),
  };
}

}  // namespace pixweld::onnx
