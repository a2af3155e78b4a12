// The sum of two 1x1 convolutions, as where a residual block changes its width or stride, is one
// convolution over the channels of both inputs.
#include <algorithm>

#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/affine.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using kernels::Convolution;
using kernels::kInput;
using kernels::kWeights;

constexpr std::size_t kChannelAxis = 3;
/// No template loads more neighbouring channels at once, so no load straddles the two inputs.
constexpr std::int64_t kChannelRun = 8;

bool may_fuse(const ir::Node& node, const NodeTable<bool>& constant) {
  return is_plain_pointwise(node, constant) &&
         Convolution::from(node.kernel.attributes).channels % kChannelRun == 0;
}

/// The element of both convolutions' inputs, side by side and without their strides. It counts
/// channels in runs, which shows that a vector's lanes are neighbours in one of them.
Expr both_inputs(const ir::Kernel& first, const ir::Kernel& second, const ir::Extents& shape) {
  const ir::Indices at = ir::indices(shape);
  const Expr run = at[kChannelAxis] / kChannelRun;
  const std::int64_t split = Convolution::from(first.attributes).channels / kChannelRun;
  const auto element = [&](const ir::Kernel& kernel, const Expr& own_run) {
    const Convolution problem = Convolution::from(kernel.attributes);
    return ir::substitute(kernel.operands[kInput].value,
                          {at[0], at[1] * problem.stride_y, at[2] * problem.stride_x,
                           own_run * kChannelRun + at[kChannelAxis] % kChannelRun});
  };
  return ir::select(run < split, element(first, ir::min(run, split - 1)),
                    element(second, ir::max(run - split, 0)));
}

/// Takes the convolution that `load` reads into convolution `id`, if its store just adds the two.
bool absorb(ir::Graph& graph, int id, const Expr& load, const NodeTable<bool>& constant,
            const ir::Target& target) {
  const int other = load->id;
  const Expr result = ir::result(DType::kFloat32);
  const Expr store = graph[id].value;
  const Affine inner = find_affine(result, graph[other].value, constant);
  const Affine outer = find_affine(load, store, constant);
  const Affine own = find_affine(result, store, constant);
  const std::vector<Expr> sum = users_of(own.whole, store);
  if (inner.whole != graph[other].value || sum.size() != 1 || sum[0]->op != ir::Op::kAdd ||
      sum != users_of(outer.whole, store))
    return false;

  Convolution problem = Convolution::from(graph[id].kernel.attributes);
  problem.channels += Convolution::from(graph[other].kernel.attributes).channels;
  problem.height = problem.out_height;
  problem.width = problem.out_width;
  problem.stride_y = problem.stride_x = 1;
  if (!fits_buffer(std::max(problem.pixels(), problem.filters) * problem.channels, DType::kFloat32,
                   target))
    return false;
  const auto first = scaled_weights(graph, id, own.scale, target);
  const auto second = scaled_weights(graph, other, inner.scale * outer.scale, target);
  if (!first || !second) return false;

  replace_by_shift(graph, id, sum[0], own.shift + (inner.shift * outer.scale + outer.shift));
  kernels::Setup setup(graph, id);
  const Expr weight = concatenated(graph, {*first, *second}, kChannelAxis);
  setup.set_operand(kWeights, "weights", {problem.filters, 1, 1, problem.channels}, {},
                    [&](const ir::Indices&) { return Expr(weight); });
  const Shape shape{problem.batch, problem.height, problem.width, problem.channels};
  setup.set_operand(kInput, "input", shape, {}, [&](const ir::Indices&) {
    return both_inputs(graph[id].kernel, graph[other].kernel, ir::to_extents(shape));
  });
  setup.kernel().attributes = problem.attributes();
  merge_origins(graph[id], graph[other]);
  return true;
}

}  // namespace

void fuse_shortcuts(ir::Graph& graph, const ir::Target& target) {
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<std::set<int>> readers = find_readers(graph);
  // A fused convolution has nodes that the tables lack, and takes no further part.
  std::set<int> fused;
  for (const int id : ir::live_nodes(graph)) {
    if (!may_fuse(graph[id], constant)) continue;
    const std::vector<Expr> loads = ir::find_all(graph[id].value, ir::Op::kLoad);
    for (const Expr& load : loads) {
      const ir::Node& other = graph[load->id];
      const bool is_private =
          readers[load->id].size() == 1 && !graph.is_output(load->id) &&
          !has_operand_from(graph[id], load->id) &&
          std::ranges::count(loads, load->id, [](const Expr& each) { return each->id; }) == 1;
      if (!is_private || fused.contains(load->id) || !may_fuse(other, constant) ||
          other.kernel.domain != graph[id].kernel.domain ||
          other.kernel.destination != load->operands || !absorb(graph, id, load, constant, target))
        continue;
      fused.insert(id);
      ++graph.applied["fuse_shortcuts"];
      break;
    }
  }
}

}  // namespace pixweld::passes
