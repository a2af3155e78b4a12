// What the CPUs' convolution templates share: tiles of sums in registers, their weights, and a
// model of their time. The model is of a core that starts two multiply-adds of four cycles'
// latency, and two loads, in each cycle.
#pragma once

#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {

/// With so few channels, checking each tap for padding costs as much as its products.
inline constexpr std::int64_t kFewChannels = 4;

/// Sums for `pixels` pixels by `vectors` vectors of `lanes` filters.
struct RegisterTile {
  std::int64_t pixels = 1;
  std::int64_t vectors = 1;
  int lanes = 1;

  [[nodiscard]] std::int64_t filters() const { return vectors * lanes; }
  /// The bytes of the weights for a sum of `depth` products.
  [[nodiscard]] std::int64_t weight_bytes(std::int64_t depth) const {
    return 4 * depth * filters();
  }
  /// The time to sum that many products and write the results.
  [[nodiscard]] double cycles(std::int64_t depth) const;
};

/// The tiles that fit the registers, and cover `pixels` by `filters` with no more waste than they
/// must.
std::vector<RegisterTile> register_tiles(std::int64_t pixels, std::int64_t filters, int lanes,
                                         std::int64_t most_pixels, const ir::Target& target);

/// Packs an operand of [filters, rows, columns, channels] as
/// [group, block of filters, row, column, channel, vector, lane]. In each group, the last vector
/// moves back to overlap its neighbour.
void pack_filters(Setup& setup, std::size_t operand, std::int64_t groups, std::int64_t vectors,
                  int lanes, DType dtype = DType::kFloat32);

/// The bytes that a core can keep in its own second-level cache.
std::int64_t cache_bytes(const ir::Target& target);
/// The time for a core to get bytes that are in the shared cache, or in another core's.
double shared_cache_cycles(double bytes);
/// The time for all cores together to get bytes from main memory, as a network's weights come.
double memory_cycles(double bytes, const ir::Target& target);
/// The time for work and for fetches that were asked for ahead of it.
double overlapped(double work_cycles, double fetch_cycles);
/// The time for a launch of `items` equal work-items.
double launch_cycles(double item_cycles, std::int64_t items, const ir::Target& target);

/// The sizes of part that cut `count` into 1, 2, 3, 4, 6, 8, 12, ... parts, or into a few for each
/// core.
std::vector<std::int64_t> part_sizes(std::int64_t count, const ir::Target& target);

/// The candidates with the fewest cycles.
Candidates fastest(Candidates candidates, std::size_t count);

}  // namespace pixweld::kernels
