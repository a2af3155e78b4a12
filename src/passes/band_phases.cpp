#include "passes/band_phases.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/rewrite.hpp"
#include "kernels/statistics.hpp"
#include "passes/analysis.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

/// The most of the whole's work that half of the rows may take.
constexpr double kMostWorkInHalf = 0.8;
/// A statistic is so many times smaller than its source, which is at least that part of the
/// graph's largest tensor.
constexpr std::int64_t kShrinkage = 8;
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

std::size_t at(int position) { return static_cast<std::size_t>(position); }

bool is_histogram(const ir::Node& node) {
  return node.kind == ir::NodeKind::kKernel && node.kernel.problem == kernels::kHistogram;
}

bool reduces(const ir::Node& node) {
  return node.kind == ir::NodeKind::kKernel ||
         (node.kind == ir::NodeKind::kMap && ir::has_reduction(node.value));
}

std::int64_t elements(const ir::Node& node, std::span<const ir::Scalar> parameters = {}) {
  return element_count(ir::evaluate(node.shape, parameters));
}

std::int64_t largest_source(const ir::Graph& graph, int id,
                            std::span<const ir::Scalar> parameters = {}) {
  std::int64_t largest = 0;
  for (const int source : ir::sources(graph[id]))
    largest = std::max(largest, elements(graph[source], parameters));
  return largest;
}

/// About how many elements the first of `parts` equal bands computes or combines.
double work(const BandPhase& phase, std::int64_t parts) {
  const ir::Graph& graph = phase.graph;
  const std::vector<Rows> windows = phase.windows(phase.kept({.first = 0, .end = 1}, parts));
  std::vector<ir::Scalar> parameters(graph.parameters.size() - 2 * windows.size());
  for (const Rows& window : windows) {
    for (const std::int64_t value : {window.first, window.count()})
      parameters.push_back(ir::Scalar::of_integer(DType::kInt32, value));
  }
  const NodeTable<bool> constant = find_constants(graph);
  double total = 0;
  for (const int id : ir::live_nodes(graph)) {
    if (constant[id] || graph[id].kind == ir::NodeKind::kInput) continue;
    const std::int64_t read = reduces(graph[id]) ? largest_source(graph, id, parameters) : 0;
    total += static_cast<double>(std::max(elements(graph[id], parameters), read));
  }
  return total;
}

bool divides_work(std::span<const BandPhase> phases) {
  double half = 0;
  double whole = 0;
  for (const BandPhase& phase : phases) {
    half += work(phase, 2);
    whole += work(phase, 1);
  }
  return half <= kMostWorkInHalf * whole;
}

/// Replaces an output, an image that is cut, by the histogram of the rows that a band keeps.
/// False if the histogram's shape doesn't follow the image's.
bool count_band(BandPhase& phase, std::size_t output, ir::Node histogram, int first_slot) {
  ir::Graph& graph = phase.graph;
  const Cut& image = phase.banding.outputs[output];
  if (image.axis < 0) return false;
  const auto rows = static_cast<double>(image.rows());
  const auto first_of = [&](int window) {
    return ir::parameter(first_slot + 2 * window, DType::kInt32, {0, rows - 1});
  };
  const int window = (static_cast<int>(graph.parameters.size()) - first_slot) / 2;
  graph.parameters.insert(graph.parameters.end(), 2, {.input = -1});
  const Expr count = ir::parameter(first_slot + 2 * window + 1, DType::kInt32, {1, rows});

  const int held = graph.outputs[output];
  ir::Extents shape = graph[held].shape;
  const Expr held_rows = std::exchange(shape[at(image.axis)], count);
  ir::Indices place = ir::indices(shape);
  Expr& row = place[at(image.axis)];
  row = ir::clamp(row + first_of(window) - first_of(image.window), 0, held_rows - 1);
  const int counted = graph.add_map(shape, graph.read(held, place), held);

  PhaseResult& result = phase.results[output];
  result = {.cut = {.dtype = histogram.dtype, .shape = ir::evaluate(histogram.shape, {})},
            .counted_window = window};
  const std::int64_t batch = ir::evaluate(histogram.kernel.sizes.at("batch"), {}).integer;
  const Shape outer(image.shape.begin(), image.shape.begin() + image.axis + 1);
  std::int64_t images = 1;
  for (std::size_t axis = 0; axis + 1 < outer.size() && images < batch; ++axis)
    images *= outer[axis];
  result.summed = images == batch;
  if (!result.summed) {
    // The cut runs between the images, or tiles, that each have a histogram.
    const Shape& own = result.cut.shape;
    if (batch % element_count(outer) != 0 || own.size() <= outer.size() ||
        !std::equal(outer.begin(), outer.end(), own.begin())) {
      return false;
    }
    result.cut.axis = image.axis;
    result.cut.window = window;
    histogram.shape[at(image.axis)] = count;
  }
  Expr& size = histogram.kernel.sizes.at(result.summed ? "pixels" : "batch");
  size = size / image.rows() * count;
  histogram.kernel.operands[0].shape = shape;
  histogram.kernel.operands[0].value = graph.read(counted, ir::indices(shape));
  graph.outputs[output] = graph.add(std::move(histogram));
  return true;
}

