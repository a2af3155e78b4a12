// Operators made of several filters, each of which compiles to one kernel.
#include <cmath>

#include "ops/image/filters/derivatives.hpp"
#include "ops/image/filters/operators.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

/// Exact if it fits int32, and otherwise float32.
Field product(const Field& a, const Field& b, double terms) {
  const bool exact = a.peak * b.peak * terms <= kInt32Peak;
  const DType dtype = exact ? DType::kInt32 : DType::kFloat32;
  return {a.image,
          [=](const Pixel& pixel) {
            return ir::cast(dtype, a.at(pixel)) * ir::cast(dtype, b.at(pixel));
          },
          exact ? a.peak * b.peak : HUGE_VAL};
}

std::vector<Tensor> lower_edges(const graph::Arguments& arguments) {
  const Image smooth(gaussian_blur(gray(arguments.tensor("image")), {.size = 5}));
  const Field gx = derivative(smooth, 1, 0, 3, Border::kReflect101);
  const Field gy = derivative(smooth, 0, 1, 3, Border::kReflect101);
  return {smooth.map([&](const Pixel& pixel) {
    const Expr square = product(gx, gx, 2).at(pixel) + product(gy, gy, 2).at(pixel);
    return ir::saturate(DType::kUint8, ir::unary(ir::Op::kSqrt, ir::cast(DType::kFloat32, square)));
  })};
}

std::vector<Tensor> lower_unsharp(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const Image blurred(
      gaussian_blur(image.tensor(), {.size = odd_window_side("size", arguments.integer("size"))}));
  return {image.map([&](const Pixel& pixel) {
    const Expr amount = image.per_channel("amount", arguments.tensor("amount"), pixel.channel);
    const Expr value = image.at_as(DType::kFloat32, pixel);
    const Expr detail = value - blurred.at_as(DType::kFloat32, pixel);
    return to_element(image.dtype(), value + amount * detail);
  })};
}

std::vector<Tensor> lower_harris(const graph::Arguments& arguments) {
  const Image image(gray(arguments.tensor("image")));
  const auto border = arguments.choice<Border>("border");
  const std::int64_t size = arguments.integer("size");
  const std::int64_t block = window_side("block_size", arguments.integer("block_size"));
  const Field gx = derivative(image, 1, 0, size, border).stored();
  const Field gy = derivative(image, 0, 1, size, border).stored();

  const double white = white_of(image.dtype());
  const double unit = std::ldexp(white * static_cast<double>(block), static_cast<int>(size) - 1);
  const auto moment = [&](const Field& a, const Field& b, const Pixel& pixel) {
    const Field sums = correlate(product(a, b, static_cast<double>(block * block)),
                                 Taps::ones(1, block), Taps::ones(block, 1), border);
    return ir::cast(DType::kFloat32, sums.at(pixel)) * (1 / (unit * unit));
  };
  return {image.map([&](const Pixel& pixel) {
    const Expr xx = moment(gx, gx, pixel);
    const Expr xy = moment(gx, gy, pixel);
    const Expr yy = moment(gy, gy, pixel);
    const Expr k = image.per_channel("k", arguments.tensor("k"), pixel.channel);
    return xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
  })};
}

}  // namespace

const Family& composition_operators() {
  constexpr auto kInteger = ParameterKind::kInteger;
  static const Family family{
      {{.name = "edges",
        .help = "The strength of edges, as uint8: grey, a 5x5 Gaussian, then the length of the 3x3 "
                "Sobel gradient, rounded and saturated. It doesn't scale, so call to_u8 first on "
                "an image whose range is not 0..255.",
        .parameters = {{"image"}},
        .counterpart = "cv2.cvtColor, cv2.GaussianBlur, cv2.Sobel and cv2.magnitude",
        .agreement = "exact for uint8 and uint16"},
       lower_edges},
      {{.name = "unsharp",
        .help = "Sharpens: (1 + amount) image - amount gaussian_blur(image, size), rounded and "
                "saturated. The amount is data: one value, or one for each channel.",
        .parameters = {{"image"},
                       {"size", kInteger, UnsharpOptions{}.size},
                       {"amount", ParameterKind::kTensor, 0.5}},
        .counterpart = "cv2.GaussianBlur and cv2.addWeighted",
        .agreement = "for uint8 and uint16, exact when the amount is a multiple of 1/16, and "
                     "otherwise within one level; for int16, within one level while the amount is "
                     "at most 1"},
       lower_unsharp},
      {{.name = "harris",
        .help = "Harris's corner response of the grey image, as float32: det(M) - k trace(M)^2, "
                "where M sums the products of Sobel gradients of this size over a block. An "
                "integer type's greatest value counts as 1.",
        .parameters = {{"image"},
                       {"block_size", kInteger, HarrisOptions{}.block_size},
                       {"size", kInteger, HarrisOptions{}.size},
                       {"k", ParameterKind::kTensor, 0.04},
                       border_parameter(HarrisOptions{}.border)},
        .counterpart = "cv2.cornerHarris",
        .agreement = "within 1e-5 of the response's range"},
       lower_harris}};
  return family;
}

}  // namespace ops

Tensor edges(const Tensor& image) {
  return graph::invoke_one(ops::member(ops::composition_operators(), "edges"), {image});
}

Tensor unsharp(const Tensor& image, const UnsharpOptions& options) {
  return graph::invoke_one(ops::member(ops::composition_operators(), "unsharp"),
                           {image, options.size, options.amount});
}

Tensor harris(const Tensor& image, const HarrisOptions& options) {
  return graph::invoke_one(
      ops::member(ops::composition_operators(), "harris"),
      {image, options.block_size, options.size, options.k, ops::border_name(options.border)});
}

}  // namespace pixweld
