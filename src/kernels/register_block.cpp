#include <algorithm>
#include <limits>

#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

// With so few channels, checking each tap for padding costs as much as its products.
constexpr std::int64_t kFewChannels = 4;

struct Tile {
  std::int64_t pixels = 1;
  std::int64_t vectors = 1;
};

/// Cycles for one step of the sum, over all tiles, on a core that starts two multiply-adds of four
/// cycles' latency, and two loads, in each cycle.
double cycles(const Convolution& problem, const Tile& tile, int lanes) {
  const auto products = static_cast<double>(tile.pixels * tile.vectors);
  // Weights come from the second-level cache, and inputs from the first.
  const auto loads = static_cast<double>(tile.pixels + 3 * tile.vectors);
  const double step = std::max({products / 2, loads / 2, 4.0}) + loads / 8;
  const std::int64_t tiles = ceil_div(problem.pixels(), tile.pixels) *
                             ceil_div(problem.group_filters(), tile.vectors * lanes);
  return step * static_cast<double>(tiles);
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  if (target.kind != ir::DeviceKind::kCpu) return {};
  const Convolution problem = Convolution::from(kernel.attributes);
  const int lanes = lanes_within(problem.group_filters(), target.vector_lanes);
  // Each pixel takes a general register for its pointer, and a way of the cache when pixels are a
  // power of two apart.
  constexpr std::int64_t kMaxPixels = 8;
  constexpr std::int64_t kMaxVectors = 4;
  const double steps = static_cast<double>(problem.groups * problem.depth()) / target.compute_units;
  Candidates all;
  for (std::int64_t vectors = 1; vectors <= kMaxVectors; ++vectors) {
    for (std::int64_t pixels = 1; pixels <= std::min(kMaxPixels, problem.pixels()); ++pixels) {
      if (pixels * vectors + vectors + 1 > target.vector_registers) continue;
      all.push_back({.tunables = {{"pixels", pixels}, {"vectors", vectors}},
                     .cycles = steps * cycles(problem, {pixels, vectors}, lanes)});
    }
  }
  return all;
}

void pack_weights(Setup& setup, const Convolution& problem, const Tile& tile, int lanes) {
  const std::int64_t blocks = ceil_div(problem.group_filters(), tile.vectors * lanes);
  const Shape shape{
      problem.groups, blocks, problem.kernel_height, problem.kernel_width, problem.group_channels(),
      tile.vectors,   lanes};
  setup.set_operand(
      kWeights, "weights", shape, {.raw = true, .contiguous = true, .packed = true},
      [&](const ir::Indices& at) {
        const Expr first =
            ir::min((at[1] * tile.vectors + at[5]) * lanes, problem.group_filters() - lanes);
        return setup.element(
            kWeights, {at[0] * problem.group_filters() + first + at[6], at[2], at[3], at[4]});
      });
}

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& tunables) {
  Convolution problem = flatten_pointwise(setup);
  const bool few_channels = problem.group_channels() <= kFewChannels;
  if (few_channels && problem.padded()) problem = pad_input(setup);
  const int lanes = lanes_within(problem.group_filters(), target.vector_lanes);
  const Tile tile{tunables.at("pixels"), tunables.at("vectors")};
  pack_weights(setup, problem, tile, lanes);
  if (problem.padded()) {
    setup.set_operand(2, "zeros", {problem.group_channels()}, {.raw = true, .contiguous = true},
                      [](const ir::Indices&) { return ir::real(DType::kFloat32, 0); });
  }

  const std::int64_t tiles = ceil_div(problem.pixels(), tile.pixels) * problem.groups *
                             ceil_div(problem.group_filters(), tile.vectors * lanes);
  const std::int64_t per_item = tiles_per_item(tiles, target);
  // All the weights can stay in the second-level cache while the pixels pass by once.
  constexpr std::int64_t kResidentWeights = 80000;
  const bool weights_outer = problem.filters * problem.depth() > kResidentWeights;
  const bool whole_rows = few_channels && problem.kernel_width * problem.group_channels() <= 32;
  const std::int64_t run = whole_rows ? problem.kernel_width : 1;

  ir::Kernel& kernel = setup.kernel();
  kernel.operands[kInput].access = {.raw = true, .contiguous = !few_channels};
  kernel.store = {.lanes = lanes, .aligned = problem.group_filters() % lanes == 0};
  kernel.tunables = {{"pixels", tile.pixels},
                     {"vectors", tile.vectors},
                     {"lanes", lanes},
                     {"tiles_per_item", per_item},
                     {"weights_outer", weights_outer ? 1 : 0},
                     {"run", run},
                     {"unroll", few_channels ? run * problem.group_channels() : 2}};
  setup.launch(ceil_div(tiles, per_item), 1);
}

}  // namespace

Implementation register_block() {
  return {.name = "register_block",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
