#include <algorithm>

#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {
namespace {

/// A row of sums, and the input under it.
std::int64_t held_values(const Convolution& problem, std::int64_t lanes, std::int64_t columns) {
  return lanes * (columns * (1 + problem.stride_x) + problem.kernel_width - problem.stride_x);
}

/// A CPU loads two vectors a cycle. A GPU is bound by memory and by the number of loads, whose
/// latency shows when a unit has few items, or few fit because each takes many registers.
double cycles(const Convolution& problem, const ir::Target& target, std::int64_t lanes,
              std::int64_t columns) {
  const auto tiles = static_cast<double>(problem.batch * problem.out_height *
                                         ceil_div(problem.out_width, columns) *
                                         ceil_div(problem.channels, lanes)) /
                     target.compute_units;
  const auto loads = static_cast<double>(problem.kernel_height *
                                         (columns * problem.stride_x + 2 * problem.kernel_width));
  if (target.kind == ir::DeviceKind::kCpu) return tiles * loads / 2;
  const auto registers = static_cast<double>(held_values(problem, lanes, columns));
  const auto elements = static_cast<double>(
      problem.channels * (problem.batch * problem.height * problem.width + problem.pixels()));
  const double bytes = elements * (target.half_precision ? 2 : 4) / target.compute_units;
  return std::max(tiles, 320.0) * loads / 10 * (1 + registers * registers / 2800) + bytes / 23;
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  // The window is unrolled.
  constexpr std::int64_t kMaxTaps = 169;
  constexpr std::int64_t kMaxSpan = 128;
  const Convolution problem = Convolution::from(kernel.attributes);
  if (target.kind == ir::DeviceKind::kHost || !problem.depthwise() || problem.depth() > kMaxTaps ||
      problem.kernel_width * problem.dilation_x > kMaxSpan) {
    return {};
  }
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  // A GPU's widest load is 16 bytes.
  const int widest_lanes = cpu ? lanes_within(problem.channels, target.vector_lanes)
                               : lanes_dividing(problem.channels, target.half_precision ? 8 : 4);
  const int narrowest_lanes = cpu ? widest_lanes : std::min(widest_lanes, 4);
  const std::int64_t widest =
      problem.stride_x > 2
          ? 1
          : std::min<std::int64_t>(problem.out_width, cpu ? target.vector_registers / 4 : 7);
  Candidates all;
  for (int lanes = widest_lanes; lanes >= narrowest_lanes; lanes /= 2) {
    for (std::int64_t columns = 1; columns <= widest; ++columns) {
      all.push_back({.tunables = {{"lanes", lanes}, {"columns", columns}},
                     .cycles = cycles(problem, target, lanes, columns)});
    }
  }
  return all;
}

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& tunables) {
  const Convolution problem = Convolution::from(setup.kernel().attributes);
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  const auto lanes = static_cast<int>(tunables.at("lanes"));
  const std::int64_t columns = tunables.at("columns");
  const std::int64_t vectors = ceil_div(problem.channels, lanes);
  const std::int64_t tiles =
      problem.batch * problem.out_height * ceil_div(problem.out_width, columns) * vectors;
  const std::int64_t per_item = cpu ? tiles_per_item(tiles, target) : 1;

  const ir::Access access{.lanes = lanes,
                          .aligned = problem.channels % lanes == 0,
                          .reads = static_cast<double>(problem.depth())};
  pack_depthwise_weights(setup, access);
  ir::Kernel& kernel = setup.kernel();
  kernel.operands[kInput].access = kernel.store = access;
  kernel.tunables["tiles_per_item"] = per_item;
  const std::int64_t group_size = items_in_group(target, 128);
  setup.launch(ceil_div(ceil_div(tiles, per_item), group_size), group_size);
}

ir::GroupNeeds depthwise_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  constexpr std::int64_t kWeightsAndAddresses = 32;
  return {.register_bytes =
              4 * (kWeightsAndAddresses + held_values(Convolution::from(kernel.attributes),
                                                      kernel.tunables.at("lanes"),
                                                      kernel.tunables.at("columns")))};
}

}  // namespace

Implementation depthwise() {
  return {.name = "depthwise",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure,
          .needs = depthwise_needs};
}

}  // namespace pixweld::kernels
