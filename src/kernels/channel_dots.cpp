#include <algorithm>

#include "kernels/cpu_tiles.hpp"

namespace pixweld::kernels {
namespace {

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  const Convolution problem = Convolution::from(kernel.attributes);
  const int lanes = lanes_dividing(problem.channels, target.vector_lanes);
  if (target.kind != ir::DeviceKind::kCpu || problem.groups > 1 || lanes < 4 ||
      problem.filters >= target.vector_lanes) {
    return {};
  }
  // Each product loads its weights. Neighbouring pixels' sums hide half of each other's latency.
  const double step = std::max(static_cast<double>(problem.filters + 1) / 2, 2.0);
  const double each =
      step * static_cast<double>(problem.depth()) / lanes +
      static_cast<double>(6 * problem.filters + 2 * problem.kernel_height * problem.kernel_width);
  const auto input = static_cast<double>(4 * problem.pixels() * problem.channels);
  const auto weights = static_cast<double>(4 * problem.filters * problem.depth());
  return {{.tunables = {{"lanes", lanes}},
           .cycles = overlapped(launch_cycles(each, problem.pixels(), target),
                                shared_cache_cycles(input / target.compute_units)) +
                     memory_cycles(weights, target)}};
}

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& tunables) {
  const Convolution problem = flatten_pointwise(setup);
  const auto lanes = static_cast<int>(tunables.at("lanes"));
  const std::int64_t per_item = tiles_per_item(problem.pixels(), target);
  ir::Kernel& kernel = setup.kernel();
  kernel.operands[kInput].access = {
      .lanes = lanes, .reads = static_cast<double>(problem.kernel_height * problem.kernel_width)};
  kernel.operands[kWeights].access = {.lanes = lanes,
                                      .reads = static_cast<double>(problem.pixels())};
  kernel.tunables["pixels_per_item"] = per_item;
  setup.launch(ceil_div(problem.pixels(), per_item), 1);
}

}  // namespace

Implementation channel_dots() {
  return {.name = "channel_dots",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
