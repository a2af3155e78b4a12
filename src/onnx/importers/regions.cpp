// Pooling over regions of interest.
#include "kernels/regions.hpp"

#include <array>

#include "onnx/importers/common.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

using kernels::RegionPooling;

// A box's start and end, each as [regions, 1], and its bins along one axis of the input.
struct Axis {
  Tensor start;
  Tensor end;
  std::int64_t size = 0;
  std::int64_t bins = 0;

  [[nodiscard]] Tensor bin_numbers() const {
    return arange({.stop = bins, .dtype = start.dtype()});
  }
};

// Down, then across. `boxes` holds x1, y1, x2, y2.
std::array<Axis, 2> axes_of(const Tensor& x, const Tensor& boxes, const Integers& bins) {
  if (bins.size() != 2 || element_count(bins) == 0)
    refuse("the pooled shape must be two sizes of at least 1, got {}", shape_text(bins));
  const auto column = [&](std::int64_t i) { return ops::part(boxes, 1, i, i + 1); };
  return {Axis{column(1), column(3), x.shape()[2], bins[0]},
          Axis{column(0), column(2), x.shape()[3], bins[1]}};
}

// A count is cut to `most`, so that no box, however wild, keeps a device busy for long.
Tensor spans(const Tensor& first, const Tensor& step, const Tensor& count, std::int64_t most) {
  const auto whole = [&](const Tensor& values) { return broadcast_to(values, first.shape()); };
  return stack({first, whole(step), whole(minimum(count, most))}, 2);
}

Tensor pool(const Tensor& x, const Tensor& images, const std::vector<Tensor>& both_spans,
            RegionPooling pooling) {
  const Shape& input = x.shape();
  const Shape shape{images.size(), input[1], both_spans[0].shape()[1], both_spans[1].shape()[1]};
  if (element_count(shape) == 0 || x.size() == 0) return full(shape, 0, x.dtype());
  const ir::Kernel kernel{.problem = kernels::kPoolRegions,
                          .attributes = {{"pooling", static_cast<std::int64_t>(pooling)},
                                         {"rows", shape[2]},
                                         {"columns", shape[3]}},
                          .sizes = {{"regions", shape[0]},
                                    {"channels", input[1]},
                                    {"height", input[2]},
                                    {"width", input[3]}}};
  return graph::raw_kernel(kernel, x.dtype(), ir::to_extents(shape),
                           {{"input", x},
                            {"images", clip(cast(images, DType::kInt32), 0, input[0] - 1)},
                            {"spans", concat(both_spans, 1)}});
}

Tensor scaled_boxes(NodeView& node, std::int64_t columns) {
  const Tensor& boxes = with_rank(node.input(1), 2, "rois");
  with_shape(boxes, {boxes.shape()[0], columns}, "rois");
  return ops::convert(ops::part(boxes, 1, columns - 4, columns), node.input(0).dtype()) *
         node.real("spatial_scale", 1);
}

Tensor import_roi_align(NodeView& node) {
  enum class Origin : std::uint8_t { kHalfPixel, kOutputHalfPixel };
  const Tensor& x = with_rank(float_input(node), 4, "X");
  // Before opset 16 there was no choice.
  const bool half_pixel =
      (node.opset() >= 16 || node.has("coordinate_transformation_mode")) &&
      node.choice<Origin>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) ==
          Origin::kHalfPixel;
  const Tensor boxes = scaled_boxes(node, 4) - (half_pixel ? 0.5 : 0);
  const std::int64_t ratio = node.integer("sampling_ratio", 0);
  if (ratio > kLongestList) refuse("attribute 'sampling_ratio' must be at most {}", kLongestList);

  std::vector<Tensor> both_spans;
  Tensor samples = 1;
  for (const Axis& axis :
       axes_of(x, boxes, {node.integer("output_height", 1), node.integer("output_width", 1)})) {
    const Tensor length = half_pixel ? axis.end - axis.start : maximum(axis.end - axis.start, 1);
    const Tensor bin = length / axis.bins;
    const Tensor count = ratio > 0 ? full({}, ratio, x.dtype()) : maximum(ceil(bin), 0);
    const Tensor step = bin / maximum(count, 1);
    const Tensor first = axis.start + axis.bin_numbers() * bin + 0.5 * step;
    samples = samples * count;
    if (ratio > 0) {
      both_spans.push_back(spans(first, step, count, ratio));
      continue;
    }
    // Steps are then longer than a half, so few samples lie inside. Of the others, one counts.
    const Tensor skipped = where(count > 1, clip(floor((-1 - first) / step) - 1, 0, count - 1), 0);
    both_spans.push_back(spans(first + skipped * step, step, count - skipped, 2 * axis.size + 8));
  }
  const auto pooling = node.choice<RegionPooling>("mode", {"avg", "max"});
  const Tensor y =
      pool(x, with_shape(node.input(2), {boxes.shape()[0]}, "batch_indices"), both_spans, pooling);
  return pooling == RegionPooling::kSum ? y / reshape(maximum(samples, 1), {-1, 1, 1, 1}) : y;
}

Tensor import_max_roi_pool(NodeView& node) {
  const Tensor& x = with_rank(float_input(node), 4, "X");
  const Tensor exact = scaled_boxes(node, 5);
  const Tensor boxes = where(exact < 0, ceil(exact - 0.5), floor(exact + 0.5));
  std::vector<Tensor> both_spans;
  for (const Axis& axis : axes_of(x, boxes, node.get<Integers>("pooled_shape"))) {
    const Tensor bin = maximum(axis.end - axis.start + 1, 1) / axis.bins;
    const Tensor first = clip(axis.start + floor(axis.bin_numbers() * bin), 0, axis.size);
    const Tensor end = clip(axis.start + ceil((axis.bin_numbers() + 1) * bin), 0, axis.size);
    both_spans.push_back(spans(first, full({}, 1, x.dtype()), end - first, axis.size));
  }
  return pool(x, take(node.input(1), 0, 1), both_spans, RegionPooling::kGreatest);
}

}  // namespace

std::vector<Importer> region_importers() {
  return {{"RoiAlign", import_roi_align, 10}, {"MaxRoiPool", import_max_roi_pool}};
}

}  // namespace pixweld::onnx
