// Fusion among Maps, which is substitution.
#include <algorithm>

#include "base/check.hpp"
#include "ir/cost.hpp"
#include "ir/rewrite.hpp"
#include "ir/sliding.hpp"
#include "ir/stencil.hpp"
#include "passes/analysis.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"
#include "passes/short_kernels.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

// Compile time grows faster than the code does.
constexpr int kMaxMapSize = 600;
constexpr int kLongestMap = 2000;
constexpr int kMaxStoreSize = 120;
// Each substitution walks all of the reader. So a long chain is first merged in pieces of this many
// Maps, and the pieces are joined later.
constexpr int kMostPointwiseMerges = 64;

// A launch, in the units of ir::work().
constexpr double kLaunchCost = 50000;

double evaluations(const ir::Node& node) {
  return ir::typical_count(node.kind == ir::NodeKind::kKernel ? ir::to_extents(node.kernel.domain)
                                                              : node.shape);
}

/// Whether `reader` takes a few pixels from a cheap step that makes bytes, as interpolation after a
/// colour conversion does. Fusing then costs at worst a small factor, when the image is enlarged,
/// and one plan has to serve sources of every size.
bool samples_cheap_pixels(const ir::Graph& graph, const ir::Node& reader, int id) {
  constexpr double kCheapWork = 60;
  constexpr std::ptrdiff_t kFewPixels = 4;
  const ir::Node& node = graph[id];
  if (node.dtype != DType::kUint8 || !ir::image_axes(node.shape) ||
      reader.kind != ir::NodeKind::kMap || ir::work(node.value) > kCheapWork ||
      ir::has_reduction(reader.value) || ir::stencil_read(graph, reader, id))
    return false;
  return std::ranges::count_if(ir::find_all(reader.value, ir::Op::kLoad),
                               [&](const Expr& load) { return load->id == id; }) <= kFewPixels;
}

/// Whether a Map's long loops would run on too few threads inside its reader, as a reduction's
/// partial results would inside their total.
bool loses_threads(const ir::Node& node, const ir::Node& reader) {
  constexpr double kManyThreads = 65536;
  return evaluations(reader) < std::min(evaluations(node), kManyThreads) &&
         ir::has_reduction(node.value) &&
         ir::work(node.value) * evaluations(node) > 4 * kLaunchCost;
}

/// Whether a window would no longer slide, and so cost its whole area for each element.
bool loses_window(const ir::Node& node, const ir::Node& reader, const Expr& fused) {
  return (ir::find_window(node.value) || ir::find_window(reader.value)) &&
         (reader.kind != ir::NodeKind::kMap || !ir::find_window(fused));
}

enum class Scope : std::uint8_t { kPointwise, kAllButStencils, kAll };

class Inliner {
 public:
  Inliner(ir::Graph& graph, const ir::Target& target, Scope scope, Stop ban)
      : graph_(graph),
        target_(target),
        scope_(scope),
        ban_(std::move(ban)),
        constant_(find_constants(graph)),
        readers_(graph),
        merges_(graph) {}

  // From the outputs back, so that each Map sees its final readers, and diamonds close.
  void run() {
    const std::vector<int> order = ir::live_nodes(graph_);
    for (auto next = order.rbegin(); next != order.rend(); ++next) {
      const int id = *next;
      std::set<int> users;
      bool kept = graph_.is_output(id);
      for (const int reader : readers_[id]) {
        const Stop stop = try_inline(id, reader);
        if (!stop) users.insert(reader);
        if (stop && graph_[id].kind == ir::NodeKind::kMap) graph_[id].fusion_stop = *stop;
        kept = kept || stop;
      }
      if (kept) users.insert(id);
      for (const int source : ir::sources(graph_[id]))
        readers_[source].insert(users.begin(), users.end());
    }
  }

