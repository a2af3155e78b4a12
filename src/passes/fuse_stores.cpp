// Bias, activation, residual add, casts and transposes all reach a Kernel's store this one way.
#include <algorithm>

#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"
#include "passes/short_kernels.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

// A template repeats its store for each accumulator.
constexpr int kMaxStoreSize = 100;

/// For a Map that doesn't read node `id` just at its own coordinates.
const char* read_elsewhere(const ir::Node& reader, int id) {
  const auto is_combined = [&](const Expr& load) { return load->id == id && ir::is_in_loop(load); };
  if (std::ranges::any_of(ir::find_all(reader.value, ir::Op::kLoad), is_combined))
    return "a reduction or a window combines many of its elements";
  if (as_concatenation(reader)) return "its reader is a concatenation";
  return "its reader is not elementwise: it gathers, repeats or skips elements";
}

/// Makes `fused`, a copy of Kernel node `id`, the node that would replace its only reader.
Stop absorb(const ir::Graph& graph, int id, int reader_id, const ir::Target& target,
            ir::Node& fused) {
  const ir::Node& reader = graph[reader_id];
  if (reader.kind != ir::NodeKind::kMap) return read_by_kernel(reader.kernel);
  if (reader.inverse) {
    fused.kernel.destination = ir::substitute(*reader.inverse, fused.kernel.destination);
  } else if (reads_pointwise(graph, reader_id, id)) {
    const Expr stored = fused.value;
    fused.value = ir::rewrite(ir::substitute(reader.value, fused.kernel.destination), ir::Op::kLoad,
                              [&](const Expr& load) { return load->id == id ? stored : load; });
    if (Stop stop = overflow(fused.value, kMaxStoreSize)) return stop;
    if (!ir::can_compute(target, fused.value)) return kLacksType;
  } else {
    return read_elsewhere(reader, id);
  }
  fused.dtype = reader.dtype;
  fused.shape = reader.shape;
  if (!stays_short(graph, fused, fused.value, target)) return kPassesInstructions;
  merge_origins(fused, reader);
  return std::nullopt;
}

/// Unless the Kernel has a store that one reader could move into.
Stop closed_store(const ir::Graph& graph, int id, const std::set<int>& readers) {
  if (graph.is_output(id)) return kIsResult;
  if (graph[id].kernel.user != nullptr) return "your own kernel writes it";
  if (graph[id].kernel.raw) return "its template writes whole buffers";
  if (readers.size() != 1) return kHasSeveralReaders;
  return std::nullopt;
}

}  // namespace

void fuse_stores(ir::Graph& graph, const ir::Target& target, const Stop& ban) {
  NodeTable<std::set<int>> readers = find_readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    // A fused node takes its reader's place, so this loop comes to it again.
    if (graph[id].kind != ir::NodeKind::kKernel) continue;
    ir::Node fused = graph[id];
    Stop stop = closed_store(graph, id, readers[id]);
    if (!stop) stop = absorb(graph, id, *readers[id].begin(), target, fused);
    if (!stop) stop = ban;
    if (stop) {
      graph[id].fusion_stop = *stop;
      continue;
    }
    const int reader = *readers[id].begin();
    inherit_sources(graph, id, reader, readers);
    graph[reader] = std::move(fused);
    ++graph.applied["fuse_stores"];
  }
}

}  // namespace pixweld::passes
