#include "kernels/cpu_tiles.hpp"

#include <algorithm>
#include <set>

namespace pixweld::kernels {

double RegisterTile::cycles(std::int64_t depth) const {
  const auto products = static_cast<double>(pixels * vectors);
  // Weights come from the second-level cache, and inputs from the first.
  const auto loads = static_cast<double>(pixels + 3 * vectors);
  const double step = std::max({products / 2, loads / 2, 4.0}) + loads / 16;
  return step * static_cast<double>(depth) + 1.5 * products + 20;
}

std::vector<RegisterTile> register_tiles(std::int64_t pixels, std::int64_t filters, int lanes,
                                         std::int64_t most_pixels, const ir::Target& target) {
  constexpr std::int64_t kMaxVectors = 4;
  const auto is_tight = [](std::int64_t count, std::int64_t part) {
    return ceil_div(count, ceil_div(count, part)) == part;
  };
  std::vector<RegisterTile> tiles;
  for (std::int64_t vectors = 1; vectors <= kMaxVectors; ++vectors) {
    if (!is_tight(ceil_div(filters, lanes), vectors)) continue;
    // The other registers hold a row of weights and one input.
    const std::int64_t most =
        std::min({pixels, most_pixels, (target.vector_registers - vectors - 1) / vectors});
    for (std::int64_t count = ceil_div(most, 2); count <= most; ++count) {
      if (is_tight(pixels, count)) tiles.push_back({count, vectors, lanes});
    }
  }
  return tiles;
}

void pack_filters(Setup& setup, std::size_t operand, std::int64_t groups, std::int64_t vectors,
                  int lanes, DType dtype) {
  const std::string name = setup.kernel().operands[operand].name;
  const Shape old = ir::as_shape(setup.kernel().operands[operand].shape).value();
  const std::int64_t filters = old[0] / groups;
  const Shape shape{groups, ceil_div(filters, vectors * lanes), old[1], old[2], old[3], vectors,
                    lanes};
  setup.set_operand(
      operand, name.c_str(), shape, {.raw = true, .contiguous = true, .packed = true},
      [&](const ir::Indices& at) {
        const ir::Expr first = ir::min((at[1] * vectors + at[5]) * lanes, filters - lanes);
        return ir::cast(
            dtype, setup.element(operand, {at[0] * filters + first + at[6], at[2], at[3], at[4]}));
      });
}

std::int64_t cache_bytes(const ir::Target& target) {
  // Cores with 16 lanes have at least 1 MB, and most others half of that. A quarter is left for
  // what streams by.
  return target.vector_lanes == 16 ? 768 << 10 : 384 << 10;
}

double shared_cache_cycles(double bytes) { return bytes / 16; }

double memory_cycles(double bytes, const ir::Target& target) {
  // A few cores are enough to fill the memory's channels.
  return bytes / (6.5 * std::min(target.compute_units, 6));
}

double overlapped(double work_cycles, double fetch_cycles) {
  return std::max(work_cycles, fetch_cycles) + 0.35 * std::min(work_cycles, fetch_cycles);
}

double launch_cycles(double item_cycles, std::int64_t items, const ir::Target& target) {
  constexpr double kWakeCycles = 20000;
  // Cores don't start together, and the others can take only whole items from a late one.
  constexpr double kUnevenness = 0.06;
  const auto rounds = static_cast<double>(ceil_div(items, target.compute_units));
  return kWakeCycles + item_cycles * (rounds + kUnevenness);
}

std::vector<std::int64_t> part_sizes(std::int64_t count, const ir::Target& target) {
  std::set<std::int64_t> sizes{count, 1};
  for (std::int64_t parts = 2; parts < count; parts *= 2) {
    for (const std::int64_t some : {parts, parts * 3 / 2, parts / 2 * target.compute_units})
      sizes.insert(ceil_div(count, some));
  }
  return {sizes.begin(), sizes.end()};
}

Candidates fastest(Candidates candidates, std::size_t count) {
  std::ranges::stable_sort(candidates, {}, &Candidate::cycles);
  candidates.resize(std::min(count, candidates.size()));
  return candidates;
}

}  // namespace pixweld::kernels
