// Casts. Lowering holds float16 as float32, so which CastLike rounds is worked out at loading.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "onnx/importer.hpp"
#include "ops/tensor/elementwise.hpp"

namespace pixweld::onnx {
namespace {

Tensor cast_to(NodeView& node, DType dtype) {
  // These concern only 8-bit floats, which are refused.
  node.allow("saturate");
  node.allow("round_mode");
  return widened(ops::convert(node.input(0), dtype));
}

Tensor import_cast(NodeView& node) {
  return cast_to(node, element_type(node.get<std::int64_t>("to")));
}

Tensor import_bit_cast(NodeView& node) {
  const Tensor& x = node.input(0);
  const DType dtype = element_type(node.get<std::int64_t>("to"));
  if (dtype == x.dtype()) return x;
  if (is_float(x.dtype()) || is_float(dtype))
    refuse("reading the bits of floats is not supported, only those of integers");
  if (dtype_size(dtype) != dtype_size(x.dtype()))
    refuse("{} and {} differ in width", dtype_name(x.dtype()), dtype_name(dtype));
  return ops::convert(x, dtype);
}

Tensor import_cast_like(NodeView& node) { return cast_to(node, node.input(1).dtype()); }

// For an input 1 that is float16 if it is a float at all.
Tensor import_cast_like_half(NodeView& node) {
  const DType like = node.input(1).dtype();
  return cast_to(node, is_float(like) ? DType::kFloat16 : like);
}

/// What gives an operator's float results their type, where that is not simply input 0.
struct TypeSource {
  std::string_view op;
  /// A type's number, or a tensor.
  std::string_view attribute{};
  /// What counts without that attribute. With neither, the type is float32.
  std::optional<std::size_t> input{};
};

constexpr std::array<TypeSource, 15> kTypeSources{{
    {.op = "Cast", .attribute = "to"},
    {.op = "Constant", .attribute = "value"},
    {.op = "ConstantOfShape", .attribute = "value"},
    {.op = "BlackmanWindow", .attribute = "output_datatype"},
    {.op = "HammingWindow", .attribute = "output_datatype"},
    {.op = "HannWindow", .attribute = "output_datatype"},
    {.op = "EyeLike", .attribute = "dtype", .input = 0},
    {.op = "DequantizeLinear", .attribute = "output_dtype", .input = 1},
    {.op = "CastLike", .input = 1},
    {.op = "QGemm", .input = 1},
    {.op = "SequenceAt", .input = 1},
    {.op = "Where", .input = 1},
    {.op = "EmbedLayerNormalization", .input = 2},
    {.op = "MatMulIntegerToFloat", .input = 2},
    {.op = "OneHot", .input = 2},
}};

TypeSource type_source(const Node& node, std::size_t output) {
  if (node.is_choice()) return {.input = 1 + output};
  const auto* const listed = std::ranges::find(kTypeSources, node.op, &TypeSource::op);
  if (listed != kTypeSources.end()) return *listed;
  const bool may_be_statistic = output == 1 || output == 2;
  if (may_be_statistic && node.op.ends_with("LayerNormalization")) return {};
  return {.input = may_be_statistic && node.op == "BatchNormalization" ? 3 : 0};
}

/// The values that are float16 in the file. Some that are not floats are among them too.
using Halves = std::unordered_set<std::string_view>;

bool gives_half(const Node& node, std::size_t output, const Halves& halves) {
  const TypeSource source = type_source(node, output);
  if (const auto* tensor = node.attribute<StoredTensor>(source.attribute))
    return tensor->dtype == DType::kFloat16;
  constexpr std::int64_t kFloat16Code = 10;
  const auto* code = node.attribute<std::int64_t>(source.attribute);
  if (code != nullptr && *code != 0) return *code == kFloat16Code;
  return source.input && *source.input < node.inputs.size() &&
         halves.contains(node.inputs[*source.input]);
}

}  // namespace

std::vector<Importer> cast_importers() {
  return {
      {"Cast", import_cast, 6},
      {"BitCast", import_bit_cast, 26},
      {"CastLike", import_cast_like, 15},
  };
}

void find_casts_to_half(Network& network) {
  const auto is_cast_like = [](const Node& node) {
    return node.op == "CastLike" && node.domain.empty();
  };
  if (std::ranges::none_of(network.nodes, is_cast_like)) return;
  static const Importer to_half{"CastLike", import_cast_like_half};
  Halves halves;
  for (const ModelPort& input : network.inputs) {
    if (input.dtype == DType::kFloat16) halves.insert(input.name);
  }
  for (const auto& [name, weight] : network.weights) {
    if (weight.dtype == DType::kFloat16) halves.insert(name);
  }
  for (Node& node : network.nodes) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty() && gives_half(node, i, halves)) halves.insert(node.outputs[i]);
    }
    if (is_cast_like(node) && gives_half(node, 0, halves)) node.importer = &to_half;
  }
}

}  // namespace pixweld::onnx
