// A concatenation costs nothing if its parts are written side by side in the first place. This
// pass lays nodes end to end in rows, one buffer to a row, and makes each concatenation a stretch
// of a row. So concatenations may nest, overlap and grow, as long as they agree on who is next to
// whom. A part that can't lie where it is wanted, because it lies elsewhere, is copied there.
#include <algorithm>
#include <map>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::NodeKind;

/// A row is named after the node that it began with.
struct Place {
  int row = -1;
  std::int64_t start = 0;
};

struct Row {
  std::size_t axis = 0;
  std::int64_t length = 0;
  /// Its Maps, Kernels and joins.
  std::vector<int> nodes;
  /// It is then exactly that output, and can't grow.
  bool is_output = false;
};

/// A stretch of a concatenation, and where its elements lie. The row is -1 for those in none.
struct Segment {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  Place place;
};

class MemoryFuser {
 public:
  MemoryFuser(ir::Graph& graph, const ir::Target& target)
      : graph_(graph),
        target_(target),
        constant_(find_constants(graph)),
        readers_(find_readers(graph)) {}

  void run(bool chooses_layouts) {
    for (const int id : ir::live_nodes(graph_)) {
      const auto concatenation = as_concatenation(graph_[id]);
      if (!concatenation || constant_[id]) continue;
      std::vector<Segment> segments = find_segments(id, *concatenation);
      keep_those_that_fit(segments, concatenation->axis, graph_.is_output(id));
      if (pays(id, segments, concatenation->axis)) join(id, segments, concatenation->axis);
    }
    for (const auto& [name, row] : rows_) settle(name, row, chooses_layouts && !row.is_output);
  }

 private:
  /// The row of this name; or, for a node in none, the row that it would be by itself.
  [[nodiscard]] Row row_of(int name, std::size_t axis) const {
    const auto known = rows_.find(name);
    if (known != rows_.end()) return known->second;
    return {.axis = axis, .length = length_of(graph_[name], axis), .nodes = {name}};
  }

  /// Where a Map's elements lie already, seen through any slices.
  [[nodiscard]] Place locate(const ir::Node& map, std::size_t axis) const {
    const auto start = slice_start(graph_, map, axis);
    if (!start) return {};
    const int id = map.value->id;
    const ir::Node& node = graph_[id];
    Place place;
    if (const auto known = places_.find(id); known != places_.end()) {
      if (rows_.at(known->second.row).axis == axis) place = known->second;
    } else if (is_view(node)) {
      place = locate(node, axis);
    } else if (node.value.defined() && !node.kernel.raw && !node.host_table && !node.home &&
               !constant_[id] && !graph_.is_output(id)) {
      place.row = id;
    }
    place.start += *start;
    return place;
  }

  /// The parts, with those joined that are neighbours already.
  [[nodiscard]] std::vector<Segment> find_segments(int id, const Concatenation& parts) const {
    std::vector<Segment> segments;
    for (std::size_t i = 0; i < parts.count(); ++i) {
      const std::int64_t begin = parts.cuts[i];
      const std::int64_t end = parts.cuts[i + 1];
      const Place place = locate(stretch_of(graph_[id], parts.axis, begin, end), parts.axis);
      if (i > 0 && place.row >= 0 && place.row == segments.back().place.row &&
          place.start - begin == segments.back().place.start - segments.back().begin) {
        segments.back().end = end;
      } else {
        segments.push_back({begin, end, place});
      }
    }
    return segments;
  }

  /// Only the first segment's row may reach further back, and only the last's further on.
  void keep_those_that_fit(std::vector<Segment>& segments, std::size_t axis, bool is_output) const {
    std::set<int> taken;
    for (Segment& segment : segments) {
      if (segment.place.row < 0) continue;
      const Row row = row_of(segment.place.row, axis);
      const bool may_lead = !is_output && &segment == &segments.front();
      const bool may_trail = !is_output && &segment == &segments.back();
      const bool fits =
          (may_lead || segment.place.start == 0) &&
          (may_trail || segment.place.start + segment.end - segment.begin == row.length) &&
          (!row.is_output || (may_lead && may_trail));
      if (!fits || !taken.insert(segment.place.row).second) segment.place = {};
    }
  }

  /// Whether a node outside any row would have had a step of its own in any case.
  [[nodiscard]] bool has_own_step(int id) const {
    constexpr double kWorthAStep = 4 * ir::kMemoryCost;
    return graph_[id].kind == NodeKind::kKernel || readers_[id].size() > 1 ||
           ir::work(graph_[id].value) >= kWorthAStep;
  }

