// Sobel, Scharr and the Laplacian. An integer image's are computed in integers.
#include "ops/image/filters/derivatives.hpp"

#include "base/check.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

std::vector<Tensor> as_asked(const Field& field, const graph::Arguments& arguments) {
  return {field.to_image(parse_dtype(arguments.text("dtype")))};
}

std::vector<Tensor> lower_sobel(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const std::int64_t dx = arguments.integer("dx");
  const std::int64_t dy = arguments.integer("dy");
  if (dx < 0 || dy < 0 || (dx == 0 && dy == 0)) {
    refuse("one of dx and dy must be positive, and neither negative; got {} and {}", dx, dy);
  }
  return as_asked(
      derivative(image, dx, dy, arguments.integer("size"), arguments.choice<Border>("border")),
      arguments);
}

std::vector<Tensor> lower_scharr(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const std::int64_t dx = arguments.integer("dx");
  const std::int64_t dy = arguments.integer("dy");
  if ((dx != 1 || dy != 0) && (dx != 0 || dy != 1)) {
    refuse("one of dx and dy must be 1, and the other 0; got {} and {}", dx, dy);
  }
  const auto weights = [](std::int64_t order) {
    return order == 1 ? std::vector<double>{-1, 0, 1} : std::vector<double>{3, 10, 3};
  };
  return as_asked(correlate(Field::of(image), Taps::row(weights(dx)), Taps::column(weights(dy)),
                            arguments.choice<Border>("border")),
                  arguments);
}

Field laplacian_of(const Image& image, std::int64_t size, Border border) {
  // At these sizes most of the two derivatives' taps cancel or coincide.
  if (size == 1) return correlate(Field::of(image), {3, 3, {0, 1, 0, 1, -4, 1, 0, 1, 0}}, border);
  if (size == 3) return correlate(Field::of(image), {3, 3, {2, 0, 2, 0, -8, 0, 2, 0, 2}}, border);
  const Field xx = derivative(image, 2, 0, size, border);
  const Field yy = derivative(image, 0, 2, size, border);
  const double peak = xx.peak + yy.peak;
  return {image,
          [=](const Pixel& pixel) {
            return ir::cast(sum_type(peak), xx.at(pixel)) + ir::cast(sum_type(peak), yy.at(pixel));
          },
          peak};
}

std::vector<Tensor> lower_laplacian(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  return as_asked(
      laplacian_of(image, arguments.integer("size"), arguments.choice<Border>("border")),
      arguments);
}

}  // namespace

const Family& derivative_operators() {
  constexpr auto kInteger = ParameterKind::kInteger;
  static const Family family{
      {{.name = "sobel",
        .help = "The derivative of order dx across and dy down, smoothed over an odd size of up to "
                "31. Size 1 doesn't smooth. An integer `dtype` saturates.",
        .parameters = {{"image"},
                       {"dx", kInteger, SobelOptions{}.dx},
                       {"dy", kInteger, SobelOptions{}.dy},
                       {"size", kInteger, SobelOptions{}.size},
                       border_parameter(SobelOptions{}.border),
                       image_type_parameter(dtype_argument(SobelOptions{}.dtype))},
        .counterpart = "cv2.Sobel",
        .agreement = "exact for uint8 up to size 7, and for 16 bits up to size 5"},
       lower_sobel},
      {{.name = "scharr",
        .help = "The first derivative across (dx=1) or down (dy=1), by a 3x3 filter that gives "
                "truer directions than Sobel's. An integer `dtype` saturates.",
        .parameters = {{"image"},
                       {"dx", kInteger, ScharrOptions{}.dx},
                       {"dy", kInteger, ScharrOptions{}.dy},
                       border_parameter(ScharrOptions{}.border),
                       image_type_parameter(dtype_argument(ScharrOptions{}.dtype))},
        .counterpart = "cv2.Scharr",
        .agreement = "exact for integer images"},
       lower_scharr},
      {{.name = "laplacian",
        .help = "The sum of Sobel's second derivatives across and down. Size 1 reads the four "
                "nearest neighbours. An integer `dtype` saturates.",
        .parameters = {{"image"},
                       {"size", kInteger, LaplacianOptions{}.size},
                       border_parameter(LaplacianOptions{}.border),
                       image_type_parameter(dtype_argument(LaplacianOptions{}.dtype))},
        .counterpart = "cv2.Laplacian",
        .agreement = "exact for uint8 up to size 7, and for 16 bits up to size 5"},
       lower_laplacian}};
  return family;
}

}  // namespace ops

Tensor sobel(const Tensor& image, const SobelOptions& options) {
  return graph::invoke_one(ops::member(ops::derivative_operators(), "sobel"),
                           {image, options.dx, options.dy, options.size,
                            ops::border_name(options.border), ops::dtype_argument(options.dtype)});
}

Tensor scharr(const Tensor& image, const ScharrOptions& options) {
  return graph::invoke_one(ops::member(ops::derivative_operators(), "scharr"),
                           {image, options.dx, options.dy, ops::border_name(options.border),
                            ops::dtype_argument(options.dtype)});
}

Tensor laplacian(const Tensor& image, const LaplacianOptions& options) {
  return graph::invoke_one(
      ops::member(ops::derivative_operators(), "laplacian"),
      {image, options.size, ops::border_name(options.border), ops::dtype_argument(options.dtype)});
}

}  // namespace pixweld
