// A user's stencil is ordinary tensor arithmetic on displaced views of its images. So the operator
// graph holds only plain data, and fusion makes one Map of it like any filter's.
#include "pixweld/stencil.hpp"

#include "base/check.hpp"
#include "ops/image/border.hpp"
#include "ops/image/geometry/parameters.hpp"
#include "ops/image/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

std::vector<Tensor> lower_neighbor(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  const auto offset = [&](std::string_view name) {
    return pixel_count(name, arguments.integer(name), -(std::int64_t{1} << 29));
  };
  return {image.map([&](const Pixel& pixel) {
    return bordered_at(image, pixel.moved_to(pixel.y + offset("dy"), pixel.x + offset("dx")),
                       arguments.choice<Border>("border"),
                       fill_argument(arguments, image, pixel.channel));
  })};
}

constexpr std::int64_t kMaxChannels = 4;

/// An image's shape, less any channel axis.
Shape pixels_of(const Tensor& image) {
  return {image.shape().begin(), image.shape().end() - (image.rank() > 2 ? 1 : 0)};
}

void check_images(const std::vector<Tensor>& images) {
  if (images.empty()) refuse("stencil: give at least one image");
  for (const Tensor& image : images) {
    if (image.rank() < 2 || image.rank() > 4 ||
        (image.rank() > 2 && image.shape().back() > kMaxChannels)) {
      refuse(
          "stencil: an image must be [H, W], [H, W, C] or [N, H, W, C], with 1 to 4 channels, "
          "got the shape {}",
          shape_text(image.shape()));
    }
    if (pixels_of(image) != pixels_of(images[0])) {
      refuse("stencil: the images must have one size, got the shapes {} and {}",
             shape_text(images[0].shape()), shape_text(image.shape()));
    }
  }
}

void check_value(const Tensor& value, const Tensor& image) {
  if (!value.has_value()) refuse("stencil: the function returned a tensor that has no value");
  if (value.rank() < 3 || pixels_of(value) != pixels_of(image) ||
      value.shape().back() > kMaxChannels) {
    refuse(
        "stencil: the function must give 1 to 4 channels for each of the {} pixels, got the "
        "shape {}",
        shape_text(pixels_of(image)), shape_text(value.shape()));
  }
}

}  // namespace

const graph::Operator& neighbor_operator() {
  static const graph::Operator op{
      {.name = "neighbor",
       .help = "The image whose pixel (x, y) is the source's pixel (x + dx, y + dy). With the "
               "constant border, pixels from outside hold `fill`: one value, or one for each "
               "channel.",
       .parameters = {{"image"},
                      {"dx", ParameterKind::kInteger, NeighborOptions{}.dx},
                      {"dy", ParameterKind::kInteger, NeighborOptions{}.dy},
                      border_parameter(NeighborOptions{}.border),
                      {"fill", ParameterKind::kTensor, std::int64_t{0}}},
       .counterpart = "cv2.copyMakeBorder, then a slice",
       .agreement = "exact"},
      lower_neighbor};
  return op;
}

}  // namespace ops

Tensor neighbor(const Tensor& image, const NeighborOptions& options) {
  return graph::invoke_one(
      ops::neighbor_operator(),
      {image, options.dx, options.dy, ops::border_name(options.border), options.fill});
}

Tensor Neighbors::operator()(std::int64_t dx, std::int64_t dy,
                             std::optional<std::int64_t> channel) const {
  Tensor pixel =
      neighbor(image_, {.dx = dx, .dy = dy, .border = options_.border, .fill = options_.fill});
  if (pixel.rank() == 2) pixel = expand_dims(pixel, {-1});
  if (channel) {
    if (*channel < 0 || *channel >= pixel.shape().back()) {
      refuse("stencil: channel must be from 0 to {}, got {}", pixel.shape().back() - 1, *channel);
    }
    pixel = slice(pixel, {.start = {*channel}, .stop = {*channel + 1}, .axis = {-1}});
  }
  return cast(pixel, ops::arithmetic_type(pixel.dtype()));
}

Tensor stencil(const std::function<Tensor(const std::vector<Neighbors>&)>& function,
               const std::vector<Tensor>& images, const StencilOptions& options) {
  if (!function) refuse("stencil: the function is empty");
  ops::check_images(images);
  std::vector<Neighbors> views;
  views.reserve(images.size());
  for (const Tensor& image : images) views.push_back({image, options});
  const Tensor value = function(views);

  const Tensor& first = images[0];
  ops::check_value(value, first);
  const Tensor result = cast(value, options.dtype.value_or(first.dtype()));
  const bool drops_axis =
      result.rank() == 3 && result.shape().back() == 1 && result.shape() != first.shape();
  return drops_axis ? squeeze(result, {-1}) : result;
}

Tensor stencil(const std::function<Tensor(const Neighbors&)>& function, const Tensor& image,
               const StencilOptions& options) {
  if (!function) refuse("stencil: the function is empty");
  return stencil([&](const std::vector<Neighbors>& views) { return function(views[0]); },
                 std::vector<Tensor>(1, image), options);
}

}  // namespace pixweld
