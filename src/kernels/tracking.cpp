// Descriptors for lucas_kanade.cl and spaced_peaks.cl.
#include "kernels/tracking.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "base/types.hpp"
#include "kernels/images.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

constexpr std::int64_t kCpuLanes = 16;
/// Enough groups for each compute unit that uneven work evens out.
constexpr std::int64_t kTrackingGroupsPerUnit = 8;
constexpr std::int64_t kPartialSumBytes = 16;
constexpr std::int64_t kFewestTrackingItems = 32;
constexpr std::int64_t kMostTrackingItems = 256;
// These only rank Lucas-Kanade's candidates.
constexpr std::int64_t kStepCycles = 100;
constexpr std::int64_t kItemCycles = 12;
/// The sampler saves no time in the kernel, and each image may need a copy. Only tuning picks it.
constexpr double kSampledCost = 1.4;
constexpr std::int64_t kMostPeakItems = 256;
constexpr std::int64_t kRivalBytes = 16;
constexpr std::int64_t kMostLocalCells = 1 << 14;

/// The operands that are the two pyramids.
template <typename Operands>
auto pyramid_operands(Operands& operands) {
  return std::span(operands).last(std::size_t{2} * kPyramidImages);
}

Candidates lucas_kanade_candidates(const ir::Kernel& kernel, const ir::Target& target) {
  if (target.kind == ir::DeviceKind::kCpu) return {{.tunables = {{"items", 1}, {"sampled", 0}}}};
  const bool may_sample =
      kernel.attributes.at("exact") == 0 &&
      std::ranges::all_of(pyramid_operands(kernel.operands),
                          [&](const ir::Operand& image) { return can_sample(image, target); });
  const std::int64_t window = kernel.attributes.at("window");
  const std::int64_t most = std::min({kMostTrackingItems, std::int64_t{target.max_group_size},
                                      target.local_memory_bytes / (2 * kPartialSumBytes)});
  const auto widest = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  Candidates candidates;
  for (std::int64_t items = std::min(kFewestTrackingItems, widest); items <= widest; items *= 2) {
    // Fewer items take more steps, and more take longer over their sums.
    const std::int64_t steps = round_up(window * (window + 3), items) / items;
    const auto cycles = static_cast<double>(steps * kStepCycles + items * kItemCycles);
    candidates.push_back({.tunables = {{"items", items}, {"sampled", 0}}, .cycles = cycles});
    if (!may_sample) continue;
    candidates.push_back({.tunables = {{"items", items}, {"sampled", 1}},
                          .cycles = cycles * kSampledCost,
                          .features = {"sampler"}});
  }
  return candidates;
}

void configure_lucas_kanade(Setup& setup, const ir::Target& target,
                            const ir::Attributes& tunables) {
  ir::Kernel& kernel = setup.kernel();
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  const std::int64_t window = kernel.attributes.at("window");
  const std::int64_t items = tunables.at("items");
  const std::int64_t lanes = cpu ? kCpuLanes : 1;
  const std::int64_t stride = round_up(window + 3, cpu ? kCpuLanes / 2 : 1);
  // The last step overshoots the window, and reads up to three rows further.
  const std::int64_t patch_size =
      round_up(round_up(window * stride, items * lanes) + 3 * stride + lanes + 3, kCpuLanes);
  const std::int64_t local_bytes =
      2 * (patch_size * std::int64_t{sizeof(float)} + items * kPartialSumBytes);
  const bool in_local = !cpu && local_bytes <= target.local_memory_bytes;
  kernel.tunables.insert(
      {{"lanes", lanes}, {"stride", stride}, {"patch_size", patch_size}, {"in_local", in_local}});
  if (tunables.at("sampled") != 0) {
    for (ir::Operand& image : pyramid_operands(kernel.operands))
      image.access.image = ir::ImageUse::kSampled;
  }

  const ir::Expr count = kernel.sizes.at("count");
  const ir::Expr groups =
      in_local ? count : ir::min(count, target.compute_units * kTrackingGroupsPerUnit);
  if (!in_local) setup.add_scratch("patches", DType::kFloat32, groups * (2 * patch_size));
  setup.launch(groups, items);
}

bool picks_in_phases(const ir::Target& target) {
  return target.kind == ir::DeviceKind::kGpu && target.has_atomics;
}

/// The cells of a grid that fit in local memory beside the rivals.
std::int64_t local_cells(const ir::Target& target) {
  return std::min(kMostLocalCells, (target.local_memory_bytes - 2 * kRivalBytes * kMostPeakItems) /
                                       std::int64_t{sizeof(std::int32_t)});
}

Candidates spaced_peaks_candidates(const ir::Kernel& /*kernel*/, const ir::Target& target) {
  if (!picks_in_phases(target) || !target.has_generic_addresses || local_cells(target) < 1)
    return {Candidate{}};
  return {with_feature("generic_addresses"), Candidate{}};
}

void configure_spaced_peaks(Setup& setup, const ir::Target& target,
                            const ir::Attributes& tunables) {
  const ir::Expr pixels = setup.kernel().sizes.at("height") * setup.kernel().sizes.at("width");
  const bool in_phases = picks_in_phases(target);
  const std::int64_t items = std::min({kMostPeakItems, std::int64_t{target.max_group_size},
                                       target.local_memory_bytes / (2 * kRivalBytes)});
  setup.kernel().tunables.insert({{"in_phases", in_phases}, {"items", in_phases ? items : 1}});
  if (tunables.contains("generic_addresses"))
    setup.kernel().tunables["local_cells"] = local_cells(target);
  // Where scores are equal, every pixel may be a candidate.
  setup.add_scratch("entries", DType::kUint32, pixels * 2);
  setup.add_scratch("spare", DType::kUint32, pixels * 2);
  setup.add_scratch("cells", DType::kInt32, pixels);
  if (!in_phases) {
    setup.launch(1, 1);
    return;
  }
  setup.add_scratch("length", DType::kInt32, 1);
  const ir::Expr groups =
      ir::min(parts_of(pixels, items), target.compute_units * kTrackingGroupsPerUnit);
  for (const char* phase : {"clear", "list", "sort", "merge"}) setup.launch(groups, items, phase);
  setup.launch(1, items, "pick");
}

ir::GroupNeeds lucas_kanade_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  constexpr std::int64_t kFan = 8;
  const std::int64_t items = kernel.tunables.at("items");
  const std::int64_t patch = kernel.tunables.at("in_local") * 2 * kernel.tunables.at("patch_size");
  return {.local_bytes = kPartialSumBytes * (items + std::min(items, kFan)) + 4 * patch};
}

ir::GroupNeeds spaced_peaks_needs(const ir::Kernel& kernel, std::string_view phase) {
  if (phase != "pick") return {};
  const auto cells = kernel.tunables.find("local_cells");
  // The rivals, two counters, and the grid.
  return {.local_bytes = kRivalBytes * kernel.tunables.at("items") + 8 +
                         (cells == kernel.tunables.end() ? 0 : 4 * cells->second)};
}

}  // namespace

Implementation lucas_kanade() {
  return {.name = "lucas_kanade",
          .problem = kLucasKanade,
          .tuned = false,
          .candidates = lucas_kanade_candidates,
          .configure = configure_lucas_kanade,
          .needs = lucas_kanade_needs};
}

Implementation spaced_peaks() {
  return {.name = "spaced_peaks",
          .problem = kSpacedPeaks,
          .tuned = false,
          .candidates = spaced_peaks_candidates,
          .configure = configure_spaced_peaks,
          .needs = spaced_peaks_needs};
}

}  // namespace pixweld::kernels
