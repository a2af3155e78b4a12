// Classification losses, as validation graphs have them.
#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

// `scores` are logarithms of probabilities, as [batch, classes, sizes...].
Tensor likelihood_loss(NodeView& node, const Tensor& scores) {
  enum class Total : std::uint8_t { kMean, kSum, kNone };
  if (scores.rank() < 2) {
    refuse("the scores must be [batch, classes, sizes...], got shape {}",
           shape_text(scores.shape()));
  }
  Shape shape = scores.shape();
  shape.erase(shape.begin() + 1);
  const Tensor target = ops::convert(
      with_shape(of_integers(node.input(1), "target"), shape, "target"), DType::kInt64);
  const Tensor counted =
      node.has("ignore_index") ? target != node.integer("ignore_index", 0) : full(shape, true);
  const Tensor classes = where(counted, target, 0);
  const Tensor weights =
      node.has_input(2) ? take(with_shape(node.input(2), {scores.shape()[1]}, "weight"), classes, 0)
                        : full(shape, 1, scores.dtype());
  const Tensor picked = squeeze(
      apply("GatherElements", {scores, expand_dims(classes, {1})}, {{"axis", std::int64_t{1}}}),
      {1});
  Tensor losses = where(counted, -picked * weights, 0);
  const auto total = node.choice<Total>("reduction", {"mean", "sum", "none"});
  if (total == Total::kNone) return losses;
  return total == Total::kSum ? sum(losses) : sum(losses) / sum(where(counted, weights, 0));
}

std::vector<Tensor> import_cross_entropy(NodeView& node) {
  const Tensor scores = apply("LogSoftmax", {float_input(node)}, {{"axis", std::int64_t{1}}});
  return {likelihood_loss(node, scores), scores};
}

}  // namespace

std::vector<Importer> loss_importers() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](NodeView& node) { return likelihood_loss(node, float_input(node)); }, 12},
      {"SoftmaxCrossEntropyLoss", import_cross_entropy, 12},
  };
}

}  // namespace pixweld::onnx
