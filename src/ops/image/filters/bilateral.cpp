// The bilateral filter. An integer image's weights come from tables, since devices differ in exp.
#include <algorithm>
#include <cmath>

#include "base/check.hpp"
#include "ops/image/filters/operators.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

double sigma_argument(const graph::Arguments& arguments, std::string_view name) {
  // The square of its reciprocal must be finite in float32.
  constexpr double kLeast = 1e-18;
  const double sigma = arguments.real(name);
  if (std::isnan(sigma) || sigma <= 0) refuse("{} must be positive, got {}", name, sigma);
  return std::max(sigma, kLeast);
}

double bell(double square, double sigma) { return std::exp(-0.5 * square / (sigma * sigma)); }

/// A Gaussian, cut off outside a circle.
Taps space_taps(std::int64_t size, double sigma) {
  const std::int64_t radius = size / 2;
  Taps taps{.height = size, .width = size};
  for (std::int64_t y = -radius; y <= radius; ++y) {
    for (std::int64_t x = -radius; x <= radius; ++x) {
      const std::int64_t square = y * y + x * x;
      taps.weights.push_back(square > radius * radius ? 0
                                                      : bell(static_cast<double>(square), sigma));
    }
  }
  return taps;
}

/// The weight for a distance between two colours.
std::function<Expr(const Expr&)> color_weights(const Image& image, double sigma) {
  if (is_float(image.dtype())) {
    return [=](const Expr& distance) {
      return ir::unary(ir::Op::kExp, distance * distance * (-0.5 / (sigma * sigma)));
    };
  }
  // The weight is about 1e-14 there, and stands for all that are further.
  constexpr double kSigmas = 8;
  const ir::Interval range = ir::full_range(image.dtype());
  const double furthest = (range.high - range.low) * static_cast<double>(image.channels());
  const auto last = static_cast<std::int64_t>(std::min(std::ceil(kSigmas * sigma), furthest));
  std::vector<float> weights;
  for (std::int64_t distance = 0; distance <= last; ++distance) {
    weights.push_back(static_cast<float>(bell(static_cast<double>(distance * distance), sigma)));
  }
  return [table = asarray(weights, {last + 1}), last](const Expr& distance) {
    return graph::element(table, {ir::clamp(distance, 0, last)});
  };
}

/// A loop may add in any order, so an integer image's terms are made integers for it.
Expr sum_over(const Taps& taps, DType image_type, const OffsetFunction& term) {
  if (taps.are_few()) {
    std::vector<Expr> terms;
    for (const Offset& offset : taps.offsets()) terms.push_back(term(offset));
    return combine_in_pairs(ir::Op::kAdd, terms);
  }
  if (is_float(image_type)) return loop_over(ir::Op::kAdd, taps.height, taps.width, term);
  constexpr double kScale = 0x1p24;
  const Expr sum = loop_over(ir::Op::kAdd, taps.height, taps.width, [&](const Offset& offset) {
    return ir::cast(DType::kInt64, term(offset) * kScale);
  });
  return ir::cast(DType::kFloat32, sum) * (1 / kScale);
}

std::vector<Tensor> lower_bilateral_filter(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"));
  const auto border = arguments.choice<Border>("border");
  const std::int64_t size = odd_window_side("size", arguments.integer("size"), 3);
  const auto color_weight = color_weights(image, sigma_argument(arguments, "sigma_color"));
  const Taps space = space_taps(size, sigma_argument(arguments, "sigma_space"));
  const Field source = Field::of(image);
  const DType dtype = sum_type(source.peak);

  const auto difference = [&](const Pixel& pixel, const Offset& offset) {
    return ir::cast(dtype, source.near(pixel, offset, border)) - ir::cast(dtype, source.at(pixel));
  };
  return {image.map([&](const Pixel& pixel) {
    const auto weight = [&](const Offset& offset) {
      std::vector<Expr> distances;
      for (std::int64_t channel = 0; channel < image.channels(); ++channel) {
        const Expr step = difference(pixel.in_channel(channel), offset);
        distances.push_back(is_float(dtype) ? ir::unary(ir::Op::kAbs, step)
                                            : ir::max(step, 0 - step));
      }
      return color_weight(combine_in_pairs(ir::Op::kAdd, distances)) *
             space.at(DType::kFloat32, offset);
    };
    const Expr pull = sum_over(space, image.dtype(), [&](const Offset& offset) {
      return weight(offset) * ir::cast(DType::kFloat32, difference(pixel, offset));
    });
    return to_element(image.dtype(), image.at_as(DType::kFloat32, pixel) +
                                         pull / sum_over(space, image.dtype(), weight));
  })};
}

}  // namespace

const Family& bilateral_operators() {
  static const Family family{
      {{.name = "bilateral_filter",
        .help = "A blur that keeps edges. Each neighbour within a circle of odd diameter `size` is "
                "weighed by Gaussians of its distance in place and in colour. The distance in "
                "colour is the sum over the channels, in the image's own units.",
        .parameters = {{"image"},
                       {"size", ParameterKind::kInteger},
                       {"sigma_color", ParameterKind::kReal},
                       {"sigma_space", ParameterKind::kReal},
                       border_parameter(BilateralFilterOptions{}.border)},
        .counterpart = "cv2.bilateralFilter",
        .agreement = "within one level"},
       lower_bilateral_filter}};
  return family;
}

}  // namespace ops

Tensor bilateral_filter(const Tensor& image, const BilateralFilterOptions& options) {
  return graph::invoke_one(ops::member(ops::bilateral_operators(), "bilateral_filter"),
                           {image, options.size, options.sigma_color, options.sigma_space,
                            ops::border_name(options.border)});
}

}  // namespace pixweld