/// The phase that computes these statistics.
std::optional<BandPhase> statistics_phase(const ir::Graph& graph, const std::vector<int>& wanted,
                                          int choice) {
  BandPhase phase{.graph = graph, .banding = {}, .results = {}};
  phase.graph.outputs.clear();
  for (const int id : wanted)
    phase.graph.outputs.push_back(is_histogram(graph[id]) ? ir::sources(graph[id]).at(0) : id);
  phase.banding = cut_into_bands(phase.graph, choice, kNoLimit);
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    phase.results.push_back({.cut = phase.banding.outputs[output]});
    const ir::Node& node = graph[wanted[output]];
    const auto first_slot = static_cast<int>(graph.parameters.size());
    if (is_histogram(node) && !count_band(phase, output, node, first_slot)) return std::nullopt;
  }
  return phase;
}

BandPhase last_phase(const ir::Graph& graph, int choice) {
  BandPhase phase{.graph = graph, .banding = {}, .results = {}};
  phase.banding = cut_into_bands(phase.graph, choice, kNoLimit);
  for (const Cut& output : phase.banding.outputs) phase.results.push_back({.cut = output});
  return phase;
}

void turn_into_input(ir::Graph& graph, int id) {
  ir::Node& node = graph[id];
  node = {.kind = ir::NodeKind::kInput,
          .dtype = node.dtype,
          .shape = node.shape,
          .input = graph.input_count++,
          .origins = node.origins};
}

/// The statistics that are worth sharing out, for each phase but the last.
std::vector<std::vector<int>> find_statistics(ir::Graph graph, int choice) {
  const std::vector<int> order = ir::live_nodes(graph);
  const NodeTable<bool> constant = find_constants(graph);
  const Banding plain = last_phase(graph, choice).banding;
  std::int64_t largest = 0;
  for (const int id : order) largest = std::max(largest, constant[id] ? 0 : elements(graph[id]));

  std::vector<std::vector<int>> phases;
  // The first phase that can have each node.
  NodeTable<std::size_t> ready(graph);
  for (const int id : order) {
    for (const int source : ir::sources(graph[id])) ready[id] = std::max(ready[id], ready[source]);
    if (constant[id] || graph[id].host_table || !reduces(graph[id])) continue;
    const std::int64_t read = largest_source(graph, id);
    const bool shrinks = graph[id].kind == ir::NodeKind::kMap &&
                         elements(graph[id]) * kShrinkage <= read && read * kShrinkage >= largest &&
                         std::ranges::count(plain.nodes, id, &Banding::CutNode::id) == 0;
    if (!shrinks && !is_histogram(graph[id])) continue;
    const std::optional<BandPhase> alone = statistics_phase(graph, {id}, choice);
    if (!alone || !divides_work({&*alone, 1})) continue;
    if (ready[id] == phases.size()) phases.emplace_back();
    phases[ready[id]++].push_back(id);
    turn_into_input(graph, id);
  }
  return phases;
}

std::optional<std::vector<BandPhase>> cut_along(ir::Graph graph, int choice) {
  std::vector<BandPhase> phases;
  for (const std::vector<int>& statistics : find_statistics(graph, choice)) {
    std::optional<BandPhase> phase = statistics_phase(graph, statistics, choice);
    if (!phase) return std::nullopt;
    phases.push_back(std::move(*phase));
    for (const int id : statistics) turn_into_input(graph, id);
  }
  phases.push_back(last_phase(graph, choice));
  if (!divides_work(phases)) return std::nullopt;
  return phases;
}

}  // namespace

std::vector<Rows> BandPhase::kept(const Rows& share, std::int64_t units) const {
  std::vector<Rows> rows;
  for (const Cut& output : banding.outputs) {
    rows.push_back(
        {.first = output.rows() * share.first / units, .end = output.rows() * share.end / units});
  }
  return rows;
}

std::vector<Rows> BandPhase::windows(std::vector<Rows> kept_rows) const {
  for (Rows& rows : kept_rows) rows.end = std::max(rows.end, rows.first + 1);
  std::vector<Rows> all = banding.windows(kept_rows);
  for (std::size_t output = 0; output < results.size(); ++output) {
    if (results[output].counted_window >= 0) all.push_back(kept_rows[output]);
  }
  return all;
}

std::optional<std::vector<BandPhase>> cut_into_phases(const ir::Graph& graph) {
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    // A network's work is in its convolutions, which stay whole.
    if (elements(node) == 0 || (node.kind == ir::NodeKind::kKernel && !node.kernel.raw))
      return std::nullopt;
  }
  // The outputs may be a few numbers, and the images before them still be cut.
  for (int choice = 0; choice < std::max(band_axis_count(graph), 1); ++choice) {
    if (auto phases = cut_along(graph, choice)) return phases;
  }
  return std::nullopt;
}

}  // namespace pixweld::passes
