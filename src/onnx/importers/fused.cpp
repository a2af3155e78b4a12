// The operators that ONNX Runtime's optimiser leaves in a saved model, taken apart again.
#include <algorithm>
#include <numeric>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

constexpr float kLayerEpsilon = 1e-12F;

struct Activation {
  std::string_view op;
  /// The attributes that its parameters stand for.
  std::vector<std::string> parameters{};
};

Tensor activate(NodeView& node, const Tensor& x, const std::vector<float>& values) {
  static const std::vector<Activation> known{{"Relu"},
                                             {"Sigmoid"},
                                             {"Tanh"},
                                             {"Softplus"},
                                             {"Softsign"},
                                             {"HardSwish"},
                                             {"LeakyRelu", {"alpha"}},
                                             {"Elu", {"alpha"}},
                                             {"ThresholdedRelu", {"alpha"}},
                                             {"Selu", {"alpha", "gamma"}},
                                             {"HardSigmoid", {"alpha", "beta"}},
                                             {"ScaledTanh", {"alpha", "beta"}},
                                             {"ParametricSoftplus", {"alpha", "beta"}}};
  const std::string op = node.get<std::string>("activation", "");
  if (op.empty()) return x;
  if (op == "Clip" && values.size() == 2) return clip(x, values[0], values[1]);
  const auto found = std::ranges::find(known, op, &Activation::op);
  if (found == known.end()) refuse("the activation '{}' is not supported", op);
  Attributes attributes;
  for (std::size_t i = 0; i < found->parameters.size(); ++i) {
    // FusedConv lists the parameters, and FusedGemm names them.
    const std::string& name = found->parameters[i];
    if (i < values.size()) attributes[name] = values[i];
    if (node.has("activation_" + name)) attributes[name] = node.get<float>("activation_" + name);
  }
  return apply(op, {x}, attributes);
}

Tensor plus_optional(const Tensor& x, NodeView& node, std::size_t position) {
  return node.has_input(position) ? x + broadcast_to(node.input(position), x.shape()) : x;
}

Tensor import_fused_conv(NodeView& node) {
  return activate(node, plus_optional(lower_as("Conv", node), node, 3),
                  node.get("activation_params", std::vector<float>{}));
}

Tensor matmul_operand(NodeView& node, std::size_t position, const char* transposed,
                      const char* batch_transposed) {
  Tensor x = node.input(position);
  // The first axis moves behind the others of the batch.
  if (node.flag(batch_transposed) && x.rank() > 2) {
    Integers order(ops::rank_of(x));
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    x = transpose(x, order);
  }
  return node.flag(transposed) && x.rank() > 1 ? ops::swap_axes(x, -1, -2) : x;
}

Tensor import_fused_matmul(NodeView& node) {
  const Tensor product = matmul(matmul_operand(node, 0, "transA", "transBatchA"),
                                matmul_operand(node, 1, "transB", "transBatchB"));
  return product * node.real("alpha", 1);
}

Tensor import_fast_gelu(NodeView& node) {
  return apply("Gelu", {plus_optional(node.input(0), node, 1)},
               {{"approximate", std::string("tanh")}});
}

Tensor import_quick_gelu(NodeView& node) {
  return node.input(0) * sigmoid(node.input(0) * node.real("alpha", 1.702F));
}

ops::Standardized normalize_rows(NodeView& node, const Tensor& x, std::size_t gamma,
                                 ops::Centre centre) {
  const std::size_t axis = ops::resolve_axis(-1, ops::rank_of(x));
  ops::Standardized rows = ops::standardize(x, {axis}, node.real("epsilon", kLayerEpsilon), centre);
  rows.values = rows.values * with_shape(node.input(gamma), {x.shape().back()}, "gamma");
  if (centre == ops::Centre::kMean) rows.values = plus_optional(rows.values, node, gamma + 1);
  return rows;
}

template <ops::Centre kCentre>
std::vector<Tensor> import_skip_layer_norm(NodeView& node) {
  const std::size_t bias = kCentre == ops::Centre::kMean ? 4 : 3;
  const Tensor total = plus_optional(float_input(node) + node.input(1), node, bias);
  const ops::Standardized rows = normalize_rows(node, total, 2, kCentre);
  return {rows.values, rows.mean, rows.inverse_deviation, total};
}

std::vector<Tensor> import_embed_layer_norm(NodeView& node) {
  node.allow("mask_index_type");
  const Tensor& words = with_rank(node.input(0), 2, "input_ids");
  const auto embedded = [&](std::size_t table, const char* name, const Tensor& indices) {
    return apply("Gather", {with_rank(float_input(node, table), 2, name), indices});
  };
  const Tensor positions = node.has_input(8) ? node.input(8) : arange({.stop = words.shape()[1]});
  Tensor total =
      embedded(2, "word_embedding", words) + embedded(3, "position_embedding", positions);
  if (node.has_input(1)) total = total + embedded(4, "segment_embedding", node.input(1));
  const Tensor lengths =
      node.has_input(7) ? sum(with_shape(node.input(7), words.shape(), "mask") == 1, {.axis = {1}})
                        : full({words.shape()[0]}, 0);
  return {normalize_rows(node, total, 5, ops::Centre::kMean).values,
          ops::convert(lengths, DType::kInt32), total};
}

Importer fused(std::string_view op, std::function<Outputs(NodeView&)> lower) {
  return {.op = op, .lower = std::move(lower), .domain = kMicrosoft};
}

}  // namespace

std::vector<Importer> fused_importers() {
  return {
      fused("FusedConv", import_fused_conv),
      fused("FusedGemm", [](NodeView& node) { return activate(node, lower_as("Gemm", node), {}); }),
      fused("FusedMatMul", import_fused_matmul),
      fused("TransposeMatMul", import_fused_matmul),
      fused("Gelu", [](NodeView& node) { return apply("Gelu", {node.input(0)}); }),
      fused("BiasGelu",
            [](NodeView& node) { return apply("Gelu", {node.input(0) + node.input(1)}); }),
      fused("FastGelu", import_fast_gelu),
      fused("QuickGelu", import_quick_gelu),
      fused("SkipLayerNormalization", import_skip_layer_norm<ops::Centre::kMean>),
      fused("SkipSimplifiedLayerNormalization", import_skip_layer_norm<ops::Centre::kZero>),
      fused("EmbedLayerNormalization", import_embed_layer_norm),
      // Transfers between the devices that the model was optimised for.
      {"MemcpyFromHost", [](NodeView& node) { return node.input(0); }},
      {"MemcpyToHost", [](NodeView& node) { return node.input(0); }},
  };
}

}  // namespace pixweld::onnx
