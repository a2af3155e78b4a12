#include "ops/tensor/reductions.hpp"

#include <algorithm>
#include <bit>

#include "base/check.hpp"
#include "ir/cost.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;
using ir::Op;
using Finish = std::function<Expr(const Expr&)>;

// A longer reduction takes two Maps: it would run on too few threads, and lose digits.
constexpr int kMostTermsInOnePass = 4096;
constexpr int kMostPartials = 4096;
constexpr int kFewestTermsInPartial = 64;
// One as long as an image's first combines bands of rows, which reads memory in order.
constexpr int kMostTermsWithoutBands = 1 << 16;
constexpr int kRowsInBand = 32;

Axes sorted(Axes axes) {
  std::sort(axes.begin(), axes.end());
  return axes;
}

Expr partial_count(const Expr& terms) {
  const Expr count = ir::clamp(terms / kFewestTermsInPartial, 1, kMostPartials);
  // A power of two often divides the terms, which then need no check against the end.
  const auto known = ir::as_integer(count);
  return known ? Expr(std::bit_floor(static_cast<std::uint32_t>(*known))) : count;
}

/// The reduced axis that is worth cutting into bands, if any. It is never the innermost.
std::optional<std::size_t> banded_axis(const ir::Extents& shape, const Axes& axes) {
  if (ir::typical_count(pick(shape, axes)) <= kMostTermsWithoutBands) return std::nullopt;
  for (const std::size_t axis : axes) {
    if (axis != axes.back() && ir::typical(shape[axis]) >= 4 * kRowsInBand) return axis;
  }
  return std::nullopt;
}

/// Combines every `step`th of the terms below `count`, `rounds` of them from `first` on.
Expr partial_result(Op combine, const Expr& first, const Expr& step, const Expr& rounds,
                    const Expr& count, const std::function<Expr(const Expr&)>& term) {
  return graph::reduce_over(combine, rounds, [&](const Expr& round) {
    const Expr position = round * step + first;
    const Expr value = term(ir::min(position, count - 1));
    return ir::select(position < count, value, ir::constant(ir::neutral(combine, value->dtype)));
  });
}

// Combines term(coordinates in `shape`) over the reduced axes, and passes each total to `finish`.
Tensor fold(Op combine, const ir::Extents& shape, const Reduction& reduction,
            const graph::ElementFunction& term, const Finish& finish) {
  const Axes axes = sorted(reduction.axes);
  if (const auto axis = banded_axis(shape, axes)) {
    const Expr& rows = shape[*axis];
    const ir::Extents fewer = with(shape, *axis, (rows - 1) / kRowsInBand + 1);
    const Tensor bands = graph::map(fewer, [&](const ir::Indices& at) {
      return partial_result(combine, at[*axis] * kRowsInBand, 1, kRowsInBand, rows,
                            [&](const Expr& row) { return term(with(at, *axis, row)); });
    });
    return fold(
        combine, fewer, reduction, [&](const ir::Indices& at) { return graph::element(bands, at); },
        finish);
  }
  const ir::Extents reduced = pick(shape, axes);
  const Expr count = ir::product(reduced);
  const ir::Extents kept = fill(drop(shape, axes), axes, 1);
  const auto term_at = [&](ir::Indices at, const Expr& position) {
    const ir::Indices inner = ir::unflatten(position, reduced);
    for (std::size_t i = 0; i < axes.size(); ++i) at[axes[i]] = inner[i];
    return term(at);
  };
  const auto totals = [&](const Expr& terms, const auto& numbered_term) {
    return graph::map(reduction.keepdims ? kept : drop(shape, axes), [&](const ir::Indices& at) {
      const ir::Indices outer = reduction.keepdims ? at : fill(at, axes, 0);
      return finish(graph::reduce_over(combine, terms,
                                       [&](const Expr& i) { return numbered_term(outer, i); }));
    });
  };
  if (count->range.high <= kMostTermsInOnePass) return totals(count, term_at);

  // Partial result p takes terms p, p + partials, ..., so that neighbours read neighbours.
  const std::size_t axis = axes.back();
  const Expr partials = partial_count(count);
  const Tensor partial = graph::map(with(kept, axis, partials), [&](const ir::Indices& at) {
    return partial_result(combine, at[axis], partials, (count - 1) / partials + 1, count,
                          [&](const Expr& position) { return term_at(at, position); });
  });
  return totals(partials, [&](const ir::Indices& at, const Expr& i) {
    return graph::element(partial, with(at, axis, i));
  });
}

