// The normalisations.
#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

// The batch's own statistics normalise it, and the running ones are updated.
std::vector<Tensor> normalize_in_training(const Tensor& x, ops::BatchNorm norm, double momentum) {
  ops::Reduction over{.axes = ops::every_axis(ops::rank_of(x))};
  over.axes.erase(over.axes.begin() + 1);
  const auto updated = [&](const Tensor& running, const Tensor& own, const char* name) {
    return with_shape(running, own.shape(), name) * momentum + own * (1 - momentum);
  };
  const Tensor mean = ops::average(x, over);
  const Tensor centred = x - ops::along_channels(mean, x, "mean");
  const Tensor variance = ops::average(centred * centred, over);
  const Tensor running_mean = updated(norm.mean, mean, "input_mean");
  const Tensor running_variance = updated(norm.variance, variance, "input_var");
  norm.mean = mean;
  norm.variance = variance;
  return {ops::batch_norm(x, norm), running_mean, running_variance};
}

std::vector<Tensor> import_batch_norm(NodeView& node) {
  const bool training = node.flag("training_mode");
  if (!training && node.output_count() > 1)
    refuse("training mode is not supported before opset 14; export the model for inference");
  const Tensor& given = float_input(node);
  Tensor x = given;
  ops::BatchNorm norm{.scale = node.input(1),
                      .bias = node.input(2),
                      .mean = node.input(3),
                      .variance = node.input(4),
                      .epsilon = node.real("epsilon", 1e-5F)};
  // A vector is a batch with one channel. Without `spatial`, each element is a channel.
  if (x.rank() < 2) x = reshape(x, {x.size(), 1});
  if (!node.flag("spatial", true)) {
    x = apply("Flatten", {x});
    for (Tensor* values : {&norm.scale, &norm.bias, &norm.mean, &norm.variance})
      *values = reshape(*values, {-1});
  }
  const double momentum = node.real("momentum", 0.9F);
  std::vector<Tensor> results =
      training ? normalize_in_training(x, norm, momentum) : std::vector{ops::batch_norm(x, norm)};
  Tensor& y = results.front();
  y = ops::convert(y.shape() == given.shape() ? y : reshape(y, given.shape()), given.dtype());
  return results;
}

Tensor scaled_by_channel(NodeView& node, const Tensor& y) {
  return y * ops::along_channels(node.input(1), y, "scale") +
         ops::along_channels(node.input(2), y, "bias");
}

Tensor standardize_channels(NodeView& node, const Tensor& x) {
  return ops::standardize(x, over_space(x).axes, node.real("epsilon", 1e-5F), ops::Centre::kMean)
      .values;
}

Tensor import_instance_norm(NodeView& node) {
  return scaled_by_channel(node, standardize_channels(node, float_input(node)));
}

Tensor import_group_norm(NodeView& node) {
  const Tensor& x = float_input(node);
  const std::int64_t groups = node.get<std::int64_t>("num_groups");
  if (x.rank() < 2 || groups < 1 || x.shape()[1] % groups != 0)
    refuse("shape {} does not divide into {} groups of channels", shape_text(x.shape()), groups);
  node.allow("stash_type");
  Shape grouped = x.shape();
  grouped[1] /= groups;
  grouped.insert(grouped.begin() + 1, groups);
  const Tensor y = standardize_channels(node, reshape(x, grouped));
  // Before opset 21 each group had one scale, though some exporters gave one for each channel.
  if (node.opset() < 21 && node.input(1).size() == groups)
    return reshape(scaled_by_channel(node, y), x.shape());
  return scaled_by_channel(node, reshape(y, x.shape()));
}

ops::Standardized standardize_layer(NodeView& node, ops::Centre centre) {
  // Statistics always have at least float32's precision.
  node.allow("stash_type");
  const Tensor& x = float_input(node);
  ops::Standardized layer =
      ops::standardize(x, trailing_axes(node, -1), node.real("epsilon", 1e-5F), centre);
  layer.values = layer.values * broadcast_to(node.input(1), x.shape());
  layer.mean = ops::convert(layer.mean, DType::kFloat32);
  layer.inverse_deviation = ops::convert(layer.inverse_deviation, DType::kFloat32);
  return layer;
}

