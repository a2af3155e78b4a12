// Operators that give the same elements another shape.
#include <algorithm>

#include "base/check.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

// The coordinates in `to` of the element at `at` in `from`. Each run of axes whose sizes have the
// same product on both sides is mapped by itself, so that axes that only move cost no division.
ir::Indices remap(const ir::Indices& at, const ir::Extents& from, const ir::Extents& to) {
  const auto from_sizes = ir::as_shape(from);
  const auto to_sizes = ir::as_shape(to);
  if (!from_sizes || !to_sizes) return ir::unflatten(ir::flatten(at, from), to);
  if (element_count(*from_sizes) == 0) return ir::Indices(to.size(), 0);

  ir::Indices result;
  std::size_t next_from = 0;
  while (result.size() < to.size()) {
    Axes from_run;
    Axes to_run{result.size()};
    std::int64_t from_count = 1;
    std::int64_t to_count = (*to_sizes)[to_run.back()];
    while (from_count != to_count) {
      if (from_count < to_count) {
        from_run.push_back(next_from++);
        from_count *= (*from_sizes)[from_run.back()];
      } else {
        to_run.push_back(to_run.back() + 1);
        to_count *= (*to_sizes)[to_run.back()];
      }
    }
    const ir::Expr position = ir::flatten(pick(at, from_run), pick(from, from_run));
    for (const ir::Expr& coordinate : ir::unflatten(position, pick(to, to_run))) {
      result.push_back(coordinate);
    }
  }
  return result;
}

std::vector<Tensor> lower_reshape(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const Shape& wanted = arguments.integers("shape");
  const ir::Extents source = graph::extents(x);
  const auto open_sizes = std::count(wanted.begin(), wanted.end(), -1);
  if (open_sizes > 1) refuse("only one size may be -1, got {}", shape_text(wanted));

  Shape given = wanted;
  std::replace(given.begin(), given.end(), -1, 1);
  ir::Extents shape = checked_extents(given);
  const ir::Expr count = ir::product(source);
  const bool solvable = open_sizes == 0 || element_count(given) > 0;
  if (open_sizes == 1 && solvable) {
    const auto open = std::find(wanted.begin(), wanted.end(), -1) - wanted.begin();
    shape[static_cast<std::size_t>(open)] = count / element_count(given);
  }
  if (!solvable || graph::violated(ir::equal(ir::product(shape), count))) {
    refuse("cannot reshape {} to {}", extents_text(source), shape_text(wanted));
  }
  return {graph::rearrange(
      x, shape, [&](const ir::Indices& at) { return remap(at, shape, source); },
      [&](const ir::Indices& at) { return remap(at, source, shape); })};
}

std::vector<Tensor> lower_transpose(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  Axes axes = every_axis(rank_of(x));
  std::reverse(axes.begin(), axes.end());
  if (arguments.has("axes")) {
    const std::vector<std::int64_t>& given = arguments.integers("axes");
    if (given.size() != axes.size()) {
      refuse("axes has {} values, but the tensor has rank {}", given.size(), axes.size());
    }
    axes = resolve_axes(given, axes.size());
  }
  Axes inverse(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) inverse[axes[axis]] = axis;
  return {graph::rearrange(
      x, pick(graph::extents(x), axes), [&](const ir::Indices& at) { return pick(at, inverse); },
      [&](const ir::Indices& at) { return pick(at, axes); })};
}

std::vector<Tensor> lower_squeeze(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const ir::Extents source = graph::extents(x);
  Axes axes;
  if (arguments.has("axis")) {
    axes = resolve_axes(arguments.integers("axis"), source.size());
  } else {
    for (const std::size_t axis : every_axis(source.size())) {
      if (graph::fixed(source[axis]) == 1) axes.push_back(axis);
    }
  }
  for (const std::size_t axis : axes) {
    if (graph::fixed(source[axis]) != 1) {
      refuse("axis {} of shape {} does not have size 1", axis, extents_text(source));
    }
  }
  return {graph::rearrange(
      x, drop(source, axes), [&](const ir::Indices& at) { return fill(at, axes, 0); },
      [&](const ir::Indices& at) { return drop(at, axes); })};
}

std::vector<Tensor> lower_expand_dims(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const std::vector<std::int64_t>& given = arguments.integers("axis");
  const Axes axes = resolve_axes(given, rank_of(x) + given.size());
  return {graph::rearrange(
      x, fill(graph::extents(x), axes, 1), [&](const ir::Indices& at) { return drop(at, axes); },
      [&](const ir::Indices& at) { return fill(at, axes, 0); })};
}

std::vector<Tensor> lower_broadcast_to(const graph::Arguments& arguments) {
  const Tensor& x = arguments.tensor("x");
  const ir::Extents source = graph::extents(x);
  const ir::Extents shape = checked_extents(arguments.integers("shape"));
  if (broadcast(shape, source) != shape) {
    refuse("shape {} does not broadcast to {}", extents_text(source), extents_text(shape));
  }
  return {graph::map(shape, [&](const ir::Indices& at) {
    return graph::element(x, broadcast_source(source, at));
  })};
}

Tensor invoke(std::string_view name, const Tensor& x, Argument integers) {
  return graph::invoke_one(member(shape_operators(), name), {x, std::move(integers)});
}

}  // namespace

const Family& shape_operators() {
  constexpr ParameterKind kIntegers = ParameterKind::kIntegers;
  static const Family family{
      {.info = {.name = "reshape",
                .help = "The same elements, in row-major order, in another shape. One size may be "
                        "-1, and takes what is left.",
                .parameters = {{.name = "x"}, {.name = "shape", .kind = kIntegers}}},
       .lower = lower_reshape},
      {.info = {.name = "transpose",
                .help = "Reorders the axes: the result's axis i is axes[i] of x. With none given, "
                        "they are reversed.",
                .parameters = {{.name = "x"}, optional_parameter("axes", kIntegers)}},
       .lower = lower_transpose},
      {.info = {.name = "squeeze",
                .help = "Removes the given axes of size one, or all such axes.",
                .parameters = {{.name = "x"}, optional_parameter("axis", kIntegers)}},
       .lower = lower_squeeze},
      {.info = {.name = "expand_dims",
                .help = "Adds axes of size one, at the given positions of the result.",
                .parameters = {{.name = "x"}, {.name = "axis", .kind = kIntegers}}},
       .lower = lower_expand_dims},
      {.info = {.name = "broadcast_to",
                .help =
                    "Repeats x along new leading axes and its axes of size one, to fill a shape.",
                .parameters = {{.name = "x"}, {.name = "shape", .kind = kIntegers}}},
       .lower = lower_broadcast_to},
  };
  return family;
}

}  // namespace ops

Tensor reshape(const Tensor& x, const Shape& shape) { return ops::invoke("reshape", x, shape); }

Tensor transpose(const Tensor& x, const std::vector<std::int64_t>& axes) {
  return ops::invoke("transpose", x, ops::unless_empty(axes));
}

Tensor squeeze(const Tensor& x, const std::vector<std::int64_t>& axis) {
  return ops::invoke("squeeze", x, ops::unless_empty(axis));
}

Tensor expand_dims(const Tensor& x, const std::vector<std::int64_t>& axis) {
  return ops::invoke("expand_dims", x, axis);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return ops::invoke("broadcast_to", x, shape);
}

}  // namespace pixweld
