#include "kernels/convolution_depthwise.hpp"

#include <algorithm>

#include "ir/rewrite.hpp"
#include "kernels/cpu_tiles.hpp"

namespace pixweld::kernels {
namespace {

constexpr std::size_t kFirstWeights = 2;

/// The first convolution, as far as its cost goes.
struct Pair {
  Convolution depthwise;
  std::int64_t first_depth = 1;
  /// The input's elements for each pixel of the intermediate.
  std::int64_t first_inputs = 1;

  [[nodiscard]] std::int64_t ring_rows() const {
    return (depthwise.kernel_height - 1) * depthwise.dilation_y + 1;
  }
  [[nodiscard]] std::int64_t items(std::int64_t block, std::int64_t band) const {
    return depthwise.batch * ceil_div(depthwise.out_height, band) *
           ceil_div(depthwise.channels, block);
  }
};

/// The time for the window to slide along one row of one vector.
double sliding_cycles(const Convolution& problem, std::int64_t columns) {
  const auto loads = static_cast<double>(problem.kernel_height *
                                         (columns * problem.stride_x + 2 * problem.kernel_width));
  const auto products = static_cast<double>(problem.depth() * std::max<std::int64_t>(columns, 8));
  return static_cast<double>(ceil_div(problem.out_width, columns)) *
         (std::max(products, loads) / 2 + loads / 4 + 3 * static_cast<double>(columns));
}

std::int64_t choose_columns(const Convolution& problem, const ir::Target& target) {
  std::int64_t best = 1;
  for (std::int64_t columns = 2;
       columns <= std::min<std::int64_t>(problem.out_width, target.vector_registers / 4);
       ++columns) {
    if (sliding_cycles(problem, columns) < sliding_cycles(problem, best)) best = columns;
  }
  return best;
}

double cycles(const Pair& pair, const RegisterTile& tile, std::int64_t band, std::int64_t columns,
              const ir::Target& target) {
  constexpr std::int64_t kFirstLevelBytes = 32 << 10;
  const Convolution& problem = pair.depthwise;
  const std::int64_t rows =
      std::min((band - 1) * problem.stride_y + pair.ring_rows(), problem.height);
  double work = static_cast<double>(rows * ceil_div(problem.width, tile.pixels)) *
                    tile.cycles(pair.first_depth) +
                static_cast<double>(band * tile.vectors) * sliding_cycles(problem, columns);
  if (tile.weight_bytes(pair.ring_rows() * problem.width + pair.first_depth) > kFirstLevelBytes)
    work += static_cast<double>(rows * problem.width * tile.vectors);

  const auto input = static_cast<double>(4 * rows * problem.width * pair.first_inputs);
  const auto blocks = static_cast<double>(ceil_div(problem.channels, tile.filters()));
  const double passes = 2 * input > static_cast<double>(cache_bytes(target)) ? 1 : 1 / blocks;
  return overlapped(
      launch_cycles(overlapped(work, shared_cache_cycles(input * passes)),
                    pair.items(tile.filters(), band), target),
      memory_cycles(static_cast<double>(4 * pair.first_depth * problem.channels), target));
}

Candidates ways_to_run(const Pair& pair, const ir::Target& target) {
  constexpr std::int64_t kMaxPixels = 10;
  const Convolution& problem = pair.depthwise;
  const int lanes = lanes_within(problem.channels, target.vector_lanes);
  const std::int64_t columns = choose_columns(problem, target);
  const std::int64_t pitch = std::max(problem.span_x(), problem.pad_left + problem.width);
  Candidates found;
  for (const RegisterTile& tile :
       register_tiles(problem.width, problem.channels, lanes, kMaxPixels, target)) {
    if (tile.weight_bytes(pair.ring_rows() * pitch) > cache_bytes(target)) continue;
    Candidates bands;
    for (const std::int64_t band : part_sizes(problem.out_height, target)) {
      bands.push_back({.tunables = {{"pixels", tile.pixels},
                                    {"vectors", tile.vectors},
                                    {"lanes", lanes},
                                    {"columns", columns},
                                    {"band", band}},
                       .cycles = cycles(pair, tile, band, columns, target)});
    }
    std::ranges::move(fastest(std::move(bands), 3), std::back_inserter(found));
  }
  return fastest(std::move(found), 12);
}

Pair pair_of(const ir::Attributes& attributes) {
  const auto first = [&](const std::string& name) { return attributes.at("first_" + name); };
  return {.depthwise = Convolution::from(attributes),
          .first_depth = first("kernel_height") * first("kernel_width") * first("channels"),
          .first_inputs = first("stride_y") * first("stride_x") * first("channels")};
}

ir::Attributes joint_attributes(const Convolution& first, const Convolution& depthwise) {
  ir::Attributes attributes = depthwise.attributes();
  attributes.insert({{"first_channels", first.channels},
                     {"first_kernel_height", first.kernel_height},
                     {"first_kernel_width", first.kernel_width},
                     {"first_stride_y", first.stride_y},
                     {"first_stride_x", first.stride_x}});
  return attributes;
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  return ways_to_run(pair_of(kernel.attributes), target);
}

void configure(Setup& setup, const ir::Target& /*target*/, const ir::Attributes& tunables) {
  const Pair pair = pair_of(setup.kernel().attributes);
  const int lanes = static_cast<int>(tunables.at("lanes"));
  const ir::Access access{.lanes = lanes, .aligned = pair.depthwise.channels % lanes == 0};
  pack_depthwise_weights(setup, access);
  pack_filters(setup, kFirstWeights, 1, tunables.at("vectors"), lanes);

  ir::Kernel& kernel = setup.kernel();
  // The template takes a row of the first window as one run of memory.
  kernel.operands[kInput].access = {
      .raw = true, .contiguous = true, .packed = kernel.attributes.at("first_kernel_width") > 1};
  kernel.operands.back().access = kernel.store = access;
  setup.launch(pair.items(tunables.at("vectors") * lanes, tunables.at("band")), 1);
}

}  // namespace

bool gains_from_fusing(const Convolution& first, const Convolution& depthwise,
                       const ir::Target& target) {
  // The depthwise window is unrolled.
  constexpr std::int64_t kMaxTaps = 49;
  if (!depthwise.depthwise() || depthwise.depth() > kMaxTaps || first.groups > 1 ||
      first.dilation_y > 1 || first.dilation_x > 1) {
    return false;
  }
  const auto ways = ways_to_run(pair_of(joint_attributes(first, depthwise)), target);
  // Apart, each core also writes its share of the intermediate, and reads it back.
  const auto bytes = static_cast<double>(4 * first.pixels() * first.filters);
  const double sliding = static_cast<double>(depthwise.batch * depthwise.out_height *
                                             ceil_div(depthwise.channels, target.vector_lanes)) *
                         sliding_cycles(depthwise, choose_columns(depthwise, target));
  const double second =
      launch_cycles((sliding + shared_cache_cycles(2 * bytes)) / target.compute_units,
                    target.compute_units, target);
  return !ways.empty() && ways[0].cycles < fewest_cycles(first.kernel(), target) + second;
}

void absorb_first(ir::Graph& graph, int first, int depthwise) {
  const ir::Kernel& before = graph[first].kernel;
  ir::Kernel& kernel = graph[depthwise].kernel;
  const Convolution problem = Convolution::from(before.attributes);
  kernel.problem = kConvolutionDepthwise;
  kernel.attributes = joint_attributes(problem, Convolution::from(kernel.attributes));
  if (!kernel.padding.empty()) kernel.padding = "virtual";
  kernel.operands[kInput] = before.operands[kInput];
  kernel.operands.push_back(before.operands[kWeights]);
  kernel.operands.back().name = "first_weights";
  kernel.operands.push_back(
      {.name = "between",
       .shape = {problem.filters},
       .value = ir::substitute(graph[first].value, {0, 0, 0, ir::index(0, problem.filters)})});
}

Implementation convolution_depthwise() {
  return {.name = "convolution_depthwise",
          .problem = kConvolutionDepthwise,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
