// Convolutions and matrix products of 8-bit integers, whose sums are exact.
#include <algorithm>

#include "onnx/importers/quantization.hpp"
#include "onnx/importers/windows.hpp"
#include "ops/nn/integer_products.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

/// The input at `position`, with the zero point at `zero`.
ops::OffsetIntegers bytes(NodeView& node, std::size_t position, std::size_t zero) {
  const Tensor& x = node.input(position);
  if (x.dtype() != DType::kUint8 && x.dtype() != DType::kInt8)
    refuse("input {} must be int8 or uint8, got {}", position, dtype_name(x.dtype()));
  return {x, zero_point(node, zero, x.dtype())};
}

/// One value, or a vector along the axis of `x` that has `later` axes after it, or a tensor that
/// broadcasts to `x` already.
Tensor against(const Tensor& values, const Tensor& x, std::size_t later) {
  if (values.size() == 1) return reshape(values, {});
  Shape shape = values.shape();
  if (values.rank() == 1) shape.resize(later + 1, 1);
  if (shape.size() > ops::rank_of(x) ||
      !std::equal(shape.rbegin(), shape.rend(), x.shape().rbegin(),
                  [](std::int64_t size, std::int64_t own) { return size == 1 || size == own; })) {
    refuse("a scale, zero point or bias of shape {} does not suit a tensor of shape {}",
           shape_text(values.shape()), shape_text(x.shape()));
  }
  return reshape(values, shape);
}

ops::OffsetIntegers aligned(const ops::OffsetIntegers& x, std::size_t later) {
  return {x.values, against(x.zero, x.values, later)};
}

Tensor convolution(NodeView& node, const ops::OffsetIntegers& x, const ops::OffsetIntegers& w) {
  const Integers taps = read_taps(node, w.values);
  const ops::Window window = read_window(node, spatial_sizes(x.values), taps);
  return ops::convolve_integers(aligned(x, taps.size()), aligned(w, taps.size() + 1), window,
                                node.integer("group", 1));
}

/// Zero points, like scales, are for each row of `a` and each column of `b`.
Tensor product(const ops::OffsetIntegers& a, const ops::OffsetIntegers& b) {
  return ops::multiply_integers(aligned(a, 1), aligned(b, 0));
}

Tensor product_scale(const Tensor& sums, const Tensor& of_a, const Tensor& of_b) {
  return against(of_a, sums, 1) * against(of_b, sums, 0);
}

Tensor scaled(const Tensor& sums, const Tensor& scale) {
  return ops::convert(sums, DType::kFloat32) * ops::convert(scale, DType::kFloat32);
}

/// To the scale and zero point at `position`. One multiplier does it, as in integer back ends.
Tensor requantize(NodeView& node, std::size_t position, const Tensor& sums, const Tensor& scale) {
  const Quantization how = result_quantization(node, position, node.input(0).dtype());
  return round_to_steps(scaled(sums, scale / how.scale), how.zero);
}

Tensor import_conv_integer(NodeView& node) {
  return convolution(node, bytes(node, 0, 2), bytes(node, 1, 3));
}

Tensor import_matmul_integer(NodeView& node) {
  return product(bytes(node, 0, 2), bytes(node, 1, 3));
}

Tensor import_linear_conv(NodeView& node) {
  Tensor sums = convolution(node, bytes(node, 0, 2), bytes(node, 3, 5));
  if (node.has_input(8))
    sums = sums + ops::along_channels(of_integers(node.input(8), "B"), sums, "B");
  const Tensor scale = whole_quantization(node, 1, node.input(0).dtype()).scale *
                       against(float_input(node, 4), sums, spatial_sizes(sums).size());
  return requantize(node, 6, sums, scale);
}

Tensor import_linear_matmul(NodeView& node) {
  const Tensor sums = product(bytes(node, 0, 2), bytes(node, 3, 5));
  return requantize(node, 6, sums, product_scale(sums, float_input(node, 1), float_input(node, 4)));
}

// Without a scale for it, the result is float32.
Tensor import_gemm(NodeView& node) {
  const auto matrix = [&](std::size_t position, const char* name, const char* transposed) {
    ops::OffsetIntegers x = bytes(node, position, position + 2);
    with_rank(x.values, 2, name);
    if (node.flag(transposed)) x.values = transpose(x.values);
    return x;
  };
  Tensor sums = product(matrix(0, "A", "transA"), matrix(3, "B", "transB"));
  if (node.has_input(6)) sums = sums + against(of_integers(node.input(6), "C"), sums, 0);
  const Tensor scale =
      product_scale(sums, float_input(node, 1) * node.real("alpha", 1), float_input(node, 4));
  return node.has_input(7) ? requantize(node, 7, sums, scale) : scaled(sums, scale);
}

Tensor with_bias(NodeView& node, std::size_t position, const Tensor& y) {
  return node.has_input(position) ? y + against(float_input(node, position), y, 0) : y;
}

Tensor import_matmul_to_float(NodeView& node) {
  const Tensor sums = product(bytes(node, 0, 4), bytes(node, 1, 5));
  return with_bias(node, 6,
                   scaled(sums, product_scale(sums, float_input(node, 2), float_input(node, 3))));
}

Tensor import_dynamic_matmul(NodeView& node) {
  const Quantization how = fit_quantization(float_input(node));
  const Tensor sums = product({quantize(node.input(0), how), how.zero}, bytes(node, 1, 3));
  return with_bias(node, 4, scaled(sums, product_scale(sums, how.scale, float_input(node, 2))));
}

}  // namespace

std::vector<Importer> quantized_product_importers() {
  return {
      {"ConvInteger", import_conv_integer, 10},
      {"MatMulInteger", import_matmul_integer, 10},
      {"QLinearConv", import_linear_conv, 10},
      {"QLinearMatMul", import_linear_matmul, 10},
      {"QGemm", import_gemm, 1, kMicrosoft},
      {"MatMulIntegerToFloat", import_matmul_to_float, 1, kMicrosoft},
      {"DynamicQuantizeMatMul", import_dynamic_matmul, 1, kMicrosoft},
  };
}

}  // namespace pixweld::onnx
