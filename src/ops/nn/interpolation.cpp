#include "ops/nn/interpolation.hpp"

#include <algorithm>

namespace pixweld::ops {
namespace {

using ir::Expr;

// It keeps a tap's coordinate within 32 bits.
constexpr double kLargestPosition = 1 << 30;

Expr folded(const Expr& place, std::int64_t size, Outside outside) {
  if (size == 1 || outside == Outside::kZeros || outside == Outside::kNearest)
    return ir::clamp(place, 0, size - 1);
  const std::int64_t repeated = outside == Outside::kReflectAtEdge ? 1 : 0;
  const std::int64_t period = std::min(2 * (size - 1 + repeated), kMaxElements);
  const Expr phase = place % period;
  return ir::clamp(ir::min(phase, period - repeated - phase), 0, size - 1);
}

// For consecutive taps, around a position that is `fraction` past a whole one.
std::vector<Expr> weights_of(Filter filter, const Expr& fraction) {
  if (filter == Filter::kNearest) return {ir::real(fraction->dtype, 1)};
  if (filter == Filter::kLinear) return {1.0 - fraction, fraction};
  constexpr double kA = -0.75;
  const auto inner = [](const Expr& d) { return ((kA + 2) * d - (kA + 3)) * d * d + 1.0; };
  const auto outer = [](const Expr& d) { return ((kA * d - 5 * kA) * d + 8 * kA) * d - 4 * kA; };
  return {outer(fraction + 1.0), inner(fraction), inner(1.0 - fraction), outer(2.0 - fraction)};
}

}  // namespace

Expr interpolate(const Tensor& x, const ir::Indices& leading, const std::vector<Expr>& position,
                 const Interpolation& method) {
  if (position.empty()) return graph::element(x, leading);
  const std::int64_t size = x.shape()[leading.size()];
  const Expr exact = ir::clamp(position.front(), -kLargestPosition, kLargestPosition);
  const Expr whole =
      ir::unary(method.filter == Filter::kNearest ? ir::Op::kRound : ir::Op::kFloor, exact);
  Expr place = ir::cast(DType::kInt32, whole) - (method.filter == Filter::kCubic ? 1 : 0);

  Expr total;
  for (const Expr& weight : weights_of(method.filter, exact - whole)) {
    ir::Indices at = leading;
    at.push_back(folded(place, size, method.outside));
    Expr value = interpolate(x, at, {position.begin() + 1, position.end()}, method);
    if (method.outside == Outside::kZeros)
      value = ir::select((place >= 0) & (place < size), value, 0.0);
    total = total.defined() ? total + value * weight : value * weight;
    place = place + 1;
  }
  return total;
}

}  // namespace pixweld::ops
