// Convolution and pooling.
#include <algorithm>

#include "base/check.hpp"
#include "kernels/convolution.hpp"
#include "ops/nn/layers.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/reductions.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;
using ir::Op;

constexpr std::size_t kFirstSpatialAxis = 2;

struct Tap {
  /// The nearest coordinates inside the input.
  ir::Indices source;
  /// Which tap it is, along each spatial axis.
  ir::Indices offsets;
  /// Whether `source` is the tap's own place.
  Expr inside;
};

using TapFunction = std::function<Expr(const Tap&)>;

// Combines a term for each tap, looping over the axes that `tap` has no offset for yet.
Expr over_remaining_axes(Op combine, const Shape& input, const Window& window, const Tap& tap,
                         const TapFunction& term) {
  if (tap.offsets.size() == window.size()) return term(tap);
  const WindowAxis& along = window[tap.offsets.size()];
  const std::size_t axis = kFirstSpatialAxis + tap.offsets.size();
  return graph::reduce_over(combine, along.taps, [&](const Expr& offset) {
    const Expr place = tap.source[axis] * along.stride + offset * along.dilation - along.pad_before;
    Tap next = tap;
    next.source[axis] = ir::clamp(place, 0, input[axis] - 1);
    next.offsets.push_back(offset);
    next.inside = tap.inside & (place >= 0) & (place < input[axis]);
    return over_remaining_axes(combine, input, window, next, term);
  });
}

// Combines a term for each tap of the window at the output coordinates `at`.
Expr over_taps(Op combine, const Tensor& x, const Window& window, const ir::Indices& at,
               const TapFunction& term) {
  const Tap start{.source = at, .offsets = {}, .inside = ir::integer(DType::kBool, 1)};
  return over_remaining_axes(combine, x.shape(), window, start, term);
}

ir::Extents output_shape(const Tensor& x, std::int64_t channels, const Window& window) {
  Shape shape{x.shape()[0], channels};
  for (const WindowAxis& along : window) shape.push_back(along.outputs);
  return checked_extents(shape);
}

// The reduction that the window amounts to, if it covers exactly the whole input.
std::optional<Reduction> as_reduction(const Tensor& x, const Window& window) {
  Reduction reduction{.axes = {}, .keepdims = true};
  for (const WindowAxis& along : window) {
    const std::size_t axis = kFirstSpatialAxis + reduction.axes.size();
    if (along.taps != x.shape()[axis] || along.span() != along.taps || along.pad_before != 0 ||
        along.outputs != 1) {
      return std::nullopt;
    }
    reduction.axes.push_back(axis);
  }
  return reduction;
}

// How many of the window's taps at output `position` lie from `low` to before `high`.
Expr taps_within(const WindowAxis& along, const Expr& position, std::int64_t low,
                 std::int64_t high) {
  const Expr start = position * along.stride - along.pad_before;
  const Expr first = ir::max((low - start + (along.dilation - 1)) / along.dilation, 0);
  const Expr last = ir::min((high - 1 - start) / along.dilation, along.taps - 1);
  return last - first + 1;
}

Tensor convolve_by_kernel(const Tensor& x, const Tensor& weights, const WindowAxis& down,
                          const WindowAxis& across, std::int64_t groups, Sums sums) {
  const Shape& input = x.shape();
  const kernels::Convolution problem{.batch = input[0],
                                     .height = input[2],
                                     .width = input[3],
                                     .channels = input[1],
                                     .filters = weights.shape()[0],
                                     .groups = groups,
                                     .kernel_height = down.taps,
                                     .kernel_width = across.taps,
                                     .stride_y = down.stride,
                                     .stride_x = across.stride,
                                     .dilation_y = down.dilation,
                                     .dilation_x = across.dilation,
                                     .pad_top = down.pad_before,
                                     .pad_left = across.pad_before,
                                     .out_height = down.outputs,
                                     .out_width = across.outputs};
  ir::Kernel kernel = problem.kernel();
  if (sums == Sums::kDirect) kernel.attributes[kernels::kDirectSums] = 1;
  const Tensor result =
      graph::kernel(std::move(kernel), DType::kFloat32,
                    {transpose(x, {0, 2, 3, 1}), transpose(weights, {0, 2, 3, 1})});
  return transpose(result, {0, 3, 1, 2});
}

Tensor convolve_by_map(const Tensor& x, const Tensor& weights, const Window& window,
                       std::int64_t groups) {
  const std::int64_t filters = weights.shape()[0];
  const std::int64_t channels = weights.shape()[1];
  return graph::map(output_shape(x, filters, window), [&](const ir::Indices& at) {
    const Expr first_channel = at[1] / (filters / groups) * channels;
    return over_taps(Op::kAdd, x, window, at, [&](const Tap& tap) {
      return graph::reduce_over(Op::kAdd, channels, [&](const Expr& channel) {
        ir::Indices weight{at[1], channel};
        weight.insert(weight.end(), tap.offsets.begin(), tap.offsets.end());
        const Expr value = graph::element(x, with(tap.source, 1, first_channel + channel));
        return ir::select(tap.inside, value, 0.0) * graph::element(weights, weight);
      });
    });
  });
}

