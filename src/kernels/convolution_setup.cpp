#include "kernels/convolution_setup.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/cost.hpp"

namespace pixweld::kernels {

using ir::Expr;

Convolution flatten_pointwise(Setup& setup) {
  Convolution problem = Convolution::from(setup.kernel().attributes);
  const bool pointwise = problem.kernel_height == 1 && problem.kernel_width == 1 &&
                         !problem.padded() && problem.out_height == problem.height &&
                         problem.out_width == problem.width;
  if (!pointwise) return problem;
  problem.width = problem.out_width = problem.pixels();
  problem.batch = problem.height = problem.out_height = problem.stride_x = 1;
  setup.reshape_operand(kInput, {1, 1, problem.width, problem.channels});
  setup.reshape_domain({1, 1, problem.width, problem.filters});
  setup.kernel().attributes = problem.attributes();
  return problem;
}

Convolution pad_input(Setup& setup) {
  Convolution problem = Convolution::from(setup.kernel().attributes);
  const Shape shape{problem.batch, problem.span_y(), problem.span_x(), problem.channels};
  setup.set_operand(kInput, "input", shape, {}, [&](const ir::Indices& at) {
    const Expr y = at[1] - problem.pad_top;
    const Expr x = at[2] - problem.pad_left;
    const Expr inside = (y >= 0) & (y < problem.height) & (x >= 0) & (x < problem.width);
    const ir::Indices nearest{at[0], ir::clamp(y, 0, problem.height - 1),
                              ir::clamp(x, 0, problem.width - 1), at[3]};
    return ir::select(inside, setup.element(kInput, nearest), 0);
  });
  problem.height = shape[1];
  problem.width = shape[2];
  problem.pad_top = problem.pad_left = 0;
  setup.kernel().padding = "physical";
  setup.kernel().attributes = problem.attributes();
  return problem;
}

Expr weight_at(Setup& setup, const Expr& filter, const Expr& depth) {
  const ir::Extents& shape = setup.kernel().operands[kWeights].shape;
  const ir::Indices tap = ir::unflatten(depth, {shape[1], shape[2], shape[3]});
  return setup.element(kWeights, {filter, tap[0], tap[1], tap[2]});
}

void pack_depthwise_weights(Setup& setup, ir::Access access) {
  const Shape shape = ir::as_shape(setup.kernel().operands[kWeights].shape).value();
  setup.set_operand(kWeights, "weights", {shape[1], shape[2], shape[0]}, access,
                    [&](const ir::Indices& at) {
                      return setup.element(kWeights, {at[2], at[0], at[1], 0});
                    });
}

double input_work(const ir::Kernel& kernel) {
  const double work = ir::work(kernel.operands[kInput].value);
  return work > 4 * ir::kMemoryCost ? work : 0;
}

double with_launch(double cycles) {
  constexpr double kQueueing = 10000;
  constexpr double kGap = 3000;
  return std::max(kQueueing, cycles + kGap);
}

int lanes_dividing(std::int64_t count, int limit) {
  return static_cast<int>(std::gcd<std::int64_t>(count, limit));
}

int lanes_within(std::int64_t count, int limit) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>(count, limit))));
}

std::int64_t tiles_per_item(std::int64_t tiles, const ir::Target& target) {
  // Enough items that a core which starts late doesn't hold the others up.
  constexpr std::int64_t kItemsPerCore = 16;
  return ceil_div(tiles, kItemsPerCore * target.compute_units);
}

}  // namespace pixweld::kernels