DType accumulator(DType dtype) {
  return dtype == DType::kBool ? DType::kUint8 : working_type(dtype);
}

Expr term_count(const Tensor& x, const Reduction& reduction) {
  return ir::product(pick(graph::extents(x), reduction.axes));
}

void check_not_empty(const Tensor& x, const Reduction& reduction) {
  if (graph::violated(term_count(x, reduction) > 0)) {
    refuse("shape {} has no elements along the reduced axes", extents_text(graph::extents(x)));
  }
}

template <Op kCombine>
Tensor total(const Tensor& x, const Reduction& reduction) {
  const DType dtype = x.dtype();
  if (is_float(dtype)) return reduce(kCombine, x, reduction, dtype);
  const bool is_unsigned = is_integer(dtype) && !is_signed_integer(dtype);
  return reduce(kCombine, x, reduction, is_unsigned ? DType::kUint64 : DType::kInt64);
}

template <Op kCombine>
Tensor extreme(const Tensor& x, const Reduction& reduction) {
  check_not_empty(x, reduction);
  return reduce(kCombine, x, reduction, x.dtype());
}

template <Op kCombine>
Tensor truth(const Tensor& x, const Reduction& reduction) {
  return reduce(kCombine, convert(x, DType::kBool), reduction, DType::kBool);
}

template <Op kCombine>
Tensor first_extreme(const Tensor& x, const Reduction& reduction) {
  return locate(kCombine, x, reduction, Tie::kFirst);
}

// `axis_kind` says whether the operator takes one axis or several.
graph::Operator reduction_operator(const char* name, const char* help, ParameterKind axis_kind,
                                   Tensor (*lower)(const Tensor&, const Reduction&)) {
  return {.info = {.name = name,
                   .help = help,
                   .parameters = {{.name = "x"},
                                  optional_parameter("axis", axis_kind),
                                  {.name = "keepdims",
                                   .kind = ParameterKind::kBool,
                                   .default_value = ReduceOptions{}.keepdims}}},
          .lower = [=](const graph::Arguments& arguments) {
            const Tensor& x = arguments.tensor("x");
            Axes axes = every_axis(rank_of(x));
            if (arguments.has("axis")) {
              axes = resolve_axes(axis_kind == ParameterKind::kIntegers
                                      ? arguments.integers("axis")
                                      : std::vector{arguments.integer("axis")},
                                  rank_of(x));
            }
            return std::vector{lower(x, {.axes = axes, .keepdims = arguments.flag("keepdims")})};
          }};
}

template <typename Options>
Tensor invoke(std::string_view name, const Tensor& x, const Options& options) {
  return graph::invoke_one(member(reduction_operators(), name),
                           {x, unless_empty(options.axis), options.keepdims});
}

}  // namespace

Tensor reduce(Op combine, const Tensor& x, const Reduction& reduction, DType dtype) {
  return fold(
      combine, graph::extents(x), reduction,
      [&](const ir::Indices& at) { return graph::element_as(accumulator(dtype), x, at); },
      [&](const Expr& value) { return ir::cast(dtype, value); });
}

