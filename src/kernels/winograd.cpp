#include <algorithm>
#include <array>

#include "kernels/cpu_tiles.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

constexpr std::int64_t kTaps = 3;

/// How the work is cut up. The tile's pixels are Winograd's tiles.
struct Blocking {
  std::int64_t side = 4;
  RegisterTile tile;
  std::int64_t strips = 1;
  std::int64_t blocks_per_item = 1;

  [[nodiscard]] std::int64_t points() const { return (side + kTaps - 1) * (side + kTaps - 1); }
};

std::int64_t all_tiles(const Convolution& problem, std::int64_t side) {
  return problem.batch * ceil_div(problem.out_height, side) * ceil_div(problem.out_width, side);
}

std::int64_t work_items(const Convolution& problem, const Blocking& blocking) {
  return ceil_div(all_tiles(problem, blocking.side), blocking.strips * blocking.tile.pixels) *
         ceil_div(problem.filters, blocking.blocks_per_item * blocking.tile.filters());
}

/// A work-item's transformed inputs and its sums.
std::int64_t private_bytes(const Convolution& problem, const Blocking& blocking) {
  return 4 * blocking.points() * blocking.strips * blocking.tile.pixels *
         (round_up(problem.channels, blocking.tile.lanes) + blocking.tile.filters());
}

double cycles(const Convolution& problem, const Blocking& blocking, const ir::Target& target) {
  // For each point of a tile and each vector. Moving the values takes longer than adding them.
  constexpr std::int64_t kTransformCycles = 6;
  const RegisterTile& tile = blocking.tile;
  const std::int64_t vectors =
      ceil_div(problem.channels, tile.lanes) + blocking.blocks_per_item * tile.vectors;
  const auto transforms = static_cast<double>(kTransformCycles * blocking.points() *
                                              blocking.strips * tile.pixels * vectors);
  const std::int64_t panels = blocking.blocks_per_item * blocking.points();
  const double products =
      static_cast<double>(panels * blocking.strips) * tile.cycles(problem.channels);

  const std::int64_t all_weights = 4 * blocking.points() * problem.channels * problem.filters;
  const std::int64_t own_weights = panels * tile.weight_bytes(problem.channels);
  const bool weights_stay = all_weights + private_bytes(problem, blocking) <= cache_bytes(target);
  const double refetch = weights_stay ? 0 : shared_cache_cycles(static_cast<double>(own_weights));
  // Larger weights also take memory, and time to pack, so a narrow win isn't worth them.
  constexpr double kBulk = 1.2;
  return overlapped(launch_cycles(transforms + overlapped(products, refetch),
                                  work_items(problem, blocking), target),
                    memory_cycles(kBulk * static_cast<double>(all_weights), target));
}

/// The best ways to share out work in tiles of this shape.
Candidates share_out(const Convolution& problem, std::int64_t side, const RegisterTile& tile,
                     const ir::Target& target) {
  std::vector<std::pair<double, Blocking>> ways;
  const auto shares = part_sizes(ceil_div(problem.filters, tile.filters()), target);
  for (const auto strips : part_sizes(ceil_div(all_tiles(problem, side), tile.pixels), target)) {
    for (const std::int64_t blocks : shares) {
      const Blocking blocking{side, tile, strips, blocks};
      if (private_bytes(problem, blocking) <= cache_bytes(target))
        ways.emplace_back(cycles(problem, blocking, target), blocking);
    }
  }
  std::ranges::stable_sort(ways, {}, &std::pair<double, Blocking>::first);
  ways.resize(std::min<std::size_t>(ways.size(), 2));
  Candidates found;
  for (const auto& [estimate, blocking] : ways) {
    found.push_back({.tunables = {{"side", side},
                                  {"tiles", tile.pixels},
                                  {"vectors", tile.vectors},
                                  {"lanes", tile.lanes},
                                  {"strips", blocking.strips},
                                  {"blocks_per_item", blocking.blocks_per_item}},
                     .cycles = estimate,
                     .features = {"winograd"}});
  }
  return found;
}

