// Operators that take tensors apart and put them together.
#include <algorithm>
#include <span>

#include "base/check.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

// Each element of a concatenation loads from all of its parts, so more than this form a tree.
constexpr std::size_t kMostParts = 16;
// Each part of a split is a tensor, so a mistaken count must not exhaust memory.
constexpr std::int64_t kMostSections = 1 << 16;

bool is_empty(const Expr& extent) { return extent->range.low < 1 && graph::fixed(extent) == 0; }

// Python's reading of a slice's start or stop.
Expr slice_bound(std::int64_t position, const Expr& size, bool forward) {
  if (position < 0) return ir::max(size + std::max(position, -kMaxElements), forward ? 0 : -1);
  return ir::min(std::min(position, kMaxElements), forward ? size : size - 1);
}

std::vector<Tensor> lower_slice(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const std::vector<std::int64_t>& starts = arguments.integers("start");
  const std::size_t count = starts.size();
  for (const char* name : {"stop", "step", "axis"}) {
    if (arguments.has(name) && arguments.integers(name).size() != count) {
      refuse("{} has {} values, but start has {}", name, arguments.integers(name).size(), count);
    }
  }
  if (count > rank_of(x))
    refuse("start has {} values, but the tensor has rank {}", count, x.rank());
  const Axes axes = arguments.has("axis") ? resolve_axes(arguments.integers("axis"), rank_of(x))
                                          : every_axis(count);

  ir::Extents shape = graph::extents(x);
  ir::Indices first(shape.size(), 0);
  ir::Indices stride(shape.size(), 1);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t step = arguments.has("step") ? std::clamp(arguments.integers("step")[i],
                                                                 -kMaxElements, kMaxElements)
                                                    : 1;
    if (step == 0) refuse("step must not be 0");
    const std::size_t axis = axes[i];
    const Expr start = slice_bound(starts[i], shape[axis], step > 0);
    const Expr stop = slice_bound(arguments.integers("stop")[i], shape[axis], step > 0);
    const Expr distance = step > 0 ? stop - start : start - stop;
    shape[axis] = ir::max((distance - 1) / std::abs(step) + 1, 0);
    first[axis] = start;
    stride[axis] = step;
  }
  return {graph::map(shape, [&](ir::Indices at) {
    for (const std::size_t axis : axes) at[axis] = first[axis] + at[axis] * stride[axis];
    return graph::element(x, at);
  })};
}

// The parts have one type, and none is empty along the axis.
Tensor join(std::span<const Tensor> parts, std::size_t axis) {
  if (parts.size() == 1) return parts.front();
  if (parts.size() > kMostParts) {
    std::vector<Tensor> groups;
    for (std::size_t first = 0; first < parts.size(); first += kMostParts) {
      groups.push_back(
          join(parts.subspan(first, std::min(kMostParts, parts.size() - first)), axis));
    }
    return join(groups, axis);
  }
  ir::Indices offsets{0};
  for (const Tensor& part : parts) offsets.push_back(offsets.back() + graph::extents(part)[axis]);
  const ir::Extents shape = with(graph::extents(parts.front()), axis, offsets.back());
  return graph::map(shape, [&](const ir::Indices& at) {
    Expr value;
    for (std::size_t i = parts.size(); i-- > 0;) {
      const Expr inside = ir::clamp(at[axis] - offsets[i], 0, graph::extents(parts[i])[axis] - 1);
      const Expr element = graph::element(parts[i], with(at, axis, inside));
      value = value.defined() ? ir::select(at[axis] < offsets[i + 1], element, value) : element;
    }
    return value;
  });
}

// Checks that the tensors' sizes agree, except along the `free` axes.
void check_alike(const std::vector<Tensor>& arrays, const Axes& free) {
  const ir::Extents first = graph::extents(arrays.front());
  for (const Tensor& array : arrays) {
    const ir::Extents shape = graph::extents(array);
    bool alike = shape.size() == first.size();
    for (std::size_t axis = 0; alike && axis < shape.size(); ++axis) {
      alike = contains(free, axis) || same_size(shape[axis], first[axis]);
    }
    if (!alike) {
      refuse("shapes {} and {} do not match{}", extents_text(first), extents_text(shape),
             free.empty() ? "" : fmt::format(" outside axis {}", free.front()));
    }
  }
}

const std::vector<Tensor>& arrays_of(const graph::Arguments& arguments) {
  const std::vector<Tensor>& arrays = arguments.tensors("arrays");
  if (arrays.empty()) refuse("needs at least one tensor");
  return arrays;
}

std::vector<Tensor> lower_concat(const graph::Arguments& arguments) {
  const std::vector<Tensor>& arrays = arrays_of(arguments);
  const std::size_t axis = resolve_axis(arguments.integer("axis"), rank_of(arrays.front()));
  check_alike(arrays, {axis});
  const DType dtype = common_type(arrays);
  std::vector<Tensor> parts;
  std::int64_t length = 0;
  for (const Tensor& array : arrays) {
    const Expr size = graph::extents(array)[axis];
    length += ir::as_integer(size).value_or(0);
    if (!is_empty(size)) parts.push_back(convert(array, dtype));
  }
  element_count({length});
  return {parts.empty() ? convert(arrays.front(), dtype) : join(parts, axis)};
}

std::vector<Tensor> lower_stack(const graph::Arguments& arguments) {
  const std::vector<Tensor>& arrays = arrays_of(arguments);
  const std::int64_t axis = arguments.integer("axis");
  check_alike(arrays, {});
  std::vector<Tensor> layers;
  layers.reserve(arrays.size());
  for (const Tensor& array : arrays) layers.push_back(expand_dims(array, {axis}));
  return {concat(layers, axis)};
}

