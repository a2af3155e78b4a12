// Convolution in all its forms.
#include "onnx/importers/common.hpp"
#include "onnx/importers/windows.hpp"
#include "ops/nn/interpolation.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;

Tensor with_bias(NodeView& node, std::size_t position, const Tensor& y) {
  return node.has_input(position) ? y + ops::along_channels(node.input(position), y, "bias") : y;
}

Tensor convolve_any_way(const Tensor& x, const Tensor& weights, const ops::Window& window,
                        std::int64_t groups) {
  return ops::convolve(x, weights, window, groups);
}

template <auto kConvolve, auto kReadWindow>
Tensor import_convolution(NodeView& node) {
  const Tensor& x = node.input(0);
  const Tensor& weights = node.input(1);
  const Integers taps = read_taps(node, weights);
  const ops::Window window = kReadWindow(node, spatial_sizes(x), taps);
  return with_bias(node, 2, kConvolve(x, weights, window, node.integer("group", 1)));
}

ops::Window read_sliding_window(NodeView& node, const Shape& sizes, const Integers& taps) {
  return read_window(node, sizes, taps);
}

// Each channel's value at each displaced tap, as [batch, channels * taps, outputs...].
Tensor displaced_taps(NodeView& node, const ops::Window& window, const Integers& taps) {
  const Tensor& x = float_input(node);
  const std::int64_t batch = x.shape()[0];
  const std::int64_t channels = x.shape()[1];
  const std::int64_t count = element_count(taps);
  const std::int64_t groups = node.integer("offset_group", 1);
  if (groups < 1 || groups > channels || channels % groups != 0)
    refuse("attribute 'offset_group' is {}, which does not divide {} channels", groups, channels);
  const std::int64_t axes = std::ssize(window);
  const Tensor& offsets =
      with_shape(node.input(2), with_outputs({batch, groups * count * axes}, window), "offset");
  const Tensor mask = node.optional_input(4);
  if (mask.has_value()) with_shape(mask, with_outputs({batch, groups * count}, window), "mask");

  const Shape shape = with_outputs({batch, channels * count}, window);
  return graph::map(ops::checked_extents(shape), [&](const ir::Indices& at) {
    const Expr channel = at[1] / count;
    const Expr entry = channel / (channels / groups) * count + at[1] % count;
    const ir::Indices tap = ir::unflatten(at[1] % count, ir::to_extents(taps));
    std::vector<Expr> position;
    for (std::size_t i = 0; i < window.size(); ++i) {
      const ops::WindowAxis& along = window[i];
      const Expr place = at[2 + i] * along.stride + tap[i] * along.dilation - along.pad_before;
      position.push_back(ir::cast(x.dtype(), place) +
                         graph::element_as(x.dtype(), offsets, ops::with(at, 1, entry * axes + i)));
    }
    const Expr value = ops::interpolate(x, {at[0], channel}, position, {});
    return mask.has_value() ? value * graph::element_as(x.dtype(), mask, ops::with(at, 1, entry))
                            : value;
  });
}

// Once the taps are sampled, what is left is a 1x1 convolution.
Tensor import_deform_conv(NodeView& node) {
  const Tensor& weights = node.input(1);
  const Integers taps = read_taps(node, weights);
  const ops::Window window = read_window(node, spatial_sizes(node.input(0)), taps);
  ops::Window pointwise;
  for (const ops::WindowAxis& along : window) pointwise.push_back({.outputs = along.outputs});
  Shape flat{weights.shape()[0], weights.shape()[1] * element_count(taps)};
  flat.resize(ops::rank_of(weights), 1);
  return with_bias(node, 3,
                   ops::convolve(displaced_taps(node, window, taps), reshape(weights, flat),
                                 pointwise, node.integer("group", 1)));
}

Tensor import_col2im(NodeView& node) {
  const Tensor& x = with_rank(numeric_input(node), 3, "input");
  const Shape image = node.constant_integers(1, "image_shape");
  const Integers taps = node.constant_integers(2, "block_shape");
  const ops::Window window = read_window(node, image, taps);
  const std::int64_t count = element_count(taps);
  const Shape blocks = with_outputs({}, window);
  Shape shape{x.shape()[0], x.shape()[1] / count};
  with_shape(x, {shape[0], shape[1] * count, element_count(blocks)}, "input");
  shape.insert(shape.end(), image.begin(), image.end());

  return graph::map(ops::checked_extents(shape), [&](const ir::Indices& at) {
    return graph::reduce_over(ir::Op::kAdd, count, [&](const Expr& which) {
      const ir::Indices tap = ir::unflatten(which, ir::to_extents(taps));
      ir::Indices block;
      Expr covers = ir::integer(DType::kBool, 1);
      for (std::size_t i = 0; i < window.size(); ++i) {
        const ops::WindowAxis& along = window[i];
        const Expr start = at[2 + i] + along.pad_before - tap[i] * along.dilation;
        block.push_back(ir::clamp(start / along.stride, 0, along.outputs - 1));
        covers = covers & ir::equal(block.back() * along.stride, start);
      }
      const ir::Indices source{at[0], at[1] * count + which,
                               ir::flatten(block, ir::to_extents(blocks))};
      return ir::select(covers, graph::element(x, source), 0);
    });
  });
}

}  // namespace

std::vector<Importer> convolution_importers() {
  return {
      {"Conv", import_convolution<convolve_any_way, read_sliding_window>},
      {"ConvTranspose", import_convolution<ops::convolve_transposed, read_transposed_window>},
      {"DeformConv", import_deform_conv, 19},
      {"Col2Im", import_col2im, 18},
  };
}

}  // namespace pixweld::onnx
