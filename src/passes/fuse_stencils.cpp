// A Map that only nearby pixels read needs no buffer. It is substituted into its reader where a
// block of neighbouring results shares enough of the work, and otherwise staged: computed for each
// tile or strip, with a halo.
#include <algorithm>
#include <utility>

#include "base/check.hpp"
#include "ir/cost.hpp"
#include "ir/rewrite.hpp"
#include "ir/sliding.hpp"
#include "ir/stencil.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"
#include "passes/short_kernels.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

constexpr std::size_t kMaxStages = 8;
// A border pixel runs the whole substituted expression alone, with a test for each tap.
constexpr int kMaxSubstitutedSize = 400;

/// The work for one pixel of the interior, when neighbours are computed `side` by `side` together.
double shared_work(const ir::Node& node, const Expr& value, const ir::ImageAxes& axes, int side) {
  Expr inner = value;
  for (const int axis : {axes.y, axes.x})
    inner = ir::interior(inner, axis, node.shape[static_cast<std::size_t>(axis)]).value;
  std::vector<Expr> block;
  for (int i = 0; i < side * side; ++i) {
    ir::Indices at = ir::indices(node.shape);
    at[static_cast<std::size_t>(axes.y)] = at[static_cast<std::size_t>(axes.y)] + i / side;
    at[static_cast<std::size_t>(axes.x)] = at[static_cast<std::size_t>(axes.x)] + i % side;
    block.push_back(ir::substitute(inner, at));
  }
  return ir::work(block) / (side * side);
}

/// The narrowest type that holds the node's values exactly, with the values in it.
Expr narrowest(const Expr& value) {
  const bool from_integer = value->op == ir::Op::kCast && value->dtype == DType::kFloat32;
  const Expr& exact = from_integer ? value->operands[0] : value;
  if (is_float(exact->dtype)) return value;
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kInt16}) {
    if (ir::full_range(dtype).contains(exact->range)) return ir::cast(dtype, exact);
  }
  return value;
}

class StencilFuser {
 public:
  StencilFuser(ir::Graph& graph, const ir::Target& target, bool substitutes, Stop ban)
      : graph_(graph),
        target_(target),
        substitutes_(substitutes),
        ban_(std::move(ban)),
        constant_(find_constants(graph)),
        readers_(find_readers(graph)),
        root_(graph) {}

  // From the outputs back, so that a Map's readers have found their group before it is asked.
  void run() {
    const std::vector<int> order = ir::live_nodes(graph_);
    for (auto next = order.rbegin(); next != order.rend(); ++next) {
      root_[*next] = *next;
      const auto axes = joins_group(*next);
      if (!axes) continue;
      if (const Stop stop = fuse(*next, *axes)) graph_[*next].fusion_stop = *stop;
    }
  }

 private:
  Stop fuse(int id, const ir::ImageAxes& axes) {
    const int root = root_[*readers_[id].begin()];
    if (std::ranges::any_of(readers_[id], [&](int reader) { return root_[reader] != root; }))
      return kHasSeveralReaders;
    // A sliding window has a schedule of its own, with no stages.
    if (ir::find_window(graph_[id].value) || ir::find_window(graph_[root].value))
      return kHasSlidingWindow;
    if (ban_) return ban_;
    const Stop stop = substitutes_ ? substitute(id, root, axes) : "inline_stencils is disabled";
    if (!stop) return std::nullopt;
    if (has_stages()) return stage(id, root, axes);
    return *stop + "; the device can't keep it in local tiles";
  }

  /// A stage in local memory that is only global memory would add barriers, and save nothing.
  [[nodiscard]] bool has_stages() const {
    return target_.has_own_local_memory && target_.max_instructions == 0;
  }

  /// If all the node's readers are stencils: the axes of the first.
  [[nodiscard]] std::optional<ir::ImageAxes> joins_group(int id) const {
    const ir::Node& node = graph_[id];
    if (node.kind != ir::NodeKind::kMap || node.host_table || node.home || constant_[id] ||
        graph_.is_output(id) || !ir::can_compute(target_, node.value)) {
      return std::nullopt;
    }
    const int root = root_[*readers_[id].begin()];
    if (!ir::can_compute(target_, graph_[root].value)) return std::nullopt;
    std::optional<ir::ImageAxes> first;
    for (const int reader : readers_[id]) {
      const ir::Node& reading = graph_[reader];
      const auto read = ir::stencil_read(graph_, reading, id);
      if (!read || reading.host_table) return std::nullopt;
      if ((reading.is_stage || !reading.stages.empty()) && read->axes != reading.axes)
        return std::nullopt;
      if (!first) first = read->axes;
    }
    return first;
  }

