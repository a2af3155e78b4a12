// Each sum and product is computed with its exact error, which says whether the nearest float is
// the one that the device gave or the next one from zero.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/cost.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using ir::Op;

constexpr double kExactIntegers = 0x1p24;

Expr magnitude_of(const Expr& x) { return ir::unary(Op::kAbs, x); }
Expr bits_of(const Expr& x) { return ir::bit_cast(DType::kInt32, x); }

/// Half to even, from exact operations alone.
Expr nearest_whole(const Expr& x) {
  const Expr below = ir::unary(Op::kFloor, x);
  const Expr fraction = x - below;
  const Expr half = below * 0.5;
  const Expr if_tied = (half - ir::unary(Op::kFloor, half)) * 2.0;
  return below + ir::select(ir::equal(fraction, 0.5), if_tied,
                            ir::select(fraction > 0.5, ir::real(x->dtype, 1), 0.0));
}

/// A result that was rounded to nearest or toward zero, and what it lacks of the true one.
struct Rounded {
  Expr value;
  Expr error;

  static Rounded sum(const Expr& a, const Expr& b) {
    const Expr ordered = magnitude_of(a) >= magnitude_of(b);
    const Expr value = a + b;
    return {value, ir::select(ordered, b, a) - (value - ir::select(ordered, a, b))};
  }

  /// Dekker's: halves of 12 bits have exact products.
  static Rounded product(const Expr& a, const Expr& b) {
    const auto high = [](const Expr& x) {
      return ir::bit_cast(DType::kFloat32, bits_of(x) & -(1 << 12));
    };
    const Expr value = a * b;
    const Expr low_a = a - high(a);
    const Expr low_b = b - high(b);
    return {value, high(a) * high(b) - value + high(a) * low_b + low_a * high(b) + low_a * low_b};
  }

  [[nodiscard]] Expr nearest() const {
    const Expr bits = bits_of(value);
    const Expr next = ir::bit_cast(DType::kFloat32, bits + 1);
    const Expr gap = next - value;
    const Expr twice = error + error;
    const Expr past_half = ir::select(bits < 0, gap - twice, twice - gap) > 0.0;
    return ir::select(past_half | (ir::equal(twice, gap) & ir::equal(bits & 1, 1)), next, value);
  }
};

/// A quotient that may be a few units off, corrected by its exact remainder.
Expr nearest_quotient(const Expr& a, const Expr& b) {
  const Expr estimate = a / b;
  const Rounded back = Rounded::product(estimate, b);
  const Expr correction = (a - back.value - back.error) / b;
  return ir::select(magnitude_of(correction) < magnitude_of(estimate),
                    Rounded::sum(estimate, correction).nearest(), estimate);
}

bool is_power_of_two(const Expr& x) {
  int exponent = 0;
  return x->op == Op::kConstant && std::abs(std::frexp(x->value.real, &exponent)) == 0.5;
}

class PortableRewriter {
 public:
  /// Without `every_step`, only explicit roundings to whole numbers are spelt out.
  PortableRewriter(const ir::Target& target, bool every_step)
      : truncates_(!target.rounds_to_nearest), every_step_(every_step) {}

  Expr operator()(const Expr& expr) {
    std::unordered_map<Expr, Expr> done;
    ir::visit(expr, [&](const Expr& part) {
      std::vector<Expr> operands;
      for (const Expr& operand : part->operands) operands.push_back(done.at(operand));
      const Expr rebuilt = ir::with_operands(part, std::move(operands));
      done[part] =
          ir::is_uniform(rebuilt) || rebuilt->operands.empty() ? rebuilt : portable(rebuilt);
    });
    return done.at(expr);
  }

 private:
  Expr portable(const Expr& expr) {
    const Expr& a = expr->operands[0];
    if (truncates_ && a->dtype == DType::kFloat32) {
      if (const auto whole = explicit_rounding(expr)) return *whole;
    }
    if (!every_step_ || expr->dtype != DType::kFloat32 || is_small_whole(expr)) return expr;
    const Expr& b = expr->operands.back();
    if (expr->op == Op::kDiv) return nearest_quotient(a, b);
    if (!truncates_) return expr;
    if (expr->op == Op::kAdd) return Rounded::sum(a, b).nearest();
    if (expr->op == Op::kSub) return Rounded::sum(a, b * -1.0).nearest();
    if (expr->op == Op::kMul && !is_power_of_two(b)) return Rounded::product(a, b).nearest();
    if (expr->op != Op::kCast || !is_integer(a->dtype) || dtype_size(a->dtype) != 4) return expr;
    const Expr low = a & 255;
    return Rounded::sum(ir::cast(expr->dtype, a - low), ir::cast(expr->dtype, low)).nearest();
  }

