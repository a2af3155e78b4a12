#include "ops/image/tone/scene.hpp"

#include <array>
#include <limits>

#include "base/check.hpp"
#include "ops/image/tone/powers.hpp"
#include "ops/tensor/reductions.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

constexpr double kLeastNormal = std::numeric_limits<float>::min();
constexpr double kGreatestFloat = std::numeric_limits<float>::max();
constexpr std::array kWeights{0.2126, 0.7152, 0.0722};
// Logarithms are summed in fixed point.
constexpr int kFractionBits = 22;
constexpr int kOne = 1 << kFractionBits;

Expr is_light(const Expr& value) { return (value >= 0.0) & (value <= kGreatestFloat); }

Pixel pixel_of(const ir::Indices& at) { return {at[0], at[1], at[2], 0}; }

}  // namespace

Scene::Scene(const Tensor& tensor) : image_(checked_image(tensor)) {
  if (!is_float(image_.dtype())) {
    refuse("the image must hold linear light as float16 or float32, got {}; cast and scale it",
           dtype_name(image_.dtype()));
  }
}

Expr Scene::color(const Pixel& pixel) const {
  const Expr value = image_.at_as(DType::kFloat32, pixel);
  if (!has_alpha()) return value;
  const Expr alpha = image_.at_as(DType::kFloat32, pixel.in_channel(colors()));
  return value * (1.0 / ir::select((alpha >= kLeastNormal) & (alpha < 1.0), alpha, 1.0));
}

Expr Scene::luminance(const Pixel& pixel) const {
  const auto light = [&](int channel) {
    const Expr value = color(pixel.in_channel(channel));
    return ir::select(is_light(value), value, 0.0);
  };
  if (colors() == 1) return light(0);
  return light(0) * kWeights[0] + light(1) * kWeights[1] + light(2) * kWeights[2];
}

Expr Scene::counts(const Pixel& pixel) const {
  Expr all = luminance(pixel) >= kLeastNormal;
  for (int channel = 0; channel < colors(); ++channel)
    all = all & is_light(color(pixel.in_channel(channel)));
  return all;
}

Tensor Scene::map_pixels(const PixelFunction& value) const {
  return graph::map({image_.count(), image_.size().height, image_.size().width},
                    [&](const ir::Indices& at) { return value(pixel_of(at)); });
}

Tensor Scene::inverse_log_average() const {
  // The logarithms and their number are summed side by side, in one pass.
  const Tensor terms = graph::map(
      {image_.count(), image_.size().height, image_.size().width, 2}, [&](const ir::Indices& at) {
        const Logarithm log = log2_of(luminance(pixel_of(at)), Accuracy::kFine);
        const Expr fixed = log.whole * kOne + ir::cast(DType::kInt32, log.fraction * kOne);
        return ir::select(counts(pixel_of(at)), ir::select(ir::equal(at[3], 0), fixed, 1), 0);
      });
  const Tensor sums = reduce(ir::Op::kAdd, terms, {.axes = {1, 2}}, DType::kInt64);
  return graph::map({image_.count()}, [&](const ir::Indices& at) {
    constexpr int kMostStops = 125;
    const Expr mean = graph::element(sums, {at[0], 0}) / graph::element(sums, {at[0], 1});
    const Expr power =
        ir::clamp(0 - ir::cast(DType::kInt32, mean), -kMostStops * kOne, kMostStops * kOne);
    const Expr whole = (power + kOne / 2) >> kFractionBits;
    const Expr fraction = ir::cast(DType::kFloat32, power - whole * kOne) * (1.0 / kOne);
    return exp2_of(Logarithm{whole, fraction}, Accuracy::kFine);
  });
}

Tensor Scene::brightest() const {
  const Tensor lights = map_pixels(
      [&](const Pixel& pixel) { return ir::select(counts(pixel), luminance(pixel), 0.0); });
  return reduce(ir::Op::kMax, lights, {.axes = {1, 2}}, DType::kFloat32);
}

}  // namespace pixweld::ops
