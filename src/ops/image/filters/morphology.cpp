// Erosion and dilation: the least and the greatest value under a structuring element.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/check.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;
using ir::Op;

constexpr std::array kShapeNames{"rectangle", "cross", "ellipse"};

/// 1 inside and 0 outside, as OpenCV draws it.
Taps ellipse(std::int64_t height, std::int64_t width) {
  const std::int64_t radius_y = height / 2;
  const std::int64_t radius_x = width / 2;
  const double scale = radius_y == 0 ? 0 : 1 / static_cast<double>(radius_y * radius_y);
  Taps taps{.height = height, .width = width};
  for (std::int64_t y = -radius_y; y < height - radius_y; ++y) {
    const double share = std::sqrt(static_cast<double>(radius_y * radius_y - y * y) * scale);
    const std::int64_t reach = std::llrint(static_cast<double>(radius_x) * share);
    for (std::int64_t x = -radius_x; x < width - radius_x; ++x) {
      taps.weights.push_back(std::abs(x) <= reach ? 1 : 0);
    }
  }
  return taps;
}

/// The least or greatest value under any of the masks, which all hold their centre.
Field extremes(Op op, const Field& source, const std::vector<Taps>& masks, Border border) {
  const auto extreme = [=](const Pixel& pixel) {
    std::vector<Expr> terms;
    for (const Taps& mask : masks) {
      if (mask.are_few()) {
        for (const Offset& offset : mask.offsets()) {
          terms.push_back(source.near(pixel, offset, border));
        }
        continue;
      }
      terms.push_back(loop_over(op, mask.height, mask.width, [&](const Offset& offset) {
        return ir::select(mask.at(DType::kUint8, offset) > 0, source.near(pixel, offset, border),
                          source.at(pixel));
      }));
    }
    return combine_in_pairs(op, terms);
  };
  return {source.image, extreme, source.peak};
}

Tensor transformed(Op op, const Tensor& tensor, const graph::Arguments& arguments) {
  // Each iteration is compiled.
  constexpr std::int64_t kMostIterations = 100;
  const Image image(tensor);
  const std::int64_t width = side_argument(arguments, "width");
  const std::int64_t height = side_argument(arguments, "height");
  const std::int64_t iterations = integer_between(arguments, "iterations", 0, kMostIterations);
  // Moving a place towards the centre keeps it in the element, so the edge pixel that replaces one
  // outside is in the window already, and has no effect either.
  auto border = arguments.choice<Border>("border");
  if (border == Border::kConstant) border = Border::kReplicate;

  const auto shape = arguments.choice<StructuringElement>("shape");
  Field field = Field::of(image);
  if (shape == StructuringElement::kRectangle) {
    // Repeating a rectangle makes a larger one. An even side repeats its lean to one side too,
    // which zeros at the other end of the mask stand for.
    const auto line = [&](std::int64_t side) {
      std::vector<double> weights(static_cast<std::size_t>(side / 2 * iterations * 2 + 1));
      std::fill_n(weights.begin(), (side - 1) * iterations + 1, 1);
      return weights;
    };
    field = extremes(op, field, {Taps::row(line(width))}, border);
    if (width > 1 && height > 1) field = field.stored();
    return extremes(op, field, {Taps::column(line(height))}, border).to_image(image.dtype());
  }
  const std::vector<Taps> masks = shape == StructuringElement::kCross
                                      ? std::vector{Taps::ones(1, width), Taps::ones(height, 1)}
                                      : std::vector{ellipse(height, width)};
  for (std::int64_t i = 0; i < iterations; ++i) {
    field = extremes(op, i == 0 ? field : field.stored(), masks, border);
  }
  return field.to_image(image.dtype());
}

graph::Operator morphology(const char* name, const std::string& summary, const char* counterpart,
                           const std::vector<Op>& steps) {
  constexpr auto kInteger = ParameterKind::kInteger;
  return {{.name = name,
           .help = summary + " The element's width and height are `size` unless they are given. "
                             "With the constant border, what lies outside has no effect.",
           .parameters = {{"image"},
                          {"size", kInteger, MorphologyOptions{}.size},
                          choice_parameter("shape", kShapeNames),
                          {"iterations", kInteger, MorphologyOptions{}.iterations},
                          border_parameter(MorphologyOptions{}.border),
                          optional_parameter("width", kInteger),
                          optional_parameter("height", kInteger)},
           .counterpart = counterpart,
           .agreement = "exact"},
          [steps](const graph::Arguments& arguments) {
            Tensor image = arguments.tensor("image");
            for (const Op op : steps) image = transformed(op, image, arguments);
            return std::vector{image};
          }};
}

Tensor invoke_morphology(std::string_view name, const Tensor& image,
                         const MorphologyOptions& options) {
  return graph::invoke_one(
      member(morphology_operators(), name),
      {image, options.size, choice_name(kShapeNames, options.shape), options.iterations,
       border_name(options.border), unless_empty(options.width), unless_empty(options.height)});
}

}  // namespace

const Family& morphology_operators() {
  static const Family family{
      morphology("erode", "The least value under the element, which shrinks bright shapes.",
                 "cv2.erode", {Op::kMin}),
      morphology("dilate", "The greatest value under the element, which grows bright shapes.",
                 "cv2.dilate", {Op::kMax}),
      morphology("open", "Erodes, then dilates, which removes bright specks.",
                 "cv2.morphologyEx with MORPH_OPEN", {Op::kMin, Op::kMax}),
      morphology("close", "Dilates, then erodes, which fills dark holes.",
                 "cv2.morphologyEx with MORPH_CLOSE", {Op::kMax, Op::kMin})};
  return family;
}

}  // namespace ops

Tensor erode(const Tensor& image, const MorphologyOptions& options) {
  return ops::invoke_morphology("erode", image, options);
}

Tensor dilate(const Tensor& image, const MorphologyOptions& options) {
  return ops::invoke_morphology("dilate", image, options);
}

Tensor open(const Tensor& image, const MorphologyOptions& options) {
  return ops::invoke_morphology("open", image, options);
}

Tensor close(const Tensor& image, const MorphologyOptions& options) {
  return ops::invoke_morphology("close", image, options);
}

}  // namespace pixweld
