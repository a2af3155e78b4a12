// Descriptors for nearest.cl and pairs.cl.
#include "kernels/matching.hpp"

#include <algorithm>

#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

constexpr std::int64_t kQueriesAtOnce = 4;
// For GPUs.
constexpr std::int64_t kSearchItems = 128;
constexpr std::int64_t kSearchLanes = 2;
/// Two distances and an index, for each query and lane.
constexpr std::int64_t kNeighbourBytes = 12;
constexpr std::int64_t kSearchBytesPerItem = kNeighbourBytes * kQueriesAtOnce * kSearchLanes;
constexpr int kPairingItems = 256;

void configure_nearest(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const bool cpu = target.kind == ir::DeviceKind::kCpu;
  const std::int64_t most = std::min<std::int64_t>(target.max_group_size,
                                                   target.local_memory_bytes / kSearchBytesPerItem);
  const std::int64_t items = cpu ? 1 : std::clamp<std::int64_t>(most, 1, kSearchItems);
  ir::Kernel& kernel = setup.kernel();
  kernel.tunables = {{"items", items},
                     {"lanes", cpu ? std::min(target.vector_lanes, kCandidateBlock) : kSearchLanes},
                     {"at_once", kQueriesAtOnce},
                     {"block", kCandidateBlock}};
  setup.launch(parts_of(kernel.sizes.at("rows"), kQueriesAtOnce), items);
}

Candidates pairs_candidates(const ir::Kernel& /*kernel*/, const ir::Target& target) {
  const bool gpu = target.kind == ir::DeviceKind::kGpu;
  Candidates candidates;
  if (gpu && target.has_group_collectives) candidates.push_back(with_feature("group_collectives"));
  if (gpu && target.has_sub_groups) candidates.push_back(with_feature("sub_groups"));
  candidates.emplace_back();
  return candidates;
}

void configure_pairs(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const std::int64_t items = items_in_group(target, kPairingItems);
  setup.kernel().tunables["items"] = items;
  setup.launch(1, items);
}

ir::GroupNeeds nearest_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  return {.local_bytes = kNeighbourBytes * kQueriesAtOnce * kernel.tunables.at("lanes") *
                         kernel.tunables.at("items")};
}

ir::GroupNeeds pairs_needs(const ir::Kernel& kernel, std::string_view /*phase*/) {
  if (kernel.tunables.contains("group_collectives")) return {.has_barriers = true};
  return {.local_bytes = 4 * kernel.tunables.at("items")};
}

}  // namespace

Implementation nearest() {
  return {.name = "nearest",
          .problem = kNearest,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure_nearest,
          .needs = nearest_needs};
}

Implementation pairs() {
  return {.name = "pairs",
          .problem = kPairs,
          .tuned = false,
          .candidates = pairs_candidates,
          .configure = configure_pairs,
          .needs = pairs_needs};
}

}  // namespace pixweld::kernels
