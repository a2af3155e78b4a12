// Walking, rewriting, evaluating and printing expressions. A shared part is visited once.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>

#include "ir/expr.hpp"

namespace pixweld::ir {

/// Calls `visitor` on every distinct subexpression, operands first.
void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor);
void visit(const std::vector<Expr>& exprs, const std::function<void(const Expr&)>& visitor);
/// The distinct subexpressions with this opcode, operands first.
std::vector<Expr> find_all(const Expr& expr, Op op);
inline bool has_reduction(const Expr& expr) { return !find_all(expr, Op::kReduce).empty(); }

/// Rebuilds from the leaves up, passing each kIndex, kParameter, kResult or kLoad (whichever `op`
/// is) through `replace`. What `replace` gives is not visited again.
Expr rewrite(const Expr& expr, Op op, const std::function<Expr(const Expr&)>& replace);
/// Replaces each key wherever it occurs.
Expr replace(const Expr& expr, const std::unordered_map<Expr, Expr>& replacements);
/// Replaces variables 0, 1, ... by `values`, all at once.
Expr substitute(const Expr& expr, const Indices& values);
Indices substitute(const Indices& exprs, const Indices& values);
Expr substitute(const Expr& expr, int variable, const Expr& value);

/// The value of an expression of constants and parameters.
Scalar evaluate(const Expr& expr, std::span<const Scalar> parameters);
Shape evaluate(const Extents& extents, std::span<const Scalar> parameters);

std::string to_string(const Expr& expr);

}  // namespace pixweld::ir
