// Filters with the caller's weights.
#include <cmath>
#include <limits>

#include "base/check.hpp"
#include "ops/image/filters/fixed_point.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

Taps checked(std::string_view name, Taps taps) {
  if (taps.weights.empty()) refuse("{} is empty", name);
  window_side(fmt::format("the length of {}", name), std::max(taps.height, taps.width));
  for (const double weight : taps.weights) {
    if (std::isnan(weight) || std::abs(weight) > std::numeric_limits<float>::max()) {
      refuse("{} must hold numbers that are finite in float32, got {}", name, weight);
    }
  }
  return taps;
}

DType result_type(const graph::Arguments& arguments, const Image& image) {
  return arguments.has("dtype") ? parse_dtype(arguments.text("dtype")) : image.dtype();
}

std::vector<Tensor> lower_filter2d(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto& rows = arguments.matrix("kernel");
  Taps taps{.height = std::ssize(rows)};
  for (const std::vector<double>& row : rows) {
    taps.width = std::ssize(row);
    taps.weights.insert(taps.weights.end(), row.begin(), row.end());
  }
  return {filtered(image, checked("kernel", taps), arguments.choice<Border>("border"),
                   result_type(arguments, image))};
}

std::vector<Tensor> lower_separable_filter(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const Taps across = checked("kernel_x", Taps::row(arguments.reals("kernel_x")));
  const Taps down = checked("kernel_y", Taps::column(arguments.reals("kernel_y")));
  return {filtered(image, across, down, arguments.choice<Border>("border"),
                   result_type(arguments, image))};
}

}  // namespace

const Family& linear_filter_operators() {
  static const Family family{
      {{.name = "filter2d",
        .help = "Correlates the image with a kernel, such as [[0,1,0],[1,-4,1],[0,1,0]], whose "
                "centre is at (width // 2, height // 2). The kernel is compiled in. The result has "
                "the image's type unless `dtype` is given.",
        .parameters = {{"image"},
                       {"kernel", ParameterKind::kMatrix},
                       border_parameter(Filter2dOptions{}.border),
                       image_type_parameter({})},
        .counterpart = "cv2.filter2D",
        .agreement = "within one level; exact for uint8 with small whole weights"},
       lower_filter2d},
      {{.name = "separable_filter",
        .help = "Correlates each row with kernel_x, then each column with kernel_y. The kernels "
                "are compiled in. The result has the image's type unless `dtype` is given.",
        .parameters = {{"image"},
                       {"kernel_x", ParameterKind::kReals},
                       {"kernel_y", ParameterKind::kReals},
                       border_parameter(SeparableFilterOptions{}.border),
                       image_type_parameter({})},
        .counterpart = "cv2.sepFilter2D",
        .agreement = "within one level; exact for uint8 with small whole weights"},
       lower_separable_filter}};
  return family;
}

}  // namespace ops

Tensor filter2d(const Tensor& image, const Filter2dOptions& options) {
  return graph::invoke_one(
      ops::member(ops::linear_filter_operators(), "filter2d"),
      {image, options.kernel, ops::border_name(options.border), ops::unless_empty(options.dtype)});
}

Tensor separable_filter(const Tensor& image, const SeparableFilterOptions& options) {
  return graph::invoke_one(ops::member(ops::linear_filter_operators(), "separable_filter"),
                           {image, options.kernel_x, options.kernel_y,
                            ops::border_name(options.border), ops::unless_empty(options.dtype)});
}

}  // namespace pixweld