  /// Whether the concatenation, left as a Map, could not be substituted into its readers.
  [[nodiscard]] bool needs_buffer(int id) const {
    return graph_.is_output(id) || std::ranges::any_of(readers_[id], [&](int reader) {
             return has_operand_from(graph_[reader], id) ||
                    (graph_[reader].inverse && is_operand(graph_, reader, readers_));
           });
  }

  /// Among Maps alone, one fused kernel does better than a step for each part.
  [[nodiscard]] bool pays(int id, const std::vector<Segment>& segments, std::size_t axis) const {
    int added_steps = 0;
    bool has_kernel = false;
    bool on_device = ir::can_compute(target_, graph_[id].value);
    std::int64_t length = 0;
    for (const Segment& segment : segments) {
      const int name = segment.place.row;
      if (name < 0 || (!rows_.contains(name) && !has_own_step(name))) ++added_steps;
      const Row row = name < 0 ? Row{.length = segment.end - segment.begin} : row_of(name, axis);
      length += row.length;
      for (const int member : row.nodes) {
        const ir::Node& node = graph_[member];
        has_kernel = has_kernel || node.kind == NodeKind::kKernel;
        on_device = on_device && (!node.value.defined() || ir::can_compute(target_, node.value));
      }
    }
    const std::int64_t across =
        element_count(ir::as_shape(graph_[id].shape).value()) / length_of(graph_[id], axis);
    return has_kernel && on_device && added_steps <= (needs_buffer(id) ? 1 : 0) &&
           fits_buffer(across * length, graph_[id].dtype, target_);
  }

  void join(int id, std::vector<Segment>& segments, std::size_t axis) {
    for (Segment& segment : segments) {
      if (segment.place.row >= 0) continue;
      segment.place = {.row = graph_.add(stretch_of(graph_[id], axis, segment.begin, segment.end))};
    }
    const Place first = segments.front().place;
    Row whole{.axis = axis, .nodes = {}, .is_output = graph_.is_output(id)};
    for (const Segment& segment : segments) {
      const Row row = row_of(segment.place.row, axis);
      for (const int member : row.nodes) {
        if (!places_.contains(member)) merge_origins(graph_[member], graph_[id]);
        places_[member] = {.row = first.row, .start = whole.length + places_[member].start};
        whole.nodes.push_back(member);
      }
      whole.length += row.length;
      whole.is_output = whole.is_output || row.is_output;
      rows_.erase(segment.place.row);
    }

    ir::Node& node = graph_[id];
    for (const int member : whole.nodes) {
      const std::int64_t start = places_[member].start - first.start;
      if (graph_[member].kind == NodeKind::kJoin || start >= length_of(node, axis) ||
          start + length_of(graph_[member], axis) <= 0)
        continue;
      node.parts.push_back(member);
    }
    node.kind = NodeKind::kJoin;
    node.value = {};
    places_[id] = first;
    whole.nodes.push_back(id);
    rows_[first.row] = std::move(whole);
    ++graph_.applied["fuse_memory"];
  }

  /// Gives the row's nodes their homes, in the order in which its longest Kernel writes.
  void settle(int name, const Row& row, bool chooses_layout) {
    const int longest = std::ranges::max(row.nodes, {}, [&](int id) {
      return graph_[id].kind == NodeKind::kKernel ? length_of(graph_[id], row.axis) : 0;
    });
    ir::Node buffer{.shape = graph_[name].shape};
    buffer.shape[row.axis] = row.length;
    if (chooses_layout) buffer.layout = order_of_walk(graph_[longest].kernel.destination);
    for (const int id : row.nodes) {
      ir::Node& node = graph_[id];
      ir::Indices at = ir::indices(node.shape);
      at[row.axis] = at[row.axis] + places_.at(id).start;
      node.layout = buffer.layout;
      node.home = {.group = name,
                   .elements = element_count(ir::as_shape(buffer.shape).value()),
                   .position = ir::position(buffer, at)};
    }
  }

  ir::Graph& graph_;
  const ir::Target& target_;
  NodeTable<bool> constant_;
  NodeTable<std::set<int>> readers_;
  std::map<int, Row> rows_;
  std::map<int, Place> places_;
};

}  // namespace

void fuse_memory(ir::Graph& graph, const ir::Target& target, bool chooses_layouts) {
  MemoryFuser(graph, target).run(chooses_layouts);
}

}  // namespace pixweld::passes
