#include "ir/rewrite.hpp"

#include <unordered_map>
#include <unordered_set>

#include "base/check.hpp"

namespace pixweld::ir {
namespace {

void visit_new(const Expr& expr, const std::function<void(const Expr&)>& visitor,
               std::unordered_set<Expr>& seen) {
  if (!seen.insert(expr).second) return;
  for (const Expr& operand : expr->operands) visit_new(operand, visitor, seen);
  visitor(expr);
}

class Rewriter {
 public:
  Rewriter(Op op, std::function<Expr(const Expr&)> replace)
      : op_(op), replace_(std::move(replace)) {}

  Expr operator()(const Expr& expr) {
    if (op_ == Op::kIndex && expr->variables.empty()) return expr;
    if ((op_ == Op::kLoad || op_ == Op::kResult) && !expr->reads_memory) return expr;
    if (const auto found = done_.find(expr); found != done_.end()) return found->second;
    std::vector<Expr> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back((*this)(operand));
    Expr rebuilt = with_operands(expr, std::move(operands));
    if (expr->op == op_ && rebuilt->op == op_) rebuilt = replace_(rebuilt);
    return done_[expr] = rebuilt;
  }

 private:
  Op op_;
  std::function<Expr(const Expr&)> replace_;
  std::unordered_map<Expr, Expr> done_;
};

Rewriter substituter(const Indices& values) {
  return {Op::kIndex, [&values](const Expr& variable) {
            const auto id = static_cast<std::size_t>(variable->id);
            return id < values.size() ? values[id] : variable;
          }};
}

class Evaluator {
 public:
  explicit Evaluator(std::span<const Scalar> parameters) : parameters_(parameters) {}

  Scalar operator()(const Expr& expr) {
    if (expr->op == Op::kConstant) return expr->value;
    if (expr->op == Op::kParameter) {
      expect(static_cast<std::size_t>(expr->id) < parameters_.size(), "a parameter has a value");
      return parameters_[static_cast<std::size_t>(expr->id)];
    }
    if (const auto found = done_.find(expr); found != done_.end()) return found->second;
    const Scalar value = compute(expr);
    return done_[expr] = value;
  }

 private:
  Scalar compute(const Expr& expr) {
    const auto operand = [&](std::size_t i) { return (*this)(expr->operands[i]); };
    if (is_binary(expr->op)) return apply(expr->op, operand(0), operand(1));
    if (is_unary(expr->op)) return apply(expr->op, operand(0));
    if (expr->op == Op::kSelect) return operand(operand(0).integer != 0 ? 1 : 2);
    if (expr->op == Op::kReduce) {
      Scalar total = neutral(expr->combine, expr->dtype);
      for (std::int64_t i = 0; i < operand(1).integer; ++i) {
        const Expr term = substitute(expr->operands[2], expr->operands[0]->id, i);
        total = apply(expr->combine, total, (*this)(term));
      }
      return total;
    }
    expect(is_conversion(expr->op), "there are no variables or loads");
    return convert(expr->op, expr->dtype, operand(0));
  }

  std::span<const Scalar> parameters_;
  std::unordered_map<Expr, Scalar> done_;
};

}  // namespace

void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  std::unordered_set<Expr> seen;
  visit_new(expr, visitor, seen);
}

void visit(const std::vector<Expr>& exprs, const std::function<void(const Expr&)>& visitor) {
  std::unordered_set<Expr> seen;
  for (const Expr& expr : exprs) visit_new(expr, visitor, seen);
}

std::vector<Expr> find_all(const Expr& expr, Op op) {
  std::vector<Expr> found;
  visit(expr, [&](const Expr& part) {
    if (part->op == op) found.push_back(part);
  });
  return found;
}

Expr rewrite(const Expr& expr, Op op, const std::function<Expr(const Expr&)>& replace) {
  return Rewriter(op, replace)(expr);
}

Expr replace(const Expr& expr, const std::unordered_map<Expr, Expr>& replacements) {
  std::unordered_map<Expr, Expr> done = replacements;
  visit(expr, [&](const Expr& found) {
    if (done.contains(found)) return;
    std::vector<Expr> operands;
    for (const Expr& operand : found->operands) operands.push_back(done.at(operand));
    done[found] = with_operands(found, std::move(operands));
  });
  return done.at(expr);
}

Expr substitute(const Expr& expr, const Indices& values) { return substituter(values)(expr); }

Indices substitute(const Indices& exprs, const Indices& values) {
  Rewriter rewriter = substituter(values);
  Indices result;
  for (const Expr& expr : exprs) result.push_back(rewriter(expr));
  return result;
}

Expr substitute(const Expr& expr, int variable, const Expr& value) {
  return rewrite(expr, Op::kIndex,
                 [&](const Expr& found) { return found->id == variable ? value : found; });
}

Scalar evaluate(const Expr& expr, std::span<const Scalar> parameters) {
  return Evaluator(parameters)(expr);
}

Shape evaluate(const Extents& extents, std::span<const Scalar> parameters) {
  Evaluator evaluator(parameters);
  Shape shape;
  for (const Expr& extent : extents) shape.push_back(evaluator(extent).integer);
  return shape;
}

}  // namespace pixweld::ir