  [[nodiscard]] bool fits_arguments(int id, int root) const {
    return ir::step_sources(graph_, root).size() + ir::sources(graph_[id]).size() <=
           kMaxFusedBuffers;
  }

  Stop substitute(int id, int root, const ir::ImageAxes& axes) {
    if (readers_[id].size() != 1) return kHasSeveralReaders;
    if (!fits_arguments(id, root)) return kHasTooManyBuffers;
    const int reader_id = *readers_[id].begin();
    ir::Node& reader = graph_[reader_id];
    const ir::Node& node = graph_[id];
    const Expr fused = with_inlined(graph_, reader.value, id);
    if (Stop stop = overflow(fused, kMaxSubstitutedSize)) return stop;
    if (!stays_short(graph_, reader, fused, target_)) return kPassesInstructions;
    // A border of a border is no stencil any more, and would leave what comes before in a buffer.
    ir::Node trial = reader;
    trial.value = fused;
    const auto stays_stencil = [&](int source) {
      return graph_[source].kind != ir::NodeKind::kMap || !ir::stencil_read(graph_, node, source) ||
             ir::stencil_read(graph_, trial, source);
    };
    if (!std::ranges::all_of(ir::sources(node), stays_stencil))
      return "fusing it would leave its own source in memory";

    const int side = target_.kind == ir::DeviceKind::kGpu && !target_.prefers_float4 ? 4 : 1;
    const double staged = shared_work(reader, reader.value, axes, side) + ir::kMemoryCost +
                          shared_work(node, node.value, ir::image_axes(node.shape).value(), side);
    if (shared_work(reader, fused, axes, side) > staged)
      return "computing it again for each neighbour would cost more";
    reader.value = fused;
    ++graph_.applied["inline_stencils"];
    merge_origins(graph_[root], node);
    inherit_sources(graph_, id, reader_id, readers_);
    return std::nullopt;
  }

  /// Unless the group's stages fit local memory, or a CPU's cache, with halos worth recomputing.
  [[nodiscard]] Stop outgrows_tile(const ir::Node& root) const {
    constexpr std::int64_t kMaxHalo = 32;
    const std::vector<ir::Reach> halos = ir::stage_halos(graph_, root, ir::kStageColumns);
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < halos.size(); ++i) {
      if (halos[i].y > kMaxHalo || halos[i].x > kMaxHalo)
        return fmt::format("a tile would need more than {} pixels of it around its edge", kMaxHalo);
      bytes +=
          round_up((ir::kSmallestTile.y + 2 * halos[i].y) * (ir::kSmallestTile.x + 2 * halos[i].x) *
                       ir::pixel_bytes(graph_[root.stages[i]]),
                   16);
    }
    if (target_.kind == ir::DeviceKind::kCpu || bytes <= target_.local_memory_bytes)
      return std::nullopt;
    return "its tile would not fit in local memory";
  }

  Stop stage(int id, int root_id, const ir::ImageAxes& first_reader_axes) {
    ir::Node& root = graph_[root_id];
    ir::Node& node = graph_[id];
    const Expr value = narrowest(node.value);
    if (root.stages.size() == kMaxStages)
      return fmt::format("its reader's launch has {} stages already", kMaxStages);
    if (value->dtype == DType::kFloat16) return "a tile can't hold float16";
    if (!fits_arguments(id, root_id)) return kHasTooManyBuffers;
    const DType declared = std::exchange(node.dtype, value->dtype);
    root.stages.insert(root.stages.begin(), id);
    if (Stop stop = outgrows_tile(root)) {
      root.stages.erase(root.stages.begin());
      node.dtype = declared;
      return stop;
    }
    if (root.stages.size() == 1) root.axes = first_reader_axes;
    root_[id] = root_id;
    node.is_stage = true;
    ++graph_.applied["fuse_stencils"];
    node.axes = ir::image_axes(node.shape).value();
    node.layout.clear();
    node.value = value;
    merge_origins(root, node);
    widen_loads(graph_, id, declared, readers_[id]);
    return std::nullopt;
  }

  ir::Graph& graph_;
  const ir::Target& target_;
  bool substitutes_;
  Stop ban_;
  NodeTable<bool> constant_;
  NodeTable<std::set<int>> readers_;
  /// The node whose launch computes each node.
  NodeTable<int> root_;
};

}  // namespace

void fuse_stencils(ir::Graph& graph, const ir::Target& target, bool substitutes, const Stop& ban) {
  StencilFuser(graph, target, substitutes, ban).run();
}

}  // namespace pixweld::passes
