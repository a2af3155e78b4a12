#include <algorithm>

#include "kernels/convolution_setup.hpp"
#include "kernels/tensor_tiling.hpp"
#include "kernels/workloads.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

/// Values that one asynchronous copy moves.
constexpr int kChunk = 8;

/// Whether two neighbouring pixels can count as one, of eight channels.
bool pairs_pixels(const Convolution& problem) {
  return problem.channels <= kChunk / 2 && problem.stride_x % 2 == 0 && problem.dilation_x == 1;
}

/// The problem over an input whose channels are padded to whole chunks.
Convolution widened(Convolution problem) {
  if (pairs_pixels(problem)) {
    problem.kernel_width = ceil_div(problem.kernel_width, std::int64_t{2});
    problem.stride_x /= 2;
    problem.pad_left = 0;
    problem.width = problem.span_x();
  }
  problem.channels = round_up(problem.channels, std::int64_t{kChunk});
  return problem;
}

/// Restates the operands for widened(), so that an image's three channels are copied in chunks
/// instead of being gathered one by one.
Convolution widen(Setup& setup, const Convolution& problem) {
  const Convolution wide = widened(problem);
  const auto restate = [&](std::size_t operand, const char* name, const Shape& shape,
                           std::int64_t columns, std::int64_t shift) {
    // A last axis of four is unrolled, so that a pixel's channels share their work.
    const Shape pixels =
        pairs_pixels(problem) ? Shape{shape[0], shape[1], 2 * shape[2], kChunk / 2} : shape;
    setup.set_operand(operand, name, pixels, {}, [&](const ir::Indices& at) {
      const Expr x = at[2] - shift;
      const ir::Indices nearest{at[0], at[1], ir::clamp(x, 0, columns - 1),
                                ir::min(at[3], problem.channels - 1)};
      return ir::select((x >= 0) & (x < columns) & (at[3] < problem.channels),
                        setup.element(operand, nearest), 0);
    });
    setup.reshape_operand(operand, shape);
  };
  restate(kInput, "input", {wide.batch, wide.height, wide.width, wide.channels}, problem.width,
          problem.pad_left - wide.pad_left);
  restate(kWeights, "weights", {wide.filters, wide.kernel_height, wide.kernel_width, wide.channels},
          problem.kernel_width, 0);
  setup.kernel().attributes = wide.attributes();
  setup.kernel().attributes[kUnpaddedDepth] = problem.depth();
  return wide;
}

/// The layout is the same for every tiling, so a model's plans share it.
void pack_weights(Setup& setup, const Convolution& problem, const TensorTiling& tiling) {
  const Shape shape{problem.groups, problem.group_filters(),
                    round_up(problem.depth(), std::int64_t{kChunk})};
  const ir::Access access{.lanes = kChunk,
                          .reads = static_cast<double>(ceil_div(problem.pixels(), tiling.pixels))};
  setup.set_operand(kWeights, "weights", shape, access, [&](const ir::Indices& at) {
    const Expr filter = at[0] * problem.group_filters() + at[1];
    return ir::select(at[2] < problem.depth(),
                      weight_at(setup, filter, ir::min(at[2], problem.depth() - 1)), 0);
  });
}

int input_lanes(const Convolution& problem) {
  return lanes_dividing(problem.group_channels(), kChunk);
}

/// The instructions that it takes to compute a chunk of the input, or 0 where it is just copied.
double chunk_work(const ir::Kernel& kernel, const Convolution& problem) {
  constexpr double kFindingTap = 16;
  const double work = input_work(kernel);
  if (work == 0 && input_lanes(problem) == kChunk) return 0;
  return 2 * work + kFindingTap * kChunk / input_lanes(problem);
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  const Convolution problem = Convolution::from(kernel.attributes);
  if (target.matrix_units == ir::MatrixUnits::kNone || !target.half_precision ||
      target.kind != ir::DeviceKind::kGpu || problem.depthwise()) {
    return {};
  }
  Candidates all;
  const auto offer = [&](const Convolution& stated, double work, bool widens, double before) {
    for (const TensorTiling& tiling : tensor_tilings(stated, target, work > 0)) {
      Candidate& added =
          all.emplace_back(Candidate{.tunables = tiling.tunables(),
                                     .cycles = before + tiling.cycles(stated, target, work),
                                     .features = {"tensor_cores"}});
      added.tunables["widens"] = widens ? 1 : 0;
      if (tiling.slices > 1) added.features.emplace_back("split_k");
      if (tiling.warp_groups != 0) added.features.emplace_back("warp_groups");
    }
  };
  offer(problem, chunk_work(kernel, problem), false, 0);
  if (problem.groups == 1 && input_lanes(problem) != kChunk) {
    const Convolution wide = widened(problem);
    const auto chunks =
        static_cast<double>(wide.batch * wide.height * wide.width * wide.channels) / kChunk;
    constexpr double kCyclesPerChunk = 2;
    offer(wide, 0, true, with_launch(kCyclesPerChunk * chunks / target.compute_units));
  }
  return all;
}

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& tunables) {
  Convolution problem = flatten_pointwise(setup);
  if (tunables.at("widens") != 0) problem = widen(setup, problem);
  const TensorTiling tiling = TensorTiling::from(tunables);
  pack_weights(setup, problem, tiling);

  ir::Kernel& kernel = setup.kernel();
  const std::int64_t taps = problem.kernel_height * problem.kernel_width;
  // Whatever is fused into the input ends its asynchronous copies, which costs like a few reads.
  constexpr std::int64_t kLostCopies = 2;
  const std::int64_t reads = taps * ceil_div(problem.group_filters(), tiling.filters) + kLostCopies;
  kernel.operands[kInput].access = {.lanes = input_lanes(problem),
                                    .reads = static_cast<double>(reads)};
  kernel.store = {.lanes = lanes_dividing(problem.group_filters(), tiling.run())};
  kernel.tunables.insert({{"input_lanes", input_lanes(problem)},
                          {"store_lanes", kernel.store.lanes},
                          {"padded", problem.padded() ? 1 : 0},
                          {"emulated", target.matrix_units == ir::MatrixUnits::kEmulated ? 1 : 0}});
  setup.launch(tiling.groups(problem), tiling.items());
}

ir::GroupNeeds tensor_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  const Convolution problem = Convolution::from(kernel.attributes);
  return TensorTiling::from(kernel.tunables).needs(problem, chunk_work(kernel, problem) > 0);
}

}  // namespace

Implementation tensor_gemm() {
  return {.name = "tensor_gemm",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure,
          .needs = tensor_needs};
}

}  // namespace pixweld::kernels
