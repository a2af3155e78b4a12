// Descriptors for surf_peaks.cl and surf_descriptors.cl.
#include "kernels/surf.hpp"

#include <bit>

#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

/// A positive float's exponent and four more bits.
constexpr std::int64_t kResponseBins = 4096;
// For GPUs.
constexpr int kItemsAlongRow = 256;
constexpr int kItemsForPeak = 64;
constexpr int kGroupsPerUnit = 8;
/// The arrays that a peak's items share, rounded up.
constexpr int kPeakLocalBytes = 5 * 1024;

std::int64_t surf_items(const ir::Target& target, int wanted) {
  return std::bit_floor(static_cast<std::uint32_t>(items_in_group(target, wanted)));
}

void configure_peaks(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  ir::Kernel& kernel = setup.kernel();
  ir::Expr cell_rows = 0;
  ir::Expr cells = 0;
  for (int octave = 0; octave < kernel.attributes.at("octaves"); ++octave) {
    const ir::Expr rows = parts_of(kernel.sizes.at("height"), 2 << octave);
    cell_rows = cell_rows + rows;
    cells = cells + rows * parts_of(kernel.sizes.at("width"), 2 << octave);
  }
  const std::int64_t items = surf_items(target, kItemsAlongRow);
  const std::int64_t groups = std::int64_t{kGroupsPerUnit} * target.compute_units;
  kernel.sizes.insert({"cells", cells});
  kernel.tunables = {{"items", items}, {"bins", kResponseBins}, {"atomics", target.has_atomics}};
  setup.add_scratch("responses", DType::kFloat32, cells * (4 * kSurfLayers));
  setup.add_scratch("peaks", DType::kFloat32, cells * 4);
  setup.add_scratch("slots", DType::kInt32, cells);
  setup.add_scratch("counts", DType::kInt32, kResponseBins);
  setup.add_scratch("starts", DType::kInt32, kResponseBins + 1);
  setup.add_scratch("binned", DType::kInt32, cells * 2);
  setup.launch(cell_rows * kSurfLayers, items, "respond");
  setup.launch(cell_rows, items, "find");
  if (!target.has_atomics) setup.launch(1, 1, "count");
  setup.launch(1, items, "scan");
  setup.launch(groups, items, "bin");
  setup.launch(groups, items, "rank");
}

void configure_descriptors(Setup& setup, const ir::Target& target,
                           const ir::Attributes& /*tunables*/) {
  ir::Kernel& kernel = setup.kernel();
  const std::int64_t items =
      target.local_memory_bytes < kPeakLocalBytes ? 1 : surf_items(target, kItemsForPeak);
  kernel.tunables = {{"items", items},
                     {"lanes", target.kind == ir::DeviceKind::kCpu ? 16 : 2},
                     {"disc_samples", kDiscSamples},
                     {"sectors", kDirections}};
  setup.launch(kernel.sizes.at("capacity"), items);
}

ir::GroupNeeds peaks_needs(const ir::Kernel& kernel, std::string_view phase) {
  const std::int64_t items = kernel.tunables.at("items");
  return {.local_bytes = phase == "scan" && items > 1 ? 4 * items : 0};
}

ir::GroupNeeds descriptors_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  constexpr std::int64_t kGridSamples = 400;
  constexpr std::int64_t kRegions = 16;
  if (kernel.tunables.at("items") == 1) return {};
  return {.local_bytes = 4 * (2 * (kGridSamples + kDirections) + kDiscSamples + kRegions +
                              kernel.attributes.at("length"))};
}

}  // namespace

Implementation surf_peaks() {
  return {.name = "surf_peaks",
          .problem = kSurfPeaks,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure_peaks,
          .needs = peaks_needs};
}

Implementation surf_descriptors() {
  return {.name = "surf_descriptors",
          .problem = kSurfDescriptors,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure_descriptors,
          .needs = descriptors_needs};
}

}  // namespace pixweld::kernels