std::vector<Tensor> import_layer_norm(NodeView& node) {
  const auto [y, mean, inverse_deviation] = standardize_layer(node, ops::Centre::kMean);
  return {node.has_input(2) ? y + broadcast_to(node.input(2), y.shape()) : y, mean,
          inverse_deviation};
}

std::vector<Tensor> import_rms_norm(NodeView& node) {
  const ops::Standardized layer = standardize_layer(node, ops::Centre::kZero);
  return {layer.values, layer.inverse_deviation};
}

Tensor import_mean_variance_norm(NodeView& node) {
  const Tensor& x = float_input(node);
  const ops::Reduction over{
      .axes = ops::resolve_axes(node.get("axes", Integers{0, 2, 3}), ops::rank_of(x)),
      .keepdims = true};
  const Tensor centred = x - ops::average(x, over);
  return centred / (sqrt(ops::average(centred * centred, over)) + 1e-9);
}

Tensor import_lp_norm(NodeView& node) {
  const Tensor& x = float_input(node);
  const std::int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) refuse("attribute 'p' must be 1 or 2, got {}", p);
  const ReduceOptions along{.axis = {node.integer("axis", -1)}, .keepdims = true};
  const Tensor norm = p == 1 ? sum(abs(x), along) : sqrt(sum(x * x, along));
  return where(norm == 0, 0, x / norm);
}

Tensor import_lrn(NodeView& node) {
  const Tensor& x = float_input(node);
  spatial_sizes(x);
  const std::int64_t size = node.get<std::int64_t>("size");
  if (size < 1 || size > kLongestList)
    refuse("attribute 'size' must be from 1 to {}, got {}", kLongestList, size);
  const std::int64_t channels = x.shape()[1];
  const Tensor squares = graph::map(graph::extents(x), [&](const ir::Indices& at) {
    return graph::reduce_over(ir::Op::kAdd, size, [&](const ir::Expr& tap) {
      const ir::Expr channel = at[1] + tap - (size - 1) / 2;
      const ir::Expr value =
          graph::element(x, ops::with(at, 1, ir::clamp(channel, 0, channels - 1)));
      return ir::select((channel >= 0) & (channel < channels), value * value, 0.0);
    });
  });
  const Tensor base =
      squares * (node.real("alpha", 1e-4F) / static_cast<double>(size)) + node.real("bias", 1);
  // Nearly every model has this exponent, for which roots are much faster than pow().
  const double beta = node.real("beta", 0.75F);
  return x / (beta == 0.75 ? sqrt(base) * sqrt(sqrt(base)) : pow(base, beta));
}

// An experiment of the early opsets, which models converted from Core ML start with.
Tensor import_image_scaler(NodeView& node) {
  const Tensor& x = with_rank(float_input(node), 4, "input");
  const auto& bias = node.get<std::vector<float>>("bias");
  return x * node.real("scale", 1) +
         ops::along_channels(asarray(bias, {std::ssize(bias)}), x, "bias");
}

}  // namespace

std::vector<Importer> normalization_importers() {
  return {
      {"BatchNormalization", import_batch_norm, 7},
      {"InstanceNormalization", import_instance_norm, 6},
      {"GroupNormalization", import_group_norm, 18},
      // ONNX Runtime writes these two into models of any opset.
      {"LayerNormalization", import_layer_norm},
      {"SimplifiedLayerNormalization", import_rms_norm},
      {"RMSNormalization", import_rms_norm, 23},
      {"MeanVarianceNormalization", import_mean_variance_norm, 9},
      {"LpNormalization", import_lp_norm},
      {"LRN", import_lrn},
      {"ImageScaler", import_image_scaler},
  };
}

}  // namespace pixweld::onnx
