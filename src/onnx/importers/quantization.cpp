// Quantising and dequantising, and ONNX Runtime's operators that do both around a float one.
#include "onnx/importers/quantization.hpp"

#include <algorithm>
#include <numeric>

#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using ir::Expr;

Tensor as_scalar(const Tensor& x, const char* name) {
  if (x.size() != 1) refuse("a {} must be one value, got shape {}", name, shape_text(x.shape()));
  return reshape(x, {});
}

Tensor dequantize(const Tensor& x, const Quantization& how) {
  // float32 holds the difference of narrower integers exactly.
  const DType exact = dtype_size(x.dtype()) <= 2 ? DType::kFloat32 : x.dtype();
  return ops::convert(ops::convert(x, exact) - ops::convert(how.zero, exact), DType::kFloat32) *
         ops::convert(how.scale, DType::kFloat32);
}

/// A scale or zero point for the whole of `x`, for each index along an axis, or for each block.
Tensor spread(NodeView& node, const Tensor& values, const Tensor& x, const char* name) {
  const std::int64_t block = node.integer("block_size", 0);
  const std::int64_t given_axis = node.integer("axis", 1);
  if (block < 0) refuse("attribute 'block_size' must not be negative, got {}", block);
  if (values.size() == 1) return reshape(values, {});
  const std::size_t axis = ops::resolve_axis(given_axis, ops::rank_of(x));
  const std::int64_t length = std::max<std::int64_t>(x.shape()[axis], 1);
  Shape shape = x.shape();
  if (block == 0) {
    with_shape(values, {shape[axis]}, name);
    return graph::map(graph::extents(x),
                      [&](const ir::Indices& at) { return graph::element(values, {at[axis]}); });
  }
  const std::int64_t step = std::min(block, length);
  shape[axis] = ceil_div(shape[axis], step);
  with_shape(values, shape, name);
  return graph::map(graph::extents(x), [&](const ir::Indices& at) {
    return graph::element(values, ops::with(at, axis, at[axis] / step));
  });
}

Quantization read_quantization(NodeView& node, DType dtype) {
  const Tensor& x = node.input(0);
  return {.scale = spread(node, float_input(node, 1), x, "scale"),
          .zero = spread(node, zero_point(node, 2, dtype), x, "zero_point")};
}

std::optional<DType> type_attribute(NodeView& node, const char* name) {
  const std::int64_t code = node.integer(name, 0);
  return code == 0 ? std::nullopt : std::optional(element_type(code));
}

Tensor import_quantize(NodeView& node) {
  // It concerns float8 alone.
  node.allow("saturate");
  const DType dtype = type_attribute(node, "output_dtype")
                          .value_or(node.has_input(2) ? node.input(2).dtype() : DType::kUint8);
  if (!is_integer(dtype)) refuse("the result must hold integers, got {}", dtype_name(dtype));
  const Quantization how = read_quantization(node, dtype);
  const DType precision = type_attribute(node, "precision").value_or(DType::kFloat32);
  if (!is_float(precision)) refuse("attribute 'precision' must be a float type");
  return round_to_steps(ops::convert(node.input(0), precision) / ops::convert(how.scale, precision),
                        how.zero);
}

Tensor import_dequantize(NodeView& node) {
  const Tensor& x = of_integers(node.input(0), "x");
  const DType dtype = type_attribute(node, "output_dtype").value_or(DType::kFloat32);
  if (!is_float(dtype)) refuse("the result must hold floats, got {}", dtype_name(dtype));
  return widened(ops::convert(dequantize(x, read_quantization(node, x.dtype())), dtype));
}

std::vector<Tensor> import_dynamic_quantize(NodeView& node) {
  const Quantization how = fit_quantization(float_input(node));
  return {quantize(node.input(0), how), how.scale, how.zero};
}

/// The input at `position`, whose scale and zero point follow it.
Tensor real_input(NodeView& node, std::size_t position) {
  const Tensor& x = of_integers(node.input(position), "x");
  return dequantize(x, whole_quantization(node, position + 1, x.dtype()));
}

