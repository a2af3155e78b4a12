// The results that lie a stride apart form a phase, and each phase is an ordinary convolution with
// a share of the taps. So one Kernel computes them all, as so many more filters, and no product is
// spent on the zeros between the inputs.
#include <algorithm>

#include "base/check.hpp"
#include "ops/nn/layers.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

// The window that all phases of an axis share.
struct PhaseAxis {
  WindowAxis window;
  /// The interleaved results to drop at the start.
  std::int64_t cropped = 0;
};

PhaseAxis phases_of(const WindowAxis& along) {
  WindowAxis window{.taps = along.taps, .dilation = along.dilation};
  if (along.stride > 1) window = {.taps = ceil_div(along.span(), along.stride)};
  const std::int64_t skipped = std::min(along.pad_before / along.stride, window.span() - 1);
  const std::int64_t cropped = along.pad_before - skipped * along.stride;
  window.pad_before = window.span() - 1 - skipped;
  window.outputs = ceil_div(cropped + along.outputs, along.stride);
  return {.window = window, .cropped = cropped};
}

// As [groups * phases... * filters in a group, channels in a group, taps...].
Tensor phase_weights(const Tensor& weights, const Window& window, const Window& shared,
                     const Shape& filter_axes) {
  const std::int64_t channels = weights.shape()[0] / filter_axes.front();
  Shape shape{element_count(filter_axes), channels};
  for (const WindowAxis& along : shared) shape.push_back(along.taps);
  return graph::map(checked_extents(shape), [&](const ir::Indices& at) {
    const ir::Indices filter = ir::unflatten(at[0], ir::to_extents(filter_axes));
    ir::Indices source{filter.front() * channels + at[1], filter.back()};
    Expr present = ir::integer(DType::kBool, 1);
    for (std::size_t i = 0; i < window.size(); ++i) {
      const WindowAxis& along = window[i];
      const Expr back = (shared[i].taps - 1 - at[2 + i]) * shared[i].dilation;
      const Expr offset = back * along.stride + filter[1 + i];
      present = present & ir::equal(offset % along.dilation, 0) & (offset < along.span());
      source.push_back(ir::min(offset / along.dilation, along.taps - 1));
    }
    return ir::select(present, graph::element(weights, source), 0.0);
  });
}

// Moves the phases from among the filters into the spatial axes.
Tensor interleave(const Tensor& phases, const Shape& filter_axes) {
  const Shape& given = phases.shape();
  const std::int64_t count = std::ssize(given) - 2;
  Shape split{given[0]};
  split.insert(split.end(), filter_axes.begin(), filter_axes.end());
  split.insert(split.end(), given.begin() + 2, given.end());
  std::vector<std::int64_t> order{0, 1, count + 2};
  Shape joined{given[0], filter_axes.front() * filter_axes.back()};
  for (std::int64_t i = 0; i < count; ++i) {
    order.insert(order.end(), {count + 3 + i, 2 + i});
    const auto axis = static_cast<std::size_t>(i);
    joined.push_back(given[2 + axis] * filter_axes[1 + axis]);
  }
  return reshape(transpose(reshape(phases, split), order), joined);
}

}  // namespace

Tensor convolve_transposed(const Tensor& x, const Tensor& weights, const Window& window,
                           std::int64_t groups) {
  const std::int64_t channels = x.shape()[1];
  if (groups < 1 || groups > channels || channels % groups != 0 || weights.shape()[0] != channels ||
      !is_float(weights.dtype())) {
    refuse("{} weights of shape {} in {} group(s) do not suit an input of shape {}",
           dtype_name(weights.dtype()), shape_text(weights.shape()), groups, shape_text(x.shape()));
  }
  Window shared;
  Shape filter_axes{groups};
  SliceOptions kept;
  for (const WindowAxis& along : window) {
    const PhaseAxis phases = phases_of(along);
    kept.axis.push_back(2 + std::ssize(shared));
    kept.start.push_back(phases.cropped);
    kept.stop.push_back(phases.cropped + along.outputs);
    shared.push_back(phases.window);
    filter_axes.push_back(along.stride);
  }
  filter_axes.push_back(weights.shape()[1]);

  Tensor y =
      interleave(convolve(x, phase_weights(weights, window, shared, filter_axes), shared, groups),
                 filter_axes);
  const bool whole =
      std::equal(window.begin(), window.end(), y.shape().begin() + 2,
                 [](const WindowAxis& along, std::int64_t size) { return along.outputs == size; });
  return whole ? y : slice(y, kept);
}

}  // namespace pixweld::ops
