#include "ops/tensor/suppression.hpp"

#include <algorithm>
#include <limits>

#include "base/check.hpp"
#include "kernels/selection.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/elementwise.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

Tensor kept_positions(const Tensor& corners, const Tensor& scores, const SuppressOptions& options) {
  const Shape& shape = scores.shape();
  const ir::Extents result{shape[0], shape[1], options.capacity};
  if (scores.size() == 0 || options.capacity == 0) {
    return graph::map(result, [](const ir::Indices&) { return Expr(-1); });
  }

  const Tensor candidates = graph::map(graph::extents(scores), [&](const ir::Indices& at) {
    Expr score = graph::element_as(DType::kFloat32, scores, at);
    if (!options.min_score.has_value()) return score;
    const Expr least = one_number("the least score", options.min_score, DType::kFloat32);
    return ir::select(score > least, score, std::numeric_limits<double>::quiet_NaN());
  });
  const Tensor overlap = graph::map({1}, [&](const ir::Indices&) {
    const Expr iou = one_number("iou", options.iou, DType::kFloat32);
    return ir::select(iou <= 0.0, ir::real(DType::kFloat32, 0), iou);
  });
  std::vector<std::pair<std::string, Tensor>> operands{
      {"corners", convert(corners, DType::kFloat32)}, {"scores", candidates}, {"overlap", overlap}};
  const bool labelled = options.labels.has_value();
  if (labelled) operands.emplace_back("labels", convert(options.labels, DType::kInt32));
  return graph::raw_kernel({.problem = kernels::kSuppression,
                            .attributes = {{"labelled", labelled}},
                            .sizes = {{"images", shape[0]},
                                      {"lists", shape[1]},
                                      {"length", shape[2]},
                                      {"capacity", options.capacity}}},
                           DType::kInt32, result, operands);
}

}  // namespace

Survivors suppress(const Tensor& corners, const Tensor& scores, const SuppressOptions& options) {
  const Shape& shape = scores.shape();
  if (shape.size() != 3 || corners.shape() != Shape{shape[0], shape[2], 4}) {
    refuse("boxes must be [images, boxes, 4] and scores [images, classes, boxes], got {} and {}",
           shape_text(corners.shape()), shape_text(shape));
  }
  checked_extents({shape[0], shape[1], options.capacity});
  const Tensor positions = kept_positions(corners, scores, options);
  const Tensor counts = graph::map({shape[0], shape[1]}, [&](const ir::Indices& at) {
    if (options.capacity == 0) return Expr(0);
    return graph::reduce_over(ir::Op::kAdd, options.capacity, [&](const Expr& place) {
      return ir::cast(DType::kInt32, graph::element(positions, {at[0], at[1], place}) >= 0);
    });
  });
  return {.positions = positions, .counts = counts};
}

}  // namespace pixweld::ops