std::vector<Tensor> lower_split(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const std::int64_t axis = arguments.integer("axis");
  const Expr size = graph::extents(x)[resolve_axis(axis, rank_of(x))];
  if (arguments.has("sections") == arguments.has("indices")) {
    refuse("give either sections or indices");
  }
  std::vector<std::int64_t> stops;
  if (arguments.has("indices")) {
    stops = arguments.integers("indices");
  } else {
    const std::int64_t sections = integer_between(arguments, "sections", 1, kMostSections);
    const std::int64_t length = graph::fixed(size);
    if (length % sections != 0)
      refuse("size {} does not divide into {} sections", length, sections);
    for (std::int64_t i = 1; i < sections; ++i) stops.push_back(length / sections * i);
  }
  stops.push_back(kMaxElements);

  std::vector<Tensor> parts;
  std::int64_t start = 0;
  for (const std::int64_t stop : stops) {
    parts.push_back(slice(x, {.start = {start}, .stop = {stop}, .axis = {axis}}));
    start = stop;
  }
  return parts;
}

std::vector<Tensor> lower_take(const graph::Arguments& arguments) {
  const bool has_axis = arguments.has("axis");
  const Tensor x = has_axis ? arguments.tensor("x") : reshape(arguments.tensor("x"), {-1});
  const Tensor& indices = arguments.tensor("indices");
  if (!is_integer(indices.dtype())) {
    refuse("indices must be integers, got {}", dtype_name(indices.dtype()));
  }
  const std::size_t axis = has_axis ? resolve_axis(arguments.integer("axis"), rank_of(x)) : 0;
  const ir::Extents source = graph::extents(x);
  const ir::Extents picks = graph::extents(indices);
  const Expr& size = source[axis];
  if (is_empty(size) && indices.size() > 0) refuse("cannot take from an axis of size 0");

  ir::Extents shape = drop(source, {axis});
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), picks.begin(), picks.end());
  Axes pick_axes = every_axis(picks.size());
  for (std::size_t& position : pick_axes) position += axis;
  return {graph::map(shape, [&](const ir::Indices& at) {
    const Expr index = ir::saturate(DType::kInt32, graph::element(indices, pick(at, pick_axes)));
    const Expr position = ir::clamp(index + ir::select(index < 0, size, 0), 0, size - 1);
    return graph::element(x, fill(drop(at, pick_axes), {axis}, position));
  })};
}

std::vector<Tensor> invoke(std::string_view name, std::vector<Argument> arguments) {
  return graph::invoke(member(indexing_operators(), name), std::move(arguments));
}

}  // namespace

const Family& indexing_operators() {
  constexpr ParameterKind kIntegers = ParameterKind::kIntegers;
  static const ParameterInfo arrays{.name = "arrays", .kind = ParameterKind::kTensors};
  static const ParameterInfo axis{
      .name = "axis", .kind = ParameterKind::kInteger, .default_value = SplitOptions{}.axis};
  static const Family family{
      {.info = {.name = "slice",
                .help = "start[i]:stop[i]:step[i] along axis[i], as in Python: a negative position "
                        "counts from the end, and one beyond either end is clipped. Steps default "
                        "to 1, and axes to 0, 1, ...",
                .parameters = {{.name = "x"},
                               {.name = "start", .kind = kIntegers},
                               {.name = "stop", .kind = kIntegers},
                               optional_parameter("step", kIntegers),
                               optional_parameter("axis", kIntegers)}},
       .lower = lower_slice},
      {.info = {.name = "concat",
                .help = "Joins tensors along one of their axes.",
                .parameters = {arrays, axis}},
       .lower = lower_concat},
      {.info = {.name = "stack",
                .help = "Joins tensors of one shape along a new axis.",
                .parameters = {arrays, axis}},
       .lower = lower_stack},
      {.info = {.name = "split",
                .help = "Cuts x along an axis, into a number of equal sections or at the indices.",
                .parameters = {{.name = "x"},
                               optional_parameter("sections", ParameterKind::kInteger),
                               optional_parameter("indices", kIntegers),
                               axis},
                .results = {}},
       .lower = lower_split},
      {.info = {.name = "take",
                .help = "The elements at the indices along an axis, or in the flattened tensor. A "
                        "negative index counts from the end, and one still outside is clamped.",
                .parameters = {{.name = "x"},
                               {.name = "indices"},
                               optional_parameter("axis", ParameterKind::kInteger)}},
       .lower = lower_take},
  };
  return family;
}

}  // namespace ops

Tensor slice(const Tensor& x, const SliceOptions& options) {
  return ops::invoke("slice", {x, options.start, options.stop, ops::unless_empty(options.step),
                               ops::unless_empty(options.axis)})
      .front();
}

Tensor concat(const std::vector<Tensor>& arrays, std::int64_t axis) {
  return ops::invoke("concat", {arrays, axis}).front();
}

Tensor stack(const std::vector<Tensor>& arrays, std::int64_t axis) {
  return ops::invoke("stack", {arrays, axis}).front();
}

std::vector<Tensor> split(const Tensor& x, const SplitOptions& options) {
  return ops::invoke("split", {x, ops::unless_empty(options.sections),
                               ops::unless_empty(options.indices), options.axis});
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis) {
  return ops::invoke("take", {x, indices, ops::unless_empty(axis)}).front();
}

}  // namespace pixweld
