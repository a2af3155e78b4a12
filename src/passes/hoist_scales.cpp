// (a * s) @ b becomes (a @ b) * s. Attention scales its queries or keys, which then stay views.
#include <cmath>

#include "ir/rewrite.hpp"
#include "kernels/convolution.hpp"
#include "passes/affine.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using ir::Op;

// A stronger scale may be what keeps the operand within float16's range.
constexpr double kStrongestScale = 64;

class Hoister {
 public:
  explicit Hoister(ir::Graph& graph)
      : graph_(graph), constant_(find_constants(graph)), readers_(find_readers(graph)) {}

  void run() {
    for (const int id : ir::live_nodes(graph_)) {
      if (graph_[id].kernel.problem != kernels::kConvolution) continue;
      const std::vector<ir::Operand> operands = graph_[id].kernel.operands;
      if (operands[0].value == operands[1].value || reads_constants(operands[1].value, constant_))
        continue;
      for (const ir::Operand& operand : operands) {
        const std::optional<double> scale = take_scale(operand.value);
        if (!scale) continue;
        const Expr sum = ir::result(DType::kFloat32);
        graph_[id].value = ir::replace(graph_[id].value, {{sum, sum * *scale}});
        ++graph_.applied["fold_scales"];
      }
    }
  }

 private:
  /// Removes the scale from the Map that `load` alone reads, through any views.
  std::optional<double> take_scale(const Expr& load) {
    if (load->op != Op::kLoad) return std::nullopt;
    const int id = load->id;
    if (graph_[id].kind != ir::NodeKind::kMap || readers_[id].size() != 1 || graph_.is_output(id))
      return std::nullopt;
    const Expr value = graph_[id].value;
    if (is_view(graph_[id])) return take_scale(value);
    if (value->op != Op::kMul && value->op != Op::kDiv) return std::nullopt;
    const bool swapped = value->op == Op::kMul && value->operands[0]->variables.empty();
    const Expr& scaled = value->operands[swapped ? 1 : 0];
    const Expr& factor = value->operands[swapped ? 0 : 1];
    if (scaled->op != Op::kLoad || !factor->variables.empty() ||
        !reads_constants(factor, constant_))
      return std::nullopt;

    const auto data = constant_data(graph_, graph_.add_map({1}, factor, id));
    const double number = ir::Scalar::read(factor->dtype, data->data()).as_double();
    const double strength = std::abs(std::log(std::abs(number)));
    if (std::isnan(strength) || strength > std::log(kStrongestScale)) return std::nullopt;
    graph_[id].value = scaled;
    return value->op == Op::kMul ? number : 1 / number;
  }

  ir::Graph& graph_;
  NodeTable<bool> constant_;
  NodeTable<std::set<int>> readers_;
};

}  // namespace

void hoist_scales(ir::Graph& graph) { Hoister(graph).run(); }

}  // namespace pixweld::passes
