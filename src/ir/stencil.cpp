#include "ir/stencil.hpp"

#include <algorithm>

#include "ir/linear.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::ir {
namespace {

struct Within {
  Expr position;
  Expr length;
};

std::optional<Within> as_within(const Expr& expr) {
  if (expr->op != Op::kLess || expr->operands[0]->op != Op::kCast ||
      expr->operands[0]->dtype != DType::kUint32)
    return std::nullopt;
  const Expr& position = expr->operands[0]->operands[0];
  const Expr length = cast(DType::kInt32, expr->operands[1]);
  const bool is_size = is_uniform(length) && length->range.low >= 0;
  if (position->dtype != DType::kInt32 || position->reads_memory || !is_size) return std::nullopt;
  return Within{position, length};
}

/// factor * (variable / divisor) + something from `low` to `high`.
struct Walk {
  int variable = 0;
  std::int64_t factor = 0;
  std::int64_t divisor = 1;
  Expr low;
  Expr high;
};

/// The position as a walk along one coordinate, plus sizes and reductions' counters.
std::optional<Walk> as_walk(const Expr& position) {
  const Linear sum = to_linear(position);
  Walk walk{.low = sum.offset, .high = sum.offset};
  for (const auto& [atom, factor] : sum.terms) {
    const Expr term = atom * factor;
    if (atom->reads_memory) return std::nullopt;
    if (atom->variables.empty()) {
      walk.low = walk.low + term;
      walk.high = walk.high + term;
    } else if (atom->variables.front() >= kMaxRank) {
      if (!Interval{-0x1p20, 0x1p20}.contains(term->range)) return std::nullopt;
      walk.low = walk.low + static_cast<std::int64_t>(term->range.low);
      walk.high = walk.high + static_cast<std::int64_t>(term->range.high);
    } else {
      const bool divides = atom->op == Op::kDiv;
      const Expr& variable = divides ? atom->operands[0] : atom;
      walk.divisor = divides ? as_integer(atom->operands[1]).value_or(0) : 1;
      if (variable->op != Op::kIndex || walk.factor != 0 || factor < 1 || walk.divisor < 1)
        return std::nullopt;
      walk.variable = variable->id;
      walk.factor = factor;
    }
  }
  if (walk.factor == 0) return std::nullopt;
  return walk;
}

/// The reader's axis and the reach along it, for one coordinate of a load.
std::optional<std::pair<int, std::int64_t>> read_along(const Node& reader, Expr coordinate,
                                                       const Expr& length) {
  if (coordinate->op == Op::kSelect) {
    const auto test = as_within(coordinate->operands[0]);
    if (!test || test->position != coordinate->operands[1] || test->length != length)
      return std::nullopt;
    coordinate = test->position;
  }
  const auto walk = as_walk(coordinate);
  if (!walk || walk->factor != 1 || walk->divisor != 1) return std::nullopt;
  const auto low = as_integer(walk->low);
  const auto high = as_integer(walk->high);
  if (!low || !high || reader.shape[static_cast<std::size_t>(walk->variable)] != length)
    return std::nullopt;
  return std::pair(walk->variable, std::max(-*low, *high));
}

std::optional<StencilRead> read_by_load(const Node& reader, const Expr& load,
                                        const Extents& shape) {
  const auto source_axes = image_axes(shape);
  if (!source_axes) return std::nullopt;
  const auto along = [&](int axis) {
    return read_along(reader, load->operands[static_cast<std::size_t>(axis)],
                      shape[static_cast<std::size_t>(axis)]);
  };
  const auto y = along(source_axes->y);
  const auto x = along(source_axes->x);
  if (!y || !x || y->first == x->first) return std::nullopt;
  StencilRead read{.axes = {.y = y->first, .x = x->first}, .reach = {y->second, x->second}};
  if (source_axes->batch >= 0) {
    const auto batch = along(source_axes->batch);
    if (!batch || batch->second != 0 || batch->first == y->first || batch->first == x->first)
      return std::nullopt;
    read.axes.batch = batch->first;
  }
  return read;
}

/// Whether the axes other than the image's are few enough elements to unroll.
bool rest_is_short(const Extents& shape, const ImageAxes& axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (axis == axes.batch || axis == axes.y || axis == axes.x) continue;
    count *= as_integer(shape[static_cast<std::size_t>(axis)]).value_or(kMaxElements);
    if (count > kShortAxis) return false;
  }
  return true;
}

}  // namespace

Expr within(const Expr& position, const Expr& length) {
  return cast(DType::kUint32, position) < cast(DType::kUint32, length);
}

Expr bordered(const Expr& position, const Expr& length, const Expr& outside, bool near) {
  const Expr inside = within(position, length);
  return near ? select(inside, position, outside) : select(!inside, outside, position);
}

Interior interior(const Expr& value, int variable, const Expr& extent) {
  Interior result{.begin = 0, .end = extent, .value = value};
  std::unordered_map<Expr, Expr> passed;
  for (const Expr& less : find_all(value, Op::kLess)) {
    const auto test = as_within(less);
    const auto walk = test ? as_walk(test->position) : std::nullopt;
    if (!walk || walk->variable != variable) continue;
    result.begin = max(result.begin, (walk->factor - 1 - walk->low) / walk->factor * walk->divisor);
    result.end =
        min(result.end, ((test->length - 1 - walk->high) / walk->factor + 1) * walk->divisor);
    passed[less] = integer(DType::kBool, 1);
  }
  if (!passed.empty()) result.value = replace(value, passed);
  return result;
}

std::optional<ImageAxes> image_axes(const Extents& shape) {
  if (shape.size() < 2 || shape.size() > 4) return std::nullopt;
  const ImageAxes axes = shape.size() < 4
                             ? ImageAxes{.y = 0, .x = 1}
                             : ImageAxes{.batch = shape[0] == 1 ? -1 : 0, .y = 1, .x = 2};
  return rest_is_short(shape, axes) ? std::optional(axes) : std::nullopt;
}

std::optional<StencilRead> stencil_read(const Graph& graph, const Node& reader, int source) {
  if (reader.kind != NodeKind::kMap) return std::nullopt;
  std::optional<StencilRead> all;
  for (const Expr& load : find_all(reader.value, Op::kLoad)) {
    if (load->id != source) continue;
    const auto read = read_by_load(reader, load, graph[source].shape);
    if (!read || (all && all->axes != read->axes)) return std::nullopt;
    if (!all) all = read;
    all->reach = {std::max(all->reach.y, read->reach.y), std::max(all->reach.x, read->reach.x)};
  }
  return all && rest_is_short(reader.shape, all->axes) ? all : std::nullopt;
}

std::vector<Reach> stage_halos(const Graph& graph, const Node& root, std::int64_t granule) {
  const std::size_t count = root.stages.size();
  std::vector<Reach> halos(count + 1);  // The root's is last.
  for (std::size_t stage = count; stage-- > 0;) {
    for (std::size_t later = stage + 1; later <= count; ++later) {
      const auto read = stencil_read(graph, later == count ? root : graph[root.stages[later]],
                                     root.stages[stage]);
      if (!read) continue;
      halos[stage].y = std::max(halos[stage].y, halos[later].y + read->reach.y);
      halos[stage].x = std::max(halos[stage].x, round_up(halos[later].x + read->reach.x, granule));
    }
  }
  halos.pop_back();
  return halos;
}

std::int64_t pixel_bytes(const Node& image) {
  const std::int64_t channels =
      image.shape.size() == 2 ? 1 : as_integer(image.shape.back()).value();
  return channels * static_cast<std::int64_t>(dtype_size(image.dtype));
}

}  // namespace pixweld::ir
