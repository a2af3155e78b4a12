#include "onnx/importers/common.hpp"

namespace pixweld::onnx {

Tensor apply(const std::string& op, std::vector<Tensor> inputs, Attributes attributes) {
  Node node;
  node.op = op;
  node.outputs = {op};
  node.attributes = std::move(attributes);
  NodeView view(node, kNewestOpset, std::move(inputs));
  Tensor result = lower_as(op, view);
  view.check_all_used();
  return result;
}

Tensor lower_as(const std::string& op, NodeView& node) {
  return standard_importer(op).lower(node).tensors.front();
}

const Tensor& float_input(NodeView& node, std::size_t position) {
  const Tensor& x = node.input(position);
  if (!is_float(x.dtype()))
    refuse("input {} must hold floats, got {}", position, dtype_name(x.dtype()));
  return x;
}

const Tensor& numeric_input(NodeView& node) {
  const Tensor& x = node.input(0);
  if (x.dtype() == DType::kBool) refuse("the input must hold numbers, got bool");
  return x;
}

std::int64_t constant_integer(NodeView& node, std::size_t position, const char* name) {
  const Integers values = node.constant_integers(position, name);
  if (values.size() != 1) refuse("input '{}' must be one value, but has {}", name, values.size());
  return values.front();
}

const Tensor& with_shape(const Tensor& tensor, const Shape& shape, const char* name) {
  if (tensor.shape() != shape) {
    refuse("input '{}' must have shape {}, got {}", name, shape_text(shape),
           shape_text(tensor.shape()));
  }
  return tensor;
}

const Tensor& with_rank(const Tensor& tensor, int rank, const char* name) {
  if (tensor.rank() != rank)
    refuse("input '{}' must have rank {}, got shape {}", name, rank, shape_text(tensor.shape()));
  return tensor;
}

const Tensor& of_integers(const Tensor& tensor, const char* name) {
  if (!is_integer(tensor.dtype()))
    refuse("input '{}' must hold integers, got {}", name, dtype_name(tensor.dtype()));
  return tensor;
}

Shape spatial_sizes(const Tensor& x) {
  if (x.rank() < 3) {
    refuse("the input must be [batch, channels, sizes...], got shape {}", shape_text(x.shape()));
  }
  return {x.shape().begin() + 2, x.shape().end()};
}

ops::Reduction over_space(const Tensor& x) {
  ops::Axes axes = ops::every_axis(spatial_sizes(x).size());
  for (std::size_t& axis : axes) axis += 2;
  return {.axes = axes, .keepdims = true};
}

ops::Axes trailing_axes(NodeView& node, std::int64_t fallback) {
  const std::size_t rank = ops::rank_of(node.input(0));
  ops::Axes axes{ops::resolve_axis(node.integer("axis", fallback), rank)};
  while (axes.back() + 1 < rank) axes.push_back(axes.back() + 1);
  return axes;
}

}  // namespace pixweld::onnx
