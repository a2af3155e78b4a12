// Blocks, values and reductions. Loads and stores are in emitter_memory.cpp, emitter_gathers.cpp
// and emitter_packing.cpp, and the record of them in emitter_footprint.cpp.
#include "codegen/emitter.hpp"

#include <algorithm>
#include <bit>

#include "base/check.hpp"
#include "codegen/collectives.hpp"
#include "codegen/syntax.hpp"
#include "ir/cost.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {

using ir::Expr;
using ir::Op;

bool is_long_reduction(const Expr& expr) {
  constexpr double kManyTerms = 96;
  return expr->op == Op::kReduce && ir::typical(expr->operands[1]) >= kManyTerms;
}

void Emitter::bind(int variable, std::string name) {
  blocks_.back().variables[variable] = std::move(name);
}

void Emitter::bind_result(const Expr& result, std::string name) {
  blocks_.back().values[result] = std::move(name);
}

void Emitter::line(const std::string& statement) {
  blocks_.back().text += std::string(2 * blocks_.size(), ' ') + statement + "\n";
}

void Emitter::open(const std::string& heading) {
  // The heading goes inside, since what is hoisted out of the block must come before it.
  blocks_.push_back({.text = std::string(2 * blocks_.size(), ' ') + heading +
                             (heading.empty() ? "{\n" : " {\n")});
}

void Emitter::open_guard(const std::string& heading) {
  open(heading);
  blocks_.back().is_guard = true;
}

void Emitter::close() {
  const std::string inner = std::move(blocks_.back().text);
  blocks_.pop_back();
  blocks_.back().text += inner;
  line("}");
}

int Emitter::lanes_of(const Expr& expr) const { return ir::depends_on(expr, kLane) ? lanes_ : 1; }

std::size_t Emitter::home(const Expr& expr) const {
  std::size_t depth = blocks_.size() - 1;
  const auto is_bound_here = [&](int variable) {
    return blocks_[depth].variables.contains(variable);
  };
  while (depth > 0 && !(blocks_[depth].is_guard && expr->reads_memory) &&
         std::ranges::none_of(expr->variables, is_bound_here))
    --depth;
  return depth;
}

std::string Emitter::define(const std::string& type, const std::string& text) {
  std::string name = unit_.temporary();
  line(fmt::format("const {} {} = {};", type, name, text));
  return name;
}

std::string Emitter::value(const Expr& expr) {
  if (expr->op == Op::kConstant) return literal(expr->value);
  if (ir::is_uniform(expr)) return unit_.scalar(expr);
  const std::size_t depth = home(expr);
  if (expr->op == Op::kIndex && expr->id != kLane) return blocks_[depth].variables.at(expr->id);
  if (const auto known = blocks_[depth].values.find(expr); known != blocks_[depth].values.end())
    return known->second;

  const auto first_inner = blocks_.begin() + static_cast<std::ptrdiff_t>(depth) + 1;
  std::vector<Block> inner(std::make_move_iterator(first_inner),
                           std::make_move_iterator(blocks_.end()));
  blocks_.resize(depth + 1);
  std::string name = compute(expr);
  blocks_[depth].values[expr] = name;
  std::ranges::move(inner, std::back_inserter(blocks_));
  return name;
}

std::string Emitter::vector(const Expr& expr) {
  const std::string name = value(expr);
  return lanes_of(expr) == lanes_ ? name : splat(expr->dtype, lanes_, name);
}

void Emitter::count(const Expr& expr) {
  unit_.count(ir::own_instructions(expr, {.variable = kLane, .count = lanes_}));
}