Tensor average(const Tensor& x, const Reduction& reduction) {
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::kFloat32;
  const DType working = working_type(dtype);
  // Integers are summed exactly where that cannot overflow.
  const bool exact = !is_float(x.dtype()) && dtype_size(x.dtype()) < 8;
  return fold(
      Op::kAdd, graph::extents(x), reduction,
      [&](const ir::Indices& at) {
        return graph::element_as(exact ? DType::kInt64 : working, x, at);
      },
      [&](const Expr& value) {
        return ir::cast(dtype,
                        ir::cast(working, value) / ir::cast(working, term_count(x, reduction)));
      });
}

Tensor locate(Op extreme, const Tensor& x, const Reduction& reduction, Tie tie) {
  check_not_empty(x, reduction);
  const ir::Extents shape = graph::extents(x);
  const Axes axes = sorted(reduction.axes);
  const DType dtype = accumulator(x.dtype());
  const Tensor best = reduce(extreme, x, {.axes = axes, .keepdims = true}, dtype);
  const Expr loser = tie == Tie::kFirst ? term_count(x, reduction) - 1 : Expr(0);
  return fold(
      tie == Tie::kFirst ? Op::kMin : Op::kMax, shape, reduction,
      [&](const ir::Indices& at) {
        const Expr value = graph::element_as(dtype, x, at);
        const Expr wanted = graph::element(best, fill(drop(at, axes), axes, 0));
        return ir::select(ir::equal(value, wanted) | is_nan(value),
                          ir::flatten(pick(at, axes), pick(shape, axes)), loser);
      },
      [](const Expr& position) { return ir::cast(DType::kInt64, position); });
}

const Family& reduction_operators() {
  constexpr ParameterKind kOne = ParameterKind::kInteger;
  constexpr ParameterKind kSeveral = ParameterKind::kIntegers;
  static const Family family{
      reduction_operator("sum", "The sum over the axes, or over all. Integers give 64 bits.",
                         kSeveral, total<Op::kAdd>),
      reduction_operator("prod", "The product over the axes, or over all. Integers give 64 bits.",
                         kSeveral, total<Op::kMul>),
      reduction_operator("mean", "The mean over the axes, or over all. Integers give float32.",
                         kSeveral, average),
      reduction_operator("min", "The least value over the axes, or over all; NaN if there is one.",
                         kSeveral, extreme<Op::kMin>),
      reduction_operator("max",
                         "The greatest value over the axes, or over all; NaN if there is one.",
                         kSeveral, extreme<Op::kMax>),
      reduction_operator("any", "Whether any value over the axes, or over all, is nonzero.",
                         kSeveral, truth<Op::kMax>),
      reduction_operator("all", "Whether every value over the axes, or over all, is nonzero.",
                         kSeveral, truth<Op::kMin>),
      reduction_operator("argmin",
                         "The position of the first least value, or of the first NaN, along the "
                         "axis or in the flattened tensor.",
                         kOne, first_extreme<Op::kMin>),
      reduction_operator("argmax",
                         "The position of the first greatest value, or of the first NaN, along the "
                         "axis or in the flattened tensor.",
                         kOne, first_extreme<Op::kMax>),
  };
  return family;
}

}  // namespace ops

Tensor sum(const Tensor& x, const ReduceOptions& options) { return ops::invoke("sum", x, options); }
Tensor prod(const Tensor& x, const ReduceOptions& options) {
  return ops::invoke("prod", x, options);
}
Tensor mean(const Tensor& x, const ReduceOptions& options) {
  return ops::invoke("mean", x, options);
}
Tensor min(const Tensor& x, const ReduceOptions& options) { return ops::invoke("min", x, options); }
Tensor max(const Tensor& x, const ReduceOptions& options) { return ops::invoke("max", x, options); }
Tensor any(const Tensor& x, const ReduceOptions& options) { return ops::invoke("any", x, options); }
Tensor all(const Tensor& x, const ReduceOptions& options) { return ops::invoke("all", x, options); }
Tensor argmin(const Tensor& x, const SearchOptions& options) {
  return ops::invoke("argmin", x, options);
}
Tensor argmax(const Tensor& x, const SearchOptions& options) {
  return ops::invoke("argmax", x, options);
}

}  // namespace pixweld
