#include "ops/image/tone/powers.hpp"

#include <array>
#include <span>

namespace pixweld::ops {
namespace {

using ir::Expr;
using Terms = std::span<const double>;

constexpr int kMantissaBits = 23;
constexpr int kBitsOfRootHalf = 0x3f3504f3;

// Minimax fits, from the constant term up. Each meets itself from one octave to the next.
// log2(1 + r) / r, where 1 + r is from the root of 1/2 to the root of 2.
constexpr std::array kCoarseLog{1.44216566, -0.725711066, 0.514249219, -0.316002473};
constexpr std::array kFineLog{1.44269497,  -0.721353637, 0.480921975, -0.360185798,
                              0.287128612, -0.249678031, 0.233975389, -0.142813261};
// 2^f, where f is from -0.5 to 0.5.
constexpr std::array kCoarseExp{1.0, 0.693282961, 0.242211461, 0.055009132};
constexpr std::array kFineExp{1.0,          0.693146978,   0.24022242,
                              0.0555073376, 0.00967151801, 0.00132647428};

Expr polynomial(Terms terms, const Expr& x, double scale = 1) {
  Expr sum = ir::real(DType::kFloat32, scale * terms.back());
  for (std::size_t i = terms.size() - 1; i-- > 0;) sum = sum * x + scale * terms[i];
  return sum;
}

/// x as 2^exponent (1 + rest).
struct Parts {
  Expr exponent;
  Expr rest;

  explicit Parts(const Expr& x) {
    const Expr moved = ir::bit_cast(DType::kInt32, x) - kBitsOfRootHalf;
    const Expr mantissa = (moved & ((1 << kMantissaBits) - 1)) + kBitsOfRootHalf;
    exponent = moved >> kMantissaBits;
    rest = ir::bit_cast(DType::kFloat32, mantissa) - 1.0;
  }

  [[nodiscard]] Logarithm logarithm(Accuracy accuracy) const {
    const Terms terms = accuracy == Accuracy::kFine ? Terms(kFineLog) : Terms(kCoarseLog);
    return {.whole = exponent, .fraction = polynomial(terms, rest) * rest};
  }
};

}  // namespace

Logarithm log2_of(const Expr& x, Accuracy accuracy) { return Parts(x).logarithm(accuracy); }

Expr log2_of_one_plus(const Expr& x, Accuracy accuracy) {
  Parts parts(x + 1.0);
  parts.rest = ir::select(ir::equal(parts.exponent, 0), x, parts.rest);
  return parts.logarithm(accuracy).value();
}

Expr exp2_of(const Logarithm& power, Accuracy accuracy, double scale) {
  const Terms terms = accuracy == Accuracy::kFine ? Terms(kFineExp) : Terms(kCoarseExp);
  const Expr bits = ir::bit_cast(DType::kInt32, polynomial(terms, power.fraction, scale));
  return ir::bit_cast(DType::kFloat32, bits + (power.whole << kMantissaBits));
}

Expr exp2_of(const Expr& power, Accuracy accuracy, double scale) {
  // Adding this leaves the nearest integer in the low bits, and exp2_of shifts the others out.
  constexpr double kPushesFractionOut = 0x1.8p23;
  const Expr rounded = power + kPushesFractionOut;
  return exp2_of(Logarithm{.whole = ir::bit_cast(DType::kInt32, rounded),
                           .fraction = power - (rounded - kPushesFractionOut)},
                 accuracy, scale);
}

}  // namespace pixweld::ops