Candidates candidates(const ir::Kernel& kernel, const ir::Target& target) {
  constexpr std::int64_t kMaxTiles = 16;
  const Convolution problem = Convolution::from(kernel.attributes);
  const bool applies = target.kind == ir::DeviceKind::kCpu && problem.groups == 1 &&
                       problem.kernel_height == kTaps && problem.kernel_width == kTaps &&
                       problem.stride_y == 1 && problem.stride_x == 1 && problem.dilation_y == 1 &&
                       problem.dilation_x == 1;
  if (!applies || kernel.attributes.contains(kDirectSums)) return {};
  const int lanes = lanes_within(std::min(problem.channels, problem.filters), target.vector_lanes);
  Candidates found;
  for (const std::int64_t side : {4, 2}) {
    for (const RegisterTile& tile :
         register_tiles(all_tiles(problem, side), problem.filters, lanes, kMaxTiles, target)) {
      const std::int64_t bytes = Blocking{side, tile}.points() *
                                 tile.weight_bytes(problem.channels) *
                                 ceil_div(problem.filters, tile.filters());
      if (bytes > std::min(target.max_buffer_bytes, kMaxElements)) continue;
      std::ranges::move(share_out(problem, side, tile, target), std::back_inserter(found));
    }
  }
  return fastest(std::move(found), 16);
}

/// What `tap` counts for at each `point`: its power of that point, over the point's distances from
/// the others. The last point is infinity, where only the highest power counts.
Expr tap_factor(std::int64_t side, const Expr& point, int tap) {
  // winograd.cl has the same points. These lose fewer bits than 1 and 2 do.
  const std::vector<double> points =
      side == 4 ? std::vector<double>{0, 0.625, -0.625, 1.5, -1.5} : std::vector<double>{0, 1, -1};
  Expr factor = ir::real(DType::kFloat32, tap == kTaps - 1 ? 1 : 0);
  for (std::size_t i = 0; i < points.size(); ++i) {
    double value =
        std::array{1.0, points[i], points[i] * points[i]}.at(static_cast<std::size_t>(tap));
    for (std::size_t other = 0; other < points.size(); ++other) {
      if (other != i) value /= points[i] - points[other];
    }
    factor = ir::select(ir::equal(point, i), ir::real(DType::kFloat32, value), factor);
  }
  return factor;
}

/// Replaces the taps along one axis of the packed weights by points.
void transform_weights(Setup& setup, std::int64_t side, std::size_t axis) {
  const ir::Operand packed = setup.kernel().operands[kWeights];
  Shape shape = ir::as_shape(packed.shape).value();
  shape[axis] = side + kTaps - 1;
  setup.set_operand(kWeights, "weights", shape, packed.access, [&](const ir::Indices& at) {
    const auto term = [&](int tap) {
      ir::Indices source = at;
      source[axis] = tap;
      return tap_factor(side, at[axis], tap) * setup.element(kWeights, source);
    };
    return term(0) + term(1) + term(2);
  });
}

void configure(Setup& setup, const ir::Target& /*target*/, const ir::Attributes& tunables) {
  const Convolution problem = Convolution::from(setup.kernel().attributes);
  const int lanes = static_cast<int>(tunables.at("lanes"));
  const Blocking blocking{tunables.at("side"),
                          {tunables.at("tiles"), tunables.at("vectors"), lanes},
                          tunables.at("strips"),
                          tunables.at("blocks_per_item")};
  pack_filters(setup, kWeights, 1, blocking.tile.vectors, lanes);
  transform_weights(setup, blocking.side, 2);
  transform_weights(setup, blocking.side, 3);

  ir::Kernel& kernel = setup.kernel();
  const auto reads = static_cast<double>(blocking.points() *
                                         ceil_div(problem.filters, blocking.blocks_per_item *
                                                                       blocking.tile.filters())) /
                     static_cast<double>(blocking.side * blocking.side);
  kernel.operands[kInput].access = {
      .lanes = lanes, .aligned = problem.channels % lanes == 0, .reads = reads};
  kernel.store = {.lanes = lanes, .aligned = problem.filters % lanes == 0};
  setup.launch(work_items(problem, blocking), 1);
}

}  // namespace

Implementation winograd() {
  return {.name = "winograd",
          .problem = kConvolution,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
