// Arithmetic and logic.
#include "ops/tensor/elementwise.hpp"

#include <limits>

#include "onnx/importer.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using BinaryFunction = Tensor (*)(const Tensor&, const Tensor&);

Importer unary(std::string_view op, Tensor (*function)(const Tensor&), int since = 1) {
  return {op, [=](NodeView& node) { return function(node.input(0)); }, since};
}

// Before opset 7 these broadcast by attributes.
Importer binary(std::string_view op, BinaryFunction function, int since = kOldestOpset) {
  return {op, [=](NodeView& node) { return function(node.input(0), node.input(1)); }, since};
}

Tensor combine_inputs(NodeView& node, BinaryFunction function) {
  const std::vector<Tensor>& inputs = node.inputs();
  Tensor result = inputs.front();
  for (std::size_t i = 1; i < inputs.size(); ++i) result = function(result, inputs[i]);
  return result;
}

Importer variadic(std::string_view op, BinaryFunction function) {
  return {op, [=](NodeView& node) { return combine_inputs(node, function); }};
}

// Integers are divided toward zero, as in C.
Tensor quotient(const Tensor& a, const Tensor& b) {
  if (is_float(a.dtype())) return a / b;
  return ops::elementwise({a, b}, ops::common_type({a, b}), [](const ops::Elements& x) {
    const ir::Expr rounded_away = ((x[0] < 0) ^ (x[1] < 0)) & !ir::equal(x[0] % x[1], 0);
    return x[0] / x[1] + ir::cast(x[0]->dtype, rounded_away);
  });
}

Tensor import_mod(NodeView& node) {
  const Tensor& a = node.input(0);
  const Tensor& b = node.input(1);
  if (!node.flag("fmod")) return a % b;
  if (!is_float(a.dtype())) return a - quotient(a, b) * b;
  return ops::elementwise({a, b}, a.dtype(), [](const ops::Elements& x) { return x[0] % x[1]; });
}

// The result has the base's type, whatever the exponent's is.
Tensor power(const Tensor& base, const Tensor& exponent) {
  const DType dtype = base.dtype();
  if (is_float(dtype) || !is_float(exponent.dtype()))
    return pow(base, ops::convert(exponent, dtype));
  // float32's pow is inexact, and could fall just short of a whole result.
  return ops::convert(pow(ops::convert(base, DType::kFloat64), exponent), dtype);
}

Tensor sign(const Tensor& x) {
  return where(x > 0, 1, where(x < 0, negative(full({}, 1, x.dtype())), x));
}

Tensor import_is_inf(NodeView& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor& x = node.input(0);
  return ((x == kInfinity) & node.flag("detect_positive", true)) |
         ((x == -kInfinity) & node.flag("detect_negative", true));
}

Tensor import_bit_shift(NodeView& node) {
  enum class Direction : std::uint8_t { kLeft, kRight };
  node.get<std::string>("direction");
  const bool left = node.choice<Direction>("direction", {"LEFT", "RIGHT"}) == Direction::kLeft;
  return left ? node.input(0) << node.input(1) : node.input(0) >> node.input(1);
}

Tensor import_clip(NodeView& node) {
  if (node.opset() >= 11) {
    return clip(node.input(0), node.scalar_input(1, "min"), node.scalar_input(2, "max"));
  }
  return clip(node.input(0), node.real("min", std::numeric_limits<float>::lowest()),
              node.real("max", std::numeric_limits<float>::max()));
}

}  // namespace

std::vector<Importer> elementwise_importers() {
  return {
      binary("Add", add),
      binary("Sub", subtract),
      binary("Mul", multiply),
      binary("Div", quotient),
      binary("Pow", power),
      {"Mod", import_mod, 10},
      variadic("Sum", add),
      variadic("Min", minimum),
      variadic("Max", maximum),
      {"Mean", [](NodeView& node) { return combine_inputs(node, add) / node.inputs().size(); }},
      {"Clip", import_clip, 6},

      unary("Abs", abs),
      unary("Neg", negative),
      unary("Sign", sign, 9),
      unary("Reciprocal", [](const Tensor& x) { return 1 / x; }),
      unary("Sqrt", sqrt),
      unary("Exp", exp),
      unary("Log", log),
      unary("Sin", sin, 7),
      unary("Cos", cos, 7),
      unary(
          "Tan", [](const Tensor& x) { return sin(x) / cos(x); }, 7),
      unary("Tanh", tanh),
      unary("Erf", erf, 9),
      unary("Floor", floor),
      unary("Ceil", ceil),
      unary("Round", round, 11),
      unary(
          "IsNaN", [](const Tensor& x) { return not_equal(x, x); }, 9),
      {"IsInf", import_is_inf, 10},

      binary("Equal", equal),
      binary("Less", less),
      binary("Greater", greater),
      binary("LessOrEqual", less_equal, 12),
      binary("GreaterOrEqual", greater_equal, 12),
      binary("And", logical_and),
      binary("Or", logical_or),
      binary("Xor", logical_xor),
      unary("Not", logical_not),
      binary("BitwiseAnd", bitwise_and, 18),
      binary("BitwiseOr", bitwise_or, 18),
      binary("BitwiseXor", bitwise_xor, 18),
      unary("BitwiseNot", bitwise_invert, 18),
      {"BitShift", import_bit_shift, 11},
      {"Where", [](NodeView& node) { return where(node.input(0), node.input(1), node.input(2)); },
       9},
  };
}

}  // namespace pixweld::onnx
