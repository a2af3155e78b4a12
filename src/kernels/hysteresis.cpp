#include "kernels/implementation.hpp"
#include "kernels/statistics.hpp"

namespace pixweld::kernels {
namespace {

using ir::Expr;

constexpr int kWordPixels = 32;
// For CPUs. Edges are spread unevenly, so a core takes several bands.
constexpr int kBandsPerCore = 6;
constexpr int kFewestRowsInBand = 16;
// For GPUs.
constexpr int kGroupSize = 128;

/// The rounds' time follows the edges' lengths, so only tuning picks them.
Candidates hysteresis_candidates(const ir::Kernel& /*kernel*/, const ir::Target& target) {
  if (!target.has_device_enqueue) return {Candidate{}};
  return {Candidate{}, with_feature("device_enqueue")};
}

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& tunables) {
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  ir::Kernel& kernel = setup.kernel();
  const Expr width = kernel.sizes.at("width");
  const Expr row_words = parts_of(width, kWordPixels);
  // Runs start at least two pixels apart.
  const Expr word_nodes = parts_of(ir::min(width, kWordPixels), 2);
  Expr run_bits = 0;
  for (int nodes = 1; nodes < kWordPixels / 2; nodes *= 2)
    run_bits = run_bits + ir::cast(DType::kInt32, word_nodes > nodes);
  const Expr rows = kernel.sizes.at("batch") * kernel.sizes.at("height");
  const Expr words = rows * row_words;
  const Expr band_height =
      cpu ? ir::max(parts_of(rows, kBandsPerCore * target.compute_units), kFewestRowsInBand) : 1;
  kernel.sizes.insert(
      {{"row_words", row_words}, {"run_bits", run_bits}, {"band_height", band_height}});
  kernel.tunables["in_bands"] = cpu;
  setup.add_scratch("weak", DType::kUint32, words);
  setup.add_scratch("strong", DType::kUint32, words);

  const std::int64_t items = items_in_group(target, kGroupSize);
  const Expr groups = cpu ? parts_of(rows, band_height) : parts_of(words, items);
  setup.launch(groups, items, "pack");
  if (tunables.contains("device_enqueue")) {
    setup.add_scratch("changed", DType::kInt32, 1);
    setup.launch(1, 1, "spread");
  } else {
    setup.add_scratch("parents", DType::kInt32, words * word_nodes);
    setup.launch(groups, items, "join");
    if (cpu && groups != 1) setup.launch(ir::min(groups - 1, 1), 1, "seams");
  }
  setup.launch(groups, items, "write");
}

}  // namespace

Implementation hysteresis() {
  return {.name = "hysteresis",
          .problem = kHysteresis,
          .tuned = false,
          .candidates = hysteresis_candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