 private:
  Stop try_inline(int id, int reader_id) {
    const ir::Node& node = graph_[id];
    ir::Node& reader = graph_[reader_id];
    if (Stop stop = rule_against(id, reader_id)) return stop;
    if (loses_threads(node, reader))
      return "it is a long reduction, for which its reader has too few work-items";
    const Expr fused = with_inlined(graph_, reader.value, id);
    const int limit = reader.kind == ir::NodeKind::kKernel ? kMaxStoreSize : kMaxMapSize;
    // Substituting the one use of a Map repeats nothing, so a long stencil may take its cast.
    const int repeats_nothing = ir::code_size(node.value) + ir::code_size(reader.value) + 1;
    if (Stop stop = overflow(fused, reader.kind == ir::NodeKind::kMap
                                        ? std::clamp(repeats_nothing, limit, kLongestMap)
                                        : limit);
        stop && ir::code_size(fused) > ir::code_size(reader.value))
      return stop;
    if (!is_view(node) && !samples_cheap_pixels(graph_, reader, id)) {
      const double added = (ir::work(fused) - ir::work(reader.value)) * evaluations(reader);
      const double saved = (ir::work(node.value) + ir::kMemoryCost) * evaluations(node);
      if (added > saved + kLaunchCost) {
        const double factor = added / std::max(saved, 1.0);
        return fmt::format(
            "computing it at each use in its reader would cost about {:.{}f} times as much", factor,
            factor < 10 ? 1 : 0);
      }
    }
    if (loses_window(node, reader, fused)) return kHasSlidingWindow;
    if (Stop stop = beyond_device(reader_id, fused)) return stop;
    if (ban_) return ban_;
    reader.value = fused;
    reader.inverse.reset();
    ++merges_[reader_id];
    if (constant_[id]) return std::nullopt;
    merge_origins(reader, node);
    ++graph_.applied["inline_maps"];
    return std::nullopt;
  }

  /// Unless a reader that runs on the device would still do so.
  [[nodiscard]] Stop beyond_device(int reader_id, const Expr& fused) const {
    const ir::Node& reader = graph_[reader_id];
    if (constant_[reader_id] || reader.host_table) return std::nullopt;
    if (!target_.has_int64 || !target_.has_float64) {
      if (!ir::can_compute(target_, reader.value)) return std::nullopt;
      if (!ir::can_compute(target_, fused)) return kLacksType;
    }
    if (!stays_short(graph_, reader, fused, target_)) return kPassesInstructions;
    return std::nullopt;
  }

  /// What holds whatever the costs are.
  [[nodiscard]] Stop rule_against(int id, int reader_id) const {
    const ir::Node& node = graph_[id];
    const ir::Node& reader = graph_[reader_id];
    if (node.kind != ir::NodeKind::kMap || reader.kind == ir::NodeKind::kJoin)
      return "it has its place in memory";
    if (node.host_table) return kIsHostTable;
    if (has_operand_from(reader, id)) return read_by_kernel(reader.kernel);
    // Work on constants is done once, at compile time. So is a reordering, unless it broadcasts.
    if (constant_[id] && !constant_[reader_id] && node.value->reads_memory) {
      const bool broadcasts =
          is_view(node) && evaluations(node) > ir::typical_count(graph_[node.value->id].shape);
      if (!broadcasts) return kIsConstant;
    }
    if (scope_ != Scope::kPointwise && (is_view(node) || !node.value->reads_memory))
      return std::nullopt;
    if (graph_.is_output(id)) return kIsResult;
    if (readers_[id].size() != 1) return kHasSeveralReaders;
    if (scope_ == Scope::kPointwise) {
      const bool merges = merges_[reader_id] < kMostPointwiseMerges && !node.inverse &&
                          !reader.inverse && !as_concatenation(node) &&
                          reads_pointwise(graph_, reader_id, id);
      return merges ? Stop() : "it is left to a later pass";
    }
    const auto read =
        scope_ == Scope::kAllButStencils ? ir::stencil_read(graph_, reader, id) : std::nullopt;
    if (read && read->reach.y + read->reach.x != 0) return "its reader takes neighbouring pixels";
    return std::nullopt;
  }

  ir::Graph& graph_;
  const ir::Target& target_;
  Scope scope_;
  Stop ban_;
  NodeTable<bool> constant_;
  NodeTable<std::set<int>> readers_;
  NodeTable<int> merges_;
};

}  // namespace

void merge_pointwise(ir::Graph& graph, const ir::Target& target) {
  Inliner(graph, target, Scope::kPointwise, std::nullopt).run();
}

void inline_maps(ir::Graph& graph, const ir::Target& target, bool leave_stencils, const Stop& ban) {
  Inliner(graph, target, leave_stencils ? Scope::kAllButStencils : Scope::kAll, ban).run();
}

}  // namespace pixweld::passes
