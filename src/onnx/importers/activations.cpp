#include <numbers>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

Tensor leaky(const Tensor& x, const Tensor& slope) { return where(x < 0, x * slope, x); }

Tensor exponential_linear(const Tensor& x, double alpha) {
  return where(x < 0, alpha * (exp(x) - 1), x);
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return clip(x * alpha + beta, 0, 1);
}

// In the form whose exponential cannot overflow.
Tensor softplus(const Tensor& x) { return relu(x) + log(1 + exp(-abs(x))); }

Tensor import_prelu(NodeView& node) {
  const Tensor& x = node.input(0);
  return leaky(x, broadcast_to(node.input(1), x.shape()));
}

Tensor import_selu(NodeView& node) {
  return node.real("gamma", 1.0507009873554805F) *
         exponential_linear(node.input(0), node.real("alpha", 1.6732632423543772F));
}

Tensor import_celu(NodeView& node) {
  const Tensor& x = node.input(0);
  const double alpha = node.real("alpha", 1);
  return relu(x) + minimum(alpha * (exp(x / alpha) - 1), 0);
}

Tensor import_gelu(NodeView& node) {
  enum class Form : std::uint8_t { kExact, kTanh };
  const Tensor& x = node.input(0);
  if (node.choice<Form>("approximate", {"none", "tanh"}) == Form::kExact) {
    return 0.5 * x * (1 + erf(x * (std::numbers::sqrt2 / 2)));
  }
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(kSlope * (x + 0.044715 * x * x * x)));
}

// Before opset 13 the tensor counted as a matrix, whose rows are all axes from `axis` on.
ops::Axes softmax_axes(NodeView& node) {
  if (node.opset() < 13) return trailing_axes(node, 1);
  return {ops::resolve_axis(node.integer("axis", -1), ops::rank_of(node.input(0)))};
}

Tensor import_hardmax(NodeView& node) {
  const Tensor& x = float_input(node);
  const ops::Axes axes = softmax_axes(node);
  if (x.size() == 0) return x;
  const Tensor first = ops::locate(ir::Op::kMax, x, {.axes = axes}, ops::Tie::kFirst);
  return graph::map(graph::extents(x), [&](const ir::Indices& at) {
    const ir::Expr own = ir::flatten(ops::pick(at, axes), ops::pick(graph::extents(x), axes));
    const ir::Expr wanted = graph::element_as(DType::kInt32, first, ops::drop(at, axes));
    return ir::cast(x.dtype(), ir::equal(own, wanted));
  });
}

Tensor import_shrink(NodeView& node) {
  const Tensor& x = node.input(0);
  const double bias = node.real("bias", 0);
  const double limit = node.real("lambd", 0.5F);
  return ops::convert(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), x.dtype());
}

// `alpha * function(beta * x)`. Early opsets had these as experiments.
Importer stretched(std::string_view op, Tensor (*function)(const Tensor&)) {
  return {op, [=](NodeView& node) {
            return node.real("alpha", 1) * function(node.real("beta", 1) * node.input(0));
          }};
}

// For an operator of one input, with the attribute `alpha`.
Importer with_alpha(std::string_view op, float fallback, Tensor (*function)(const Tensor&, double),
                    int since = 1) {
  return {op, [=](NodeView& node) { return function(node.input(0), node.real("alpha", fallback)); },
          since};
}

}  // namespace

std::vector<Importer> activation_importers() {
  return {
      {"Relu", [](NodeView& node) { return relu(node.input(0)); }},
      {"Sigmoid", [](NodeView& node) { return sigmoid(node.input(0)); }},
      {"PRelu", import_prelu, 7},
      with_alpha("LeakyRelu", 0.01F, [](const Tensor& x, double alpha) { return leaky(x, alpha); }),
      with_alpha("ThresholdedRelu", 1,
                 [](const Tensor& x, double alpha) { return where(x > alpha, x, 0); }),
      with_alpha(
          "Swish", 1, [](const Tensor& x, double alpha) { return x * sigmoid(x * alpha); }, 24),
      with_alpha("Elu", 1, exponential_linear),
      {"Selu", import_selu, 6},
      {"Celu", import_celu, 12},
      {"Gelu", import_gelu, 20},
      {"HardSigmoid",
       [](NodeView& node) {
         return hard_sigmoid(node.input(0), node.real("alpha", 0.2F), node.real("beta", 0.5F));
       }},
      {"HardSwish",
       [](NodeView& node) { return node.input(0) * hard_sigmoid(node.input(0), 1.0 / 6, 0.5); },
       14},
      {"Softplus", [](NodeView& node) { return softplus(node.input(0)); }},
      {"Softsign", [](NodeView& node) { return node.input(0) / (1 + abs(node.input(0))); }},
      {"Mish", [](NodeView& node) { return node.input(0) * tanh(softplus(node.input(0))); }, 18},
      {"Shrink", import_shrink, 9},
      stretched("ScaledTanh", tanh),
      stretched("ParametricSoftplus", softplus),
      {"Hardmax", import_hardmax},
      {"Softmax",
       [](NodeView& node) { return ops::softmax_over(node.input(0), softmax_axes(node)); }},
      {"LogSoftmax",
       [](NodeView& node) { return ops::log_softmax_over(node.input(0), softmax_axes(node)); }},
  };
}

}  // namespace pixweld::onnx