std::string Emitter::compute(const Expr& expr) {
  const int lanes = lanes_of(expr);
  const std::string type = value_type(expr->dtype, lanes);
  if (expr->op == Op::kReduce) {
    reduce(expr);
    return blocks_.back().values.at(expr);
  }
  const std::optional<Expr> simpler = expand(expr);
  if (!simpler) count(expr);
  if (expr->op == Op::kLoad) return load(expr);
  if (expr->op == Op::kIndex) {
    std::vector<std::string> numbers;
    for (int lane = 0; lane < lanes; ++lane) numbers.push_back(std::to_string(lane));
    return define(type, vector_of(expr->dtype, numbers));
  }
  if (simpler) {
    return lanes_of(*simpler) == lanes ? value(*simpler) : define(type, vector(*simpler));
  }

  const bool scalar_condition = expr->op == Op::kSelect && lanes_of(expr->operands[0]) == 1;
  std::vector<std::string> operands;
  for (const Expr& operand : expr->operands) {
    const bool stays_scalar = lanes == 1 || (scalar_condition && operands.empty());
    operands.push_back(stays_scalar ? value(operand) : vector(operand));
  }
  if (expr->op == Op::kCast && expr->dtype == DType::kFloat16) require_half_rounding(unit_, lanes);
  return define(type, operation(expr, lanes, operands, scalar_condition));
}

void Emitter::reduce(const Expr& expr) {
  const Expr& counter = expr->operands[0];
  const auto has_counter = [&](const Expr& loop) { return loop->operands[0] == counter; };
  const auto is_single = [&](const Expr& loop) {
    return std::ranges::none_of(ir::find_all(loop->operands[2], Op::kReduce), has_counter);
  };
  // An unrolled channel axis leaves one reduction for each channel. They run as one loop.
  std::vector<Expr> together{expr};
  for (const Expr& other : reductions_) {
    if (has_counter(other) && other->variables == expr->variables &&
        other->operands[1] == expr->operands[1] && std::ranges::count(together, other) == 0 &&
        !blocks_.back().values.contains(other) && is_single(other) && is_single(expr)) {
      together.push_back(other);
    }
  }

  std::vector<std::string> totals;
  for (const Expr& loop : together) {
    count(loop);
    totals.push_back(unit_.temporary());
    line(fmt::format("{} {} = {};", value_type(loop->dtype, lanes_of(loop)), totals.back(),
                     literal(ir::neutral(loop->combine, loop->dtype))));
  }
  const bool shared = group_size_ > 0 && blocks_.size() == 1 && is_long_reduction(expr);
  const std::string step = unit_.temporary();
  open(fmt::format("for (int {0} = {1}; {0} < {2}; {0} += {3})", step,
                   shared ? "get_local_id(0)" : "0", value(expr->operands[1]),
                   shared ? group_size_ : 1));
  bind(counter->id, step);
  if (shared) sample(counter->id, local_id());
  for (std::size_t i = 0; i < together.size(); ++i) {
    const Expr& loop = together[i];
    const std::string term = value(loop->operands[2]);
    line(fmt::format("{} = {};", totals[i],
                     combination(loop->combine, loop->dtype, lanes_of(loop), totals[i], term)));
  }
  close();
  for (std::size_t i = 0; i < together.size(); ++i) {
    if (shared) combine_across_group(together[i], totals[i]);
    blocks_.back().values[together[i]] = totals[i];
  }
}

void Emitter::combine_across_group(const Expr& expr, const std::string& total) {
  constexpr int kTreeInstructions = 28;
  constexpr int kTreeItem = kLane - 1;
  unit_.count(kTreeInstructions);
  if (reduce_collectively(unit_, *this, expr, total, group_size_)) return;
  const std::string tree = unit_.temporary();
  const std::string own = tree + "[get_local_id(0)]";
  const std::string other = tree + "[get_local_id(0) + reach]";
  line(unit_.declare_local(tree, expr->dtype, {group_size_}));
  sample(kTreeItem, local_id());
  for (const bool is_store : {true, false})
    note_local(tree, expr->dtype, ir::index(kTreeItem, group_size_), is_store);
  line(fmt::format("{} = {};", own, total));
  line("barrier(CLK_LOCAL_MEM_FENCE);");
  open(fmt::format("for (int reach = {}; reach > 0; reach /= 2)", group_size_ / 2));
  line(fmt::format("if (get_local_id(0) < reach) {} = {};", own,
                   combination(expr->combine, expr->dtype, 1, own, other)));
  line("barrier(CLK_LOCAL_MEM_FENCE);");
  close();
  line(fmt::format("{} = {}[0];", total, tree));
}

}  // namespace pixweld::codegen
