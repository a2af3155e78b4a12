#include "ir/workload.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/rewrite.hpp"
#include "ir/sliding.hpp"

namespace pixweld::ir {
namespace {

using Parameters = std::span<const Scalar>;

double elements_in(const Extents& shape, Parameters parameters) {
  double count = 1;
  for (const std::int64_t size : evaluate(shape, parameters)) count *= static_cast<double>(size);
  return count;
}

/// How many values each of a pass's variables takes.
class Trips {
 public:
  Trips(const Workload::Pass& pass, Parameters parameters) : parameters_(parameters) {
    for (const std::int64_t size : evaluate(pass.shape, parameters))
      counts_.emplace(static_cast<int>(counts_.size()), size);
    for (const Expr& loop : find_all(pass.value, Op::kReduce))
      counts_[loop->operands[0]->id] = evaluate(loop->operands[1], parameters).integer;
  }

  void set(int variable, std::int64_t count) { counts_[variable] = count; }
  [[nodiscard]] double of(int variable) const { return static_cast<double>(count_of(variable)); }
  /// How often an expression is evaluated, if it leaves each loop that it doesn't depend on.
  [[nodiscard]] double of(const Expr& expr) const {
    double total = 1;
    for (const int variable : expr->variables) total *= of(variable);
    return total;
  }
  /// The expression with this call's sizes, which bound its range.
  [[nodiscard]] Expr bound(const Expr& expr) const {
    const Expr sized = rewrite(expr, Op::kParameter, [&](const Expr& slot) {
      return constant(evaluate(slot, parameters_));
    });
    return rewrite(sized, Op::kIndex, [&](const Expr& variable) {
      return index(variable->id, Expr(count_of(variable->id)));
    });
  }

 private:
  [[nodiscard]] std::int64_t count_of(int variable) const {
    const auto found = counts_.find(variable);
    return found == counts_.end() ? 1 : std::max<std::int64_t>(found->second, 0);
  }

  Parameters parameters_;
  std::map<int, std::int64_t> counts_;
};

/// The places that loads reach along one axis of their source.
class AxisReach {
 public:
  void add(const Expr& coordinate, double evaluations) {
    const Interval range = coordinate->range;
    if (seen_.empty()) hull_ = range;
    if (!seen_.insert(coordinate).second) return;
    hull_ = {std::min(hull_.low, range.low), std::max(hull_.high, range.high)};
    places_ += std::min(evaluations, range.high - range.low + 1);
  }

  [[nodiscard]] double places(double size) const {
    return std::min({places_, hull_.high - hull_.low + 1, size});
  }

 private:
  std::unordered_set<Expr> seen_;
  Interval hull_;
  double places_ = 0;
};

/// A source's loads read no more elements than there are loads, nor than their axes' places span.
struct SourceReach {
  DType dtype = DType::kFloat32;
  double loads = 0;
  std::vector<AxisReach> axes;
};

double bytes_read(const Workload& workload, Parameters parameters) {
  std::map<int, SourceReach> reaches;
  for (const Workload::Pass& pass : workload.passes) {
    const Trips trips(pass, parameters);
    for (const Expr& found : find_all(pass.value, Op::kLoad)) {
      if (!workload.sources.contains(found->id) || trips.of(found) == 0) continue;
      SourceReach& reach = reaches[found->id];
      reach.dtype = found->dtype;
      reach.loads += trips.of(found);
      reach.axes.resize(found->operands.size());
      for (std::size_t axis = 0; axis < reach.axes.size(); ++axis) {
        const Expr coordinate = trips.bound(found->operands[axis]);
        reach.axes[axis].add(coordinate, trips.of(coordinate));
      }
    }
  }
  double bytes = 0;
  for (const auto& [id, reach] : reaches) {
    const Shape shape = evaluate(workload.sources.at(id), parameters);
    double elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      elements *= reach.axes.at(axis).places(static_cast<double>(shape[axis]));
    bytes += std::min(elements, reach.loads) * dtype_size(reach.dtype);
  }
  return bytes;
}

/// About how many additions an operation is worth.
double effort_of(const Expr& expr) {
  const Op op = expr->op;
  if (op == Op::kBitCast) return 0;
  if (is_conversion(op)) return is_float(expr->dtype) != is_float(expr->operands[0]->dtype) ? 1 : 0;
  if (is_transcendental(op)) return 16;
  if (op == Op::kDiv || op == Op::kMod) return as_integer(expr->operands[1]) ? 2 : 8;
  return op == Op::kSqrt ? 8 : 1;
}

/// Adds up one pass's operations, each shared one once.
class OperationCounter {
 public:
  OperationCounter(const Workload::Pass& pass, Parameters parameters, Amounts& total)
      : trips_(pass, parameters), elements_(elements_in(pass.shape, parameters)), total_(total) {
    // Running sums take in one term and give up one along each axis, whatever the window's size.
    if (const auto window = find_window(pass.value)) {
      for (const Expr& loop : {window->sum, window->sum->operands[2]}) {
        trips_.set(loop->operands[0]->id, 1);
        running_sums_.insert(loop);
      }
    }
  }

  void add(const Expr& expr) {
    if (!is_value(expr) || expr->op == Op::kLoad || !seen_.insert(expr).second) return;
    for (const Expr& operand : expr->operands) add(operand);
    const auto has_result = [&](const Expr& operand) { return with_result_.contains(operand); };
    if (expr->op == Op::kResult || std::ranges::any_of(expr->operands, has_result))
      with_result_.insert(expr);
    // A choice by coordinates, as of a channel or a border, is made when the code is generated.
    if (expr->operands.empty() || (expr->op == Op::kSelect && !is_value(expr->operands[0]))) return;

    double count = has_result(expr) ? elements_ : trips_.of(expr);
    if (expr->op == Op::kReduce)
      count *= running_sums_.contains(expr) ? 2 : trips_.of(expr->operands[0]->id);
    total_.effort += count * effort_of(expr);
    if (is_conversion(expr->op)) return;
    total_.flops += count;
    if (!is_float(expr->operands.back()->dtype)) total_.integer_flops += count;
  }

 private:
  /// Otherwise it is arithmetic on coordinates, or the same for all of a call.
  static bool is_value(const Expr& expr) {
    if (expr->reads_memory) return true;
    const Expr& typed = is_comparison(expr->op) ? expr->operands[0] : expr;
    return is_float(typed->dtype) && !expr->variables.empty();
  }

  Trips trips_;
  double elements_;
  Amounts& total_;
  std::unordered_set<Expr> seen_;
  std::unordered_set<Expr> with_result_;
  std::unordered_set<Expr> running_sums_;
};

}  // namespace

Amounts count_amounts(const Workload& workload, Parameters parameters) {
  if (workload.passes.empty()) return {};
  Amounts amounts{.flops = 2 * workload.products, .effort = 2 * workload.needed_products};
  amounts.bytes = bytes_read(workload, parameters) +
                  elements_in(workload.result_shape, parameters) * dtype_size(workload.result_type);
  if (!workload.has_arithmetic) return amounts;
  for (const Workload::Pass& pass : workload.passes)
    OperationCounter(pass, parameters, amounts).add(pass.value);
  return amounts;
}

}  // namespace pixweld::ir