  static std::optional<Expr> explicit_rounding(const Expr& expr) {
    // Adding this is the quick way to round a float of up to 22 bits.
    const Expr pushes_fraction_out = ir::real(DType::kFloat32, 0x1.8p23);
    const Expr& a = expr->operands[0];
    if (expr->op == Op::kSaturate) {
      // CPU drivers' truncating conversions can turn NaN into the greatest uint.
      return ir::cast(expr->dtype, nearest_whole(ir::select(ir::equal(a, a), a, 0.0)));
    }
    if (expr->op == Op::kRound) {
      return ir::select(magnitude_of(a) <= 0.5, a * 0.0, nearest_whole(a));  // Keeps zero's sign.
    }
    if (expr->op != Op::kAdd || expr->operands[1] != pushes_fraction_out) return std::nullopt;
    return ir::select(magnitude_of(a) < 0x1p22, nearest_whole(a), a) + pushes_fraction_out;
  }

  /// Whether a float is a whole number that no step had to round.
  bool is_small_whole(const Expr& expr) {
    const Expr& a = expr->operands[0];
    const Expr& b = expr->operands.back();
    double peak = HUGE_VAL;
    if (expr->op == Op::kCast) peak = std::max(-a->range.low, a->range.high);
    if (expr->op == Op::kAdd || expr->op == Op::kSub) peak = peak_of(a) + peak_of(b);
    if (expr->op == Op::kMul) peak = peak_of(a) * peak_of(b);
    if (peak <= kExactIntegers) peaks_[expr] = peak;
    return peak <= kExactIntegers;
  }

  [[nodiscard]] double peak_of(const Expr& expr) const {
    const double value = expr->value.real;
    if (expr->op == Op::kConstant && value == std::trunc(value)) return std::abs(value);
    const auto known = peaks_.find(expr);
    return known == peaks_.end() ? HUGE_VAL : known->second;
  }

  bool truncates_;
  bool every_step_;
  std::unordered_map<Expr, double> peaks_;
};

/// The nodes that read float images or a network's activations. Their results have tolerances,
/// whereas an integer operator's floats come from integers, tables and a few numbers.
NodeTable<bool> find_float_work(const ir::Graph& graph) {
  constexpr double kFewNumbers = 64;
  NodeTable<bool> is_float_work(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    is_float_work[id] =
        node.kind == ir::NodeKind::kKernel ||
        (node.kind == ir::NodeKind::kInput && ir::typical_count(node.shape) > kFewNumbers) ||
        std::ranges::any_of(ir::sources(node), [&](int source) {
          return is_float(graph[source].dtype) && is_float_work[source];
        });
  }
  return is_float_work;
}

}  // namespace

void round_portably(ir::Graph& graph, const ir::Target& target) {
  // A processor's division is exact, whatever its driver promises.
  const bool divides_exactly = target.has_exact_division || target.kind != ir::DeviceKind::kGpu;
  if (target.rounds_to_nearest && divides_exactly) return;
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<bool> is_float_work = find_float_work(graph);
  NodeTable<bool> decides_integer(graph);
  std::vector<int> order = ir::live_nodes(graph);
  std::ranges::reverse(order);
  for (const int id : order) {
    ir::Node& node = graph[id];
    if (node.kind != ir::NodeKind::kMap || node.host_table || constant[id]) continue;
    const bool every_step = !is_float_work[id] && (decides_integer[id] || !is_float(node.dtype));
    if (every_step) {
      for (const int source : ir::sources(node)) decides_integer[source] = true;
    }
    if (ir::can_compute(target, node.value))
      node.value = PortableRewriter(target, every_step)(node.value);
  }
}

}  // namespace pixweld::passes
