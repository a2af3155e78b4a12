// Matrix products, determinants and dropout.
#include "onnx/importers/common.hpp"
#include "ops/nn/einsum.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

Tensor import_gemm(NodeView& node) {
  const auto matrix = [&](std::size_t position, const char* transposed) {
    const Tensor& x = node.input(position);
    if (x.rank() != 2)
      refuse("input {} must be a matrix, got shape {}", position, shape_text(x.shape()));
    return node.flag(transposed) ? transpose(x) : x;
  };
  const auto scaled = [](const Tensor& x, double factor) { return factor == 1 ? x : x * factor; };
  const Tensor product = matmul(matrix(0, "transA"), matrix(1, "transB"));
  const Tensor addend = node.optional_input(2);
  const double beta = node.real("beta", 1);
  Tensor y = scaled(product, node.real("alpha", 1));
  if (addend.has_value() && beta != 0) y = y + scaled(addend, beta);
  if (y.shape() != product.shape()) {
    refuse("input 'C' of shape {} does not broadcast to {}", shape_text(addend.shape()),
           shape_text(product.shape()));
  }
  return ops::convert(y, product.dtype());
}

// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
Tensor import_det(NodeView& node) {
  constexpr std::int64_t kLargestSide = 64;
  Tensor x = float_input(node);
  const Shape shape = x.shape();
  if (x.rank() < 2 || shape.back() != shape[shape.size() - 2] || shape.back() > kLargestSide) {
    refuse("the input must hold square matrices of at most {} rows, got shape {}", kLargestSide,
           shape_text(shape));
  }
  const Shape batch(shape.begin(), shape.end() - 2);
  Tensor product = full({}, 1, x.dtype());
  for (std::int64_t side = shape.back(); side > 0; --side) {
    const Tensor row = argmax(abs(ops::part(x, -1, 0, 1)), {.axis = -2, .keepdims = true});
    const Tensor chosen = reshape(arange({.stop = side}), {side, 1}) == row;
    const Tensor top = sum(where(chosen, x, 0), {.axis = {-2}, .keepdims = true});
    const Tensor pivot = ops::part(top, -1, 0, 1);
    product = product * where(row == 0, pivot, -pivot);
    const Tensor rest = ops::part(where(chosen, ops::part(x, -2, 0, 1), x), -2, 1, side);
    const Tensor factor = where(pivot == 0, 0, ops::part(rest, -1, 0, 1) / pivot);
    x = ops::part(rest - factor * top, -1, 1, side);
  }
  return shape.back() == 0 ? broadcast_to(product, batch) : reshape(product, batch);
}

std::vector<Tensor> import_dropout(NodeView& node) {
  node.allow("ratio");
  node.allow("seed");
  if (node.opset() >= 12) {
    node.optional_input(1);
    const auto is_zero = [&](std::size_t position, const char* name) {
      return node.constant_reals(position, name) == std::vector{0.0};
    };
    if (node.has_input(2) && !is_zero(2, "training_mode") &&
        !(node.has_input(1) && is_zero(1, "ratio"))) {
      refuse("training mode is not supported; export the model for inference");
    }
  }
  const Tensor& x = node.input(0);
  return {x, full(x.shape(), true, node.opset() < 10 ? x.dtype() : DType::kBool)};
}

}  // namespace

std::vector<Importer> layer_importers() {
  return {
      {"MatMul", [](NodeView& node) { return matmul(node.input(0), node.input(1)); }},
      {"Gemm", import_gemm, 7},
      {"Einsum",
       [](NodeView& node) { return ops::einsum(node.get<std::string>("equation"), node.inputs()); },
       12},
      {"Det", import_det, 11},
      {"Dropout", import_dropout, 7},
  };
}

}  // namespace pixweld::onnx
