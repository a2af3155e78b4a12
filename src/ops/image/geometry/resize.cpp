#include "ops/image/geometry/resize.hpp"

#include "base/check.hpp"
#include "ir/stencil.hpp"
#include "ops/image/border.hpp"
#include "ops/image/geometry/inexact.hpp"
#include "ops/image/geometry/operators.hpp"
#include "ops/image/geometry/parameters.hpp"
#include "ops/image/geometry/resampling.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

/// from * to / other_from is a side in proportion. This is its dividend.
ir::Expr scaled_dividend(const ir::Expr& from, const ir::Expr& other_from, const ir::Expr& to) {
  if (graph::violated(from <= kMaxElements / to)) {
    refuse("scaling a side of {} pixels by {}/{} gives too large an image", graph::fixed(from),
           graph::fixed(to), graph::fixed(other_from));
  }
  return from * to;
}

Size result_size(const graph::Arguments& arguments, const Size& source) {
  const bool by_shorter = arguments.has("shorter");
  if (arguments.has("width") == by_shorter || arguments.has("height") == by_shorter) {
    refuse("give both width and height, or shorter alone");
  }
  if (by_shorter) {
    const ir::Expr shorter = pixel_count("shorter", arguments.integer("shorter"));
    return covering_size(source, {shorter, shorter});
  }
  return size_argument(arguments);
}

/// The pixels of the image at `size`, by the arguments `method` and `antialias`.
PixelFunction resized(const Image& image, const Size& size, const graph::Arguments& arguments) {
  const auto method = arguments.choice<Interpolation>("method");
  const bool antialias = arguments.flag("antialias");
  if (antialias && method != Interpolation::kLinear && method != Interpolation::kCubic) {
    refuse("antialias goes with the methods linear and cubic, got {}", method_name(method));
  }
  if (size.height == image.size().height && size.width == image.size().width) {
    return [image](const Pixel& pixel) { return image.at(pixel); };
  }
  if (antialias) return resize_antialiased(image, size, method);
  if (method == Interpolation::kLinear) return resize_linear(image, size, method);
  if (method == Interpolation::kArea) return resize_area(image, size);
  if (method == Interpolation::kCubic) return resize_cubic(image, size);
  return resize_nearest(image, size, method);
}

/// From a table, since float32 arithmetic would stray by more than the sampler's own rounding.
ir::Expr source_centre(const Image& image, const Scaling& scaling, const ir::Expr& at) {
  const Tensor centres = graph::host_table({scaling.result}, [&](const ir::Indices& entry) {
    return ir::cast(DType::kFloat32, scaling.centre(image, 2, entry[0]));
  });
  return graph::element(centres, {at});
}

std::vector<Tensor> lower_resize(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const Size size = result_size(arguments, image.size());
  const Tensor result = image.map(size, resized(image, size, arguments));
  if (arguments.choice<Interpolation>("method") == Interpolation::kLinear &&
      !arguments.flag("antialias")) {
    offer_sampler(arguments, result, image, Border::kReplicate, [&](const Pixel& pixel) {
      return pixel.moved_to(source_centre(image, down(image, size), pixel.y),
                            source_centre(image, across(image, size), pixel.x));
    });
  }
  return {result};
}

std::vector<Tensor> lower_letterbox(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const Size size = size_argument(arguments);
  const Size inner = fitting_size(image.size(), size);
  const PixelFunction picture = resized(image, inner, arguments);
  return {image.map(size, [&](const Pixel& pixel) {
    const ir::Expr y = pixel.y - (size.height - inner.height) / 2;
    const ir::Expr x = pixel.x - (size.width - inner.width) / 2;
    const Pixel nearest = pixel.moved_to(border_position(Border::kConstant, y, inner.height),
                                         border_position(Border::kConstant, x, inner.width));
    return ir::select(ir::within(y, inner.height) & ir::within(x, inner.width), picture(nearest),
                      fill_argument(arguments, image, pixel.channel));
  })};
}

}  // namespace

