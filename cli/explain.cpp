// pixweld explain.
#include <cstdlib>

#include "commands.hpp"
#include "job.hpp"
#include "json.hpp"
#include "temporary_folder.hpp"

namespace pixweld::cli {
namespace {

Json occupancy_json(const Occupancy& occupancy) {
  return {{"fraction", occupancy.fraction},
          {"groups", occupancy.groups},
          {"limit", occupancy.limit},
          {"register_bytes", occupancy.register_bytes},
          {"local_bytes", occupancy.local_bytes}};
}

Json accesses_json(const std::vector<MemoryAccess>& accesses) {
  Json list = Json::array();
  for (const MemoryAccess& access : accesses) {
    list.push_back({{"array", access.array},
                    {"is_store", access.is_store},
                    {"is_local", access.is_local},
                    {"lanes", access.lanes},
                    {"bytes", access.bytes},
                    {"lines", access.lines},
                    {"banks", access.banks},
                    {"count", access.count}});
  }
  return list;
}

Json assembly_json(const Assembly& assembly) {
  return {{"language", assembly.language},         {"registers", assembly.registers},
          {"spill_bytes", assembly.spill_bytes},   {"simd_width", assembly.simd_width},
          {"instructions", assembly.instructions}, {"text", assembly.text}};
}

Json kernels_json(const std::vector<KernelInfo>& kernels, const Listings& listings) {
  Json list = Json::array();
  for (const KernelInfo& kernel : kernels) {
    list.push_back({{"name", kernel.name},
                    {"ops", kernel.ops},
                    {"schedule", kernel.schedule},
                    {"queue", kernel.queue},
                    {"after", kernel.after},
                    {"replayed", kernel.replayed},
                    {"tuned", kernel.tuned},
                    {"shares_border", kernel.shares_border},
                    {"work_items", kernel.work_items},
                    {"group_size", kernel.group_size},
                    {"instructions", kernel.instructions},
                    {"fusion_stop", kernel.fusion_stop},
                    {"on_host", kernel.on_host}});
    if (!kernel.padding.empty()) list.back()["padding"] = kernel.padding;
    if (kernel.occupancy.fraction != 0) list.back()["occupancy"] = occupancy_json(kernel.occupancy);
    if (!kernel.on_host) list.back()["accesses"] = accesses_json(kernel.accesses);
    if (!kernel.assembly.language.empty()) list.back()["assembly"] = assembly_json(kernel.assembly);
    if (listings.source) list.back()["source"] = kernel.source;
  }
  return list;
}

/// The library has vendors' tools work under TMPDIR, and cannot tidy up there after a signal. So
/// this points TMPDIR at a folder that a signal removes.
// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment yet.
void confine_tools(std::optional<TemporaryFolder>& folder) {
  const char* chosen = std::getenv("TMPDIR");
  folder.emplace(std::filesystem::absolute(chosen == nullptr || *chosen == '\0' ? "/tmp" : chosen));
  setenv("TMPDIR", folder->path().c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

int explain(const Request& request) {
  std::optional<TemporaryFolder> tools_folder;
  if (request.explain.isa || !request.explain.isa_product.empty()) confine_tools(tools_folder);
  const Job job = requested_job(request);
  const Explanation explanation = job.pipeline.explain(job.inputs, request.explain);
  if (request.json) {
    print_json({{"device", explanation.device},
                {"kernels", kernels_json(explanation.kernels, request.listings)},
                {"host_steps", kernels_json(explanation.host_steps, {})},
                {"peak_bytes", explanation.peak_bytes},
                {"weight_bytes", explanation.weight_bytes},
                {"bytes_copied", explanation.bytes_copied},
                {"result_bytes_copied", explanation.result_bytes_copied},
                {"notes", explanation.notes},
                {"optimizations", explanation.optimizations},
                {"disabled", explanation.disabled},
                {"split", explanation.split},
                {"bands", explanation.bands}});
    return kSuccess;
  }
  fmt::print("{}", to_string(explanation, request.listings));
  return kSuccess;
}

}  // namespace pixweld::cli