// The Kernel has two spatial axes. So the first axis's results join the batch, and its taps join
// each group's channels.
Tensor convolve_by_slices(const Tensor& x, const Tensor& weights, const Window& window,
                          std::int64_t groups, Sums sums) {
  const WindowAxis& along = window.front();
  const Shape& input = x.shape();
  const std::int64_t channels = weights.shape()[1];
  Shape shape{element_count({input[0], along.outputs}), element_count({input[1], along.taps})};
  shape.insert(shape.end(), input.begin() + 3, input.end());
  const Tensor slices = graph::map(checked_extents(shape), [&](const ir::Indices& at) {
    const ir::Indices parts = ir::unflatten(at[1], {groups, along.taps, channels});
    const Expr place =
        at[0] % along.outputs * along.stride + parts[1] * along.dilation - along.pad_before;
    ir::Indices source{at[0] / along.outputs, parts[0] * channels + parts[2],
                       ir::clamp(place, 0, input[2] - 1)};
    source.insert(source.end(), at.begin() + 2, at.end());
    return ir::select((place >= 0) & (place < input[2]), graph::element(x, source), 0.0);
  });

  Shape taps{weights.shape()[0], along.taps * channels};
  taps.insert(taps.end(), weights.shape().begin() + 3, weights.shape().end());
  const Tensor y = convolve(slices, reshape(swap_axes(weights, 1, 2), taps),
                            {window.begin() + 1, window.end()}, groups, sums);
  Shape split{input[0], along.outputs};
  split.insert(split.end(), y.shape().begin() + 1, y.shape().end());
  return swap_axes(reshape(y, split), 1, 2);
}

Expr window_sum(const Tensor& x, const Window& window, const ir::Indices& at) {
  return over_taps(Op::kAdd, x, window, at, [&](const Tap& tap) {
    return ir::select(tap.inside, graph::element(x, tap.source), 0.0);
  });
}

}  // namespace

Tensor convolve(const Tensor& x, const Tensor& weights, const Window& window, std::int64_t groups,
                Sums sums) {
  const std::int64_t channels = x.shape()[1];
  const std::int64_t filters = weights.shape()[0];
  if (groups < 1 || channels % groups != 0 || filters % groups != 0 ||
      weights.shape()[1] != channels / groups) {
    refuse("weights of shape {} in {} group(s) do not suit an input of shape {}",
           shape_text(weights.shape()), groups, shape_text(x.shape()));
  }
  if (!is_float(x.dtype()) || x.dtype() != weights.dtype()) {
    refuse("the input and the weights must have one float type, got {} and {}",
           dtype_name(x.dtype()), dtype_name(weights.dtype()));
  }
  const bool empty = ir::as_integer(ir::product(output_shape(x, filters, window))) == 0;
  // The templates' vectors run along the channels or the filters. A Map's run along the row.
  const bool one_plane = channels == 1 && filters == 1;
  if (x.dtype() != DType::kFloat32 || channels == 0 || empty || one_plane) {
    return convolve_by_map(x, weights, window, groups);
  }
  if (window.size() > 2) return convolve_by_slices(x, weights, window, groups, sums);
  if (window.size() == 2) return convolve_by_kernel(x, weights, window[0], window[1], groups, sums);
  return squeeze(convolve_by_kernel(expand_dims(x, {2}), expand_dims(weights, {2}), {}, window[0],
                                    groups, sums),
                 {2});
}

Tensor max_pool(const Tensor& x, const Window& window) {
  if (const auto whole = as_reduction(x, window)) return reduce(Op::kMax, x, *whole, x.dtype());
  // The nearest element to a tap outside is then in the same window, and may stand in for it.
  const bool may_repeat = std::all_of(window.begin(), window.end(), [](const WindowAxis& along) {
    return along.dilation == 1 && std::max(along.pad_before, along.pad_after) < along.taps;
  });
  return graph::map(output_shape(x, x.shape()[1], window), [&](const ir::Indices& at) {
    return over_taps(Op::kMax, x, window, at, [&](const Tap& tap) {
      const Expr value = graph::element(x, tap.source);
      return may_repeat ? value
                        : ir::select(tap.inside, value, ir::constant(ir::lowest(x.dtype())));
    });
  });
}

Tensor locate_maxima(const Tensor& x, const Window& window, const Tensor& maxima) {
  const ir::Extents plane = drop(graph::extents(x), {0, 1});
  return graph::map(graph::extents(maxima), [&](const ir::Indices& at) {
    return over_taps(Op::kMin, x, window, at, [&](const Tap& tap) {
      const Expr value = graph::element(x, tap.source);
      const Expr found = ir::equal(value, graph::element(maxima, at)) | is_nan(value);
      return ir::select(tap.inside & found, ir::flatten(drop(tap.source, {0, 1}), plane),
                        ir::product(plane) - 1);
    });
  });
}

Tensor sum_pool(const Tensor& x, const Window& window) {
  return graph::map(output_shape(x, x.shape()[1], window),
                    [&](const ir::Indices& at) { return window_sum(x, window, at); });
}

Tensor average_pool(const Tensor& x, const Window& window, bool count_padding) {
  if (const auto whole = as_reduction(x, window)) return average(x, *whole);
  return graph::map(output_shape(x, x.shape()[1], window), [&](const ir::Indices& at) {
    Expr count = 1;
    for (std::size_t i = 0; i < window.size(); ++i) {
      const WindowAxis& along = window[i];
      const std::size_t axis = kFirstSpatialAxis + i;
      count = count * taps_within(along, at[axis], count_padding ? -along.pad_before : 0,
                                  x.shape()[axis] + (count_padding ? along.pad_after : 0));
    }
    return window_sum(x, window, at) / ir::cast(x.dtype(), count);
  });
}

}  // namespace pixweld::ops