/// An operator of `count` such inputs, after which come the result's scale and zero point.
Importer around(std::string_view name, const char* op, std::size_t count) {
  const auto lower = [=](NodeView& node) {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < count; ++i) inputs.push_back(real_input(node, 3 * i));
    const bool channels_last = node.flag("channels_last");
    std::vector<std::int64_t> order;
    if (channels_last) {
      const auto axes = std::ssize(spatial_sizes(inputs[0]));
      order = {0, axes + 1};
      for (std::int64_t axis = 1; axis <= axes; ++axis) order.push_back(axis);
      inputs[0] = transpose(inputs[0], order);
    }
    Tensor y = node.lower_with(op, inputs, static_cast<int>(node.integer("opset", kNewestOpset)));
    if (channels_last) {
      std::iota(order.begin() + 1, order.end(), 2);
      order.back() = 1;
      y = transpose(y, order);
    }
    return quantize(y, result_quantization(node, 3 * count, node.input(0).dtype()));
  };
  return {name, lower, 1, kMicrosoft};
}

Tensor import_concat(NodeView& node) {
  std::vector<Tensor> parts;
  const Quantization how = result_quantization(node, 0, node.input(2).dtype());
  for (std::size_t position = 2; node.has_input(position); position += 3)
    parts.push_back(quantize(real_input(node, position), how));
  return node.lower_with("Concat", parts, kNewestOpset);
}

Tensor import_where(NodeView& node) {
  return quantize(where(node.input(0), real_input(node, 1), real_input(node, 4)),
                  result_quantization(node, 7, node.input(1).dtype()));
}

}  // namespace

Tensor round_to_steps(const Tensor& steps, const Tensor& zero) {
  const ir::Extents shape = graph::extents(steps);
  return graph::map(shape, [&](const ir::Indices& at) {
    const Expr whole = ir::unary(ir::Op::kRound, graph::element_as(DType::kFloat32, steps, at));
    const ir::Indices own = ops::broadcast_source(graph::extents(zero), at);
    return ir::saturate(zero.dtype(), whole + graph::element_as(DType::kFloat32, zero, own));
  });
}

Tensor quantize(const Tensor& x, const Quantization& how) {
  return round_to_steps(x / how.scale, how.zero);
}

Quantization fit_quantization(const Tensor& x) {
  const Tensor zero = full({}, 0, DType::kUint8);
  if (x.size() == 0) return {.scale = full({}, 1, DType::kFloat32), .zero = zero};
  const Tensor low = minimum(min(x), 0);
  const Tensor range = maximum(max(x), 0) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  return {.scale = scale, .zero = round_to_steps(-low / scale, zero)};
}

Tensor zero_point(NodeView& node, std::size_t position, DType dtype) {
  const Tensor zero = node.optional_input(position);
  if (!zero.has_value()) return full({}, 0, dtype);
  if (zero.dtype() != dtype) {
    refuse("the zero point, input {}, must be {}, got {}", position, dtype_name(dtype),
           dtype_name(zero.dtype()));
  }
  return zero;
}

Quantization whole_quantization(NodeView& node, std::size_t position, DType dtype) {
  return {.scale = as_scalar(float_input(node, position), "scale"),
          .zero = as_scalar(zero_point(node, position + 1, dtype), "zero point")};
}

Quantization result_quantization(NodeView& node, std::size_t position, DType fallback) {
  const Tensor zero = node.optional_input(position + 1);
  return whole_quantization(node, position,
                            zero.has_value() ? of_integers(zero, "zero_point").dtype() : fallback);
}

std::vector<Importer> quantization_importers() {
  return {
      {"QuantizeLinear", import_quantize, 10},
      {"DequantizeLinear", import_dequantize, 10},
      {"DynamicQuantizeLinear", import_dynamic_quantize, 11},
      // ONNX Runtime's own, for 16 bits in older opsets.
      {"QuantizeLinear", import_quantize, 1, kMicrosoft},
      {"DequantizeLinear", import_dequantize, 1, kMicrosoft},
      around("QLinearAdd", "Add", 2),
      around("QLinearMul", "Mul", 2),
      around("QLinearSigmoid", "Sigmoid", 1),
      around("QLinearLeakyRelu", "LeakyRelu", 1),
      around("QLinearSoftmax", "Softmax", 1),
      around("QLinearAveragePool", "AveragePool", 1),
      around("QLinearGlobalAveragePool", "GlobalAveragePool", 1),
      {"QLinearConcat", import_concat, 1, kMicrosoft},
      {"QLinearWhere", import_where, 1, kMicrosoft},
  };
}

}  // namespace pixweld::onnx
