// What comes before a Kernel becomes its load function. Templates pad after that function.
#include <algorithm>

#include "base/check.hpp"
#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

constexpr const char* kTakesRawMemory =
    "its reader's template takes plain memory, in its own order";

bool suits_raw_access(const ir::Graph& graph, const ir::Operand& operand, const Expr& element) {
  if (operand.access.packed) {
    return element->op == ir::Op::kLoad &&
           ir::position(graph[element->id], element->operands) ==
               ir::flatten(ir::indices(operand.shape), operand.shape);
  }
  const auto view = ir::as_strided_view(graph, element, operand.shape);
  return view && (!operand.access.contiguous || view->strides.back() == 1);
}

/// The element in the terms of a template's loads: the variable after the last is the lane.
Expr in_vectors(const ir::Operand& operand, const Expr& element) {
  const int last = static_cast<int>(operand.shape.size()) - 1;
  const int lanes = operand.access.lanes;
  const Expr first = operand.access.aligned ? ir::index(last, operand.shape.back() / lanes) * lanes
                                            : ir::index(last, operand.shape.back() - lanes + 1);
  return ir::substitute(element, last, first + ir::index(last + 1, lanes));
}

bool stays_whole(const Expr& vector, int lane) {
  return std::ranges::all_of(ir::find_all(vector, ir::Op::kLoad), [&](const Expr& load) {
    const std::int64_t stride = ir::stride_along(load->operands[0], lane).value_or(-1);
    return stride == 0 || stride == 1;
  });
}

/// For an operand into which an earlier pass has written some work.
void fuse_views(ir::Graph& graph, int id, ir::Operand& operand, const NodeTable<bool>& constant) {
  for (const int source : ir::sources({.value = operand.value})) {
    if (!is_view(graph[source]) || constant[source] || graph[source].host_table) continue;
    const Expr element = with_inlined(graph, operand.value, source);
    if (!stays_whole(in_vectors(operand, ir::place_loads(graph, element)),
                     static_cast<int>(operand.shape.size())))
      continue;
    operand.value = element;
    merge_origins(graph[id], graph[source]);
  }
}

/// Whether the second factor of a product of activations is so small that a GPU gathers it in less
/// time than it takes to launch a kernel that reorders it.
bool is_cheap_to_gather(const ir::Operand& operand, const Expr& element) {
  constexpr double kMostLoads = 1 << 22;
  return operand.name == "weights" && ir::work(element) <= 2 * ir::kMemoryCost &&
         ir::typical_count(operand.shape) * operand.access.reads <= kMostLoads;
}

Stop unfit_for_load_function(const ir::Graph& graph, const ir::Operand& operand,
                             const Expr& element) {
  constexpr int kMaxSize = 60;
  // A pass through memory, with its share of a launch.
  constexpr double kCopyCost = 8 * ir::kMemoryCost;
  const int lane = static_cast<int>(operand.shape.size());
  const Expr vector = in_vectors(operand, ir::place_loads(graph, element));
  if (!stays_whole(vector, lane))
    return "its reader loads vectors, and needs them in another order";
  if (Stop stop = overflow(element, kMaxSize)) return stop;
  if (ir::as_strided_view(graph, element, operand.shape)) return std::nullopt;
  // A whole vector that comes from one of two places is still one load.
  const auto is_plain = [](const Expr& value) {
    return value->op == ir::Op::kLoad && !value->operands[0]->reads_memory;
  };
  if (operand.access.lanes > 1 && vector->op == ir::Op::kSelect &&
      !vector->operands[0]->reads_memory && !ir::depends_on(vector->operands[0], lane) &&
      is_plain(vector->operands[1]) && is_plain(vector->operands[2]))
    return std::nullopt;
  if ((ir::work(element) - ir::kMemoryCost) * (operand.access.reads - 1) <= kCopyCost)
    return std::nullopt;
  return fmt::format(
      "its reader loads each element about {:.0f} times, and would compute it as often",
      operand.access.reads);
}

/// Unless the Kernel can take `element` for its operand.
Stop unfit_for_operand(const ir::Graph& graph, const ir::Kernel& kernel, const ir::Operand& operand,
                       const Expr& element, const ir::Target& target) {
  const bool gpu = target.kind == ir::DeviceKind::kGpu;
  if (operand.access.raw && !suits_raw_access(graph, operand, element))
    return kernel.raw ? read_by_kernel(kernel) : kTakesRawMemory;
  // A template has far fewer threads for a reduction, such as a global pool, than a Map has.
  if (gpu && ir::has_reduction(element))
    return "it is a reduction, for which its reader has too few work-items";
  if (!operand.access.raw) {
    if (Stop stop = unfit_for_load_function(graph, operand, element);
        stop && !(gpu && is_cheap_to_gather(operand, element)))
      return stop;
    // A template's length allows for plain loads only.
    if (target.max_instructions != 0 && !ir::as_strided_view(graph, element, operand.shape))
      return kPassesInstructions;
  }
  if (!ir::can_compute(target, element)) return kLacksType;
  return std::nullopt;
}

}  // namespace

void fuse_loads(ir::Graph& graph, const ir::Target& target, const Stop& ban) {
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<std::set<int>> readers = find_readers(graph);
  for (const int id : ir::live_nodes(graph)) {
    for (ir::Operand& operand : graph[id].kernel.operands) {
      if (operand.value->op != ir::Op::kLoad) {
        if (!operand.access.raw && !ban) fuse_views(graph, id, operand, constant);
        continue;
      }
      const int source = operand.value->id;
      ir::Node& before = graph[source];
      if (before.kind != ir::NodeKind::kMap || constant[source] || before.host_table) continue;
      if (!is_view(before) && (readers[source].size() != 1 || graph.is_output(source))) {
        before.fusion_stop = graph.is_output(source) ? kIsResult : kHasSeveralReaders;
        continue;
      }
      const Expr element = with_inlined(graph, operand.value, source);
      Stop stop = unfit_for_operand(graph, graph[id].kernel, operand, element, target);
      if (!stop) stop = ban;
      if (stop) {
        before.fusion_stop = *stop;
        continue;
      }
      operand.value = element;
      merge_origins(graph[id], before);
      ++graph.applied["fuse_loads"];
    }
  }
}

void copy_raw_operands(ir::Graph& graph) {
  for (const int id : ir::live_nodes(graph)) {
    for (std::size_t i = 0; i < graph[id].kernel.operands.size(); ++i) {
      const ir::Operand operand = graph[id].kernel.operands[i];
      if (!operand.access.raw || suits_raw_access(graph, operand, operand.value)) continue;
      const int copy = graph.add_map(operand.shape, operand.value, id);
      graph[copy].fusion_stop = kTakesRawMemory;
      graph[id].kernel.operands[i].value =
          ir::load(copy, operand.value->dtype, ir::indices(operand.shape));
    }
  }
}

}  // namespace pixweld::passes