Size fitting_size(const Size& source, const Size& most) {
  const auto side = [](const ir::Expr& from, const ir::Expr& other_from, const ir::Expr& to,
                       const ir::Expr& other_to) {
    const ir::Expr dividend = scaled_dividend(from, other_from, other_to);
    const ir::Expr whole = dividend / other_from;
    const ir::Expr rest = dividend % other_from;
    const ir::Expr rounds_up = rest + (whole & 1) > other_from - rest;
    return ir::clamp(whole + ir::cast(DType::kInt32, rounds_up), 1, to);
  };
  return {.height = side(source.height, source.width, most.height, most.width),
          .width = side(source.width, source.height, most.width, most.height)};
}

Size covering_size(const Size& source, const Size& least) {
  const auto side = [](const ir::Expr& from, const ir::Expr& other_from, const ir::Expr& to,
                       const ir::Expr& other_to) {
    return ir::max(scaled_dividend(from, other_from, other_to) / other_from, to);
  };
  return {.height = side(source.height, source.width, least.height, least.width),
          .width = side(source.width, source.height, least.width, least.height)};
}

const graph::Operator& resize_operator() {
  static const graph::Operator op{
      {.name = "resize",
       .help = "Scales an image to `width` and `height`, or in proportion until its shorter side "
               "is `shorter`. The methods are OpenCV's; with `antialias`, linear and cubic are "
               "Pillow's. Each channel is scaled by itself, so colours are not weighted by alpha." +
               std::string(kInexactHelp),
       .parameters = {{"image"},
                      {"width", ParameterKind::kInteger, Argument()},
                      {"height", ParameterKind::kInteger, Argument()},
                      method_parameter(Interpolation::kCubic),
                      {"antialias", ParameterKind::kBool, ResizeOptions{}.antialias},
                      {"shorter", ParameterKind::kInteger, Argument()},
                      exact_parameter()},
       .counterpart = "cv2.resize; with antialias, PIL.Image.resize",
       .agreement = "uint8 is exact, but within one level for OpenCV's cubic and for area when it "
                    "shrinks by other than whole ratios up to 48; 16 bits are within one level. "
                    "Antialiasing is Pillow 13's: older versions always filter rows first, and so "
                    "round differently where an image loses over twice as many rows as columns"},
      lower_resize};
  return op;
}

const graph::Operator& letterbox_operator() {
  static const graph::Operator op{
      {.name = "letterbox",
       .help = "Scales an image in proportion, up or down, until it just fits `width` and "
               "`height`, and centres it on `fill`: one value or one for each channel, in the "
               "image's own units. The scaled sides are rounded half to even, and an odd margin "
               "has its extra pixel below or on the right. `method` and `antialias` are resize's.",
       .parameters = {{"image"},
                      {"width", ParameterKind::kInteger},
                      {"height", ParameterKind::kInteger},
                      {"fill", ParameterKind::kTensor, std::int64_t{114}},
                      method_parameter(Interpolation::kCubic),
                      {"antialias", ParameterKind::kBool, LetterboxOptions{}.antialias}},
       .counterpart = "cv2.resize, then cv2.copyMakeBorder",
       .agreement = "as resize: exact for uint8 with the default method"},
      lower_letterbox};
  return op;
}

}  // namespace ops

Tensor resize(const Tensor& image, const ResizeOptions& options) {
  return graph::invoke_one(ops::resize_operator(),
                           {image, ops::unless_empty(options.width),
                            ops::unless_empty(options.height), ops::method_name(options.method),
                            options.antialias, ops::unless_empty(options.shorter), options.exact});
}

Tensor letterbox(const Tensor& image, const LetterboxOptions& options) {
  return graph::invoke_one(ops::letterbox_operator(),
                           {image, options.width, options.height, options.fill,
                            ops::method_name(options.method), options.antialias});
}

}  // namespace pixweld
