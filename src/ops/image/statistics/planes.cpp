#include "ops/image/statistics/planes.hpp"

#include "kernels/statistics.hpp"
#include "ops/tensor/axes.hpp"

namespace pixweld::ops {
namespace {

ir::Indices without_pixel_axes(const Image& image, const ir::Indices& all,
                               const ir::Indices& last) {
  ir::Indices rest = drop(all, pixel_axes(image));
  rest.insert(rest.end(), last.begin(), last.end());
  return rest;
}

}  // namespace

std::vector<std::size_t> pixel_axes(const Image& image) {
  return image.is_batch() ? Axes{1, 2} : Axes{0, 1};
}

ir::Extents plane_shape(const Image& image, const ir::Extents& last) {
  return without_pixel_axes(image, graph::extents(image.tensor()), last);
}

ir::Indices plane_of(const Image& image, const Pixel& pixel, const ir::Indices& last) {
  return without_pixel_axes(image, image.indices_of(pixel), last);
}

Tensor count_values(const Tensor& values, const ir::Expr& pixels, std::int64_t channels,
                    const ir::Extents& shape) {
  const std::int64_t bins = graph::fixed(shape.back());
  const std::int64_t batch = element_count(fixed_shape(shape)) / (channels * bins);
  return graph::raw_kernel({.problem = kernels::kHistogram,
                            .attributes = {{"channels", channels}, {"bins", bins}},
                            .sizes = {{"batch", batch}, {"pixels", pixels}}},
                           DType::kInt32, shape, {{"input", values}});
}

}  // namespace pixweld::ops
