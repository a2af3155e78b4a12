// Works out small constant tensors, one element at a time, while a graph is being lowered.
#include "base/check.hpp"
#include "graph/context.hpp"
#include "graph/lowering.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::graph {
namespace {

using ir::Expr;

struct NotConstant : std::exception {};

class ElementFolder {
 public:
  explicit ElementFolder(Lowering& lowering) : lowering_(lowering) {}

  /// `expr` has no free variables.
  ir::Scalar fold(const Expr& expr) {
    if (expr->op == ir::Op::kConstant) return expr->value;
    auto& known = lowering_.known_elements;
    if (const auto found = known.find(expr); found != known.end()) return found->second->value;
    // Far above any computed shape, and low enough for the stack.
    constexpr int kMaxDepth = 2000;
    if (++depth_ > kMaxDepth) throw NotConstant();
    count_step();
    const ir::Scalar value = compute(expr);
    --depth_;
    known.emplace(expr, ir::constant(value));
    return value;
  }

 private:
  // Whatever takes longer than this is better computed by a kernel.
  void count_step() {
    constexpr int kMaxSteps = 1 << 20;
    if (++steps_ > kMaxSteps) throw NotConstant();
  }

  ir::Scalar compute(const Expr& expr) {
    const auto& operands = expr->operands;
    if (operands.empty() && expr->op != ir::Op::kLoad) throw NotConstant();
    if (expr->op == ir::Op::kSelect) return fold(operands[fold(operands[0]).integer != 0 ? 1 : 2]);
    if (expr->op == ir::Op::kReduce) {
      ir::Scalar total = ir::neutral(expr->combine, expr->dtype);
      for (std::int64_t i = 0; i < fold(operands[1]).integer; ++i) {
        count_step();
        total =
            ir::apply(expr->combine, total, fold(ir::substitute(operands[2], operands[0]->id, i)));
      }
      return total;
    }
    std::vector<Expr> values;
    for (const Expr& operand : operands) values.push_back(ir::constant(fold(operand)));
    if (expr->op != ir::Op::kLoad) return ir::with_operands(expr, values)->value;

    const ir::Node& node = lowering_.graph[expr->id];
    if (node.kind == ir::NodeKind::kMap) return fold(ir::substitute(node.value, values));
    if (node.kind != ir::NodeKind::kConstant) throw NotConstant();
    const auto offset =
        static_cast<std::size_t>(fixed(ir::flatten(values, node.shape))) * dtype_size(node.dtype);
    expect(offset < node.data->size(), "a load is in bounds");
    return ir::Scalar::read(node.dtype, node.data->data() + offset);
  }

  Lowering& lowering_;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

std::optional<std::vector<ir::Scalar>> constant_values(const Tensor& tensor) {
  Lowering& lowering = Lowering::current();
  const Expr number = lowering.lowered(tensor).number;
  const ir::Extents shape = extents(tensor);
  ElementFolder folder(lowering);
  std::vector<ir::Scalar> values;
  try {
    if (number.defined()) return std::vector{folder.fold(number)};
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      values.push_back(folder.fold(element(tensor, ir::unflatten(i, shape))));
    }
  } catch (const NotConstant&) {
    return std::nullopt;
  }
  return values;
}

}  // namespace pixweld::graph
