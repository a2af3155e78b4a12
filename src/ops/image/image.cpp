#include "ops/image/image.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/check.hpp"

namespace pixweld::ops {
namespace {

bool is_image_type(DType dtype) {
  return dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kInt16 ||
         dtype == DType::kFloat16 || dtype == DType::kFloat32;
}

/// The axes that an image of this rank has.
ir::Indices axes_of(int rank, const Pixel& pixel) {
  if (rank == 2) return {pixel.y, pixel.x};
  if (rank == 3) return {pixel.y, pixel.x, pixel.channel};
  return {pixel.batch, pixel.y, pixel.x, pixel.channel};
}

Tensor map_pixels(int rank, const Pixel& sizes, const PixelFunction& value) {
  return graph::map(axes_of(rank, sizes),
                    [&](const ir::Indices& at) { return value(Image::pixel_at(at)); });
}

}  // namespace

Image::Image(Tensor tensor) : tensor_(std::move(tensor)) {
  const int rank = tensor_.rank();
  if (rank < 2 || rank > 4) {
    refuse("an image must be [H, W], [H, W, C] or [N, H, W, C], got the shape {}",
           shape_text(tensor_.shape()));
  }
  if (!is_image_type(dtype())) {
    refuse("an image must be uint8, uint16, int16, float16 or float32, got {}; cast it first",
           dtype_name(dtype()));
  }
  const ir::Extents extents = graph::extents(tensor_);
  for (const ir::Expr& extent : extents) {
    if (graph::violated(extent >= 1)) {
      refuse("the image is empty: its shape is {}", shape_text(tensor_.shape()));
    }
  }
  const Pixel sizes = pixel_at(extents);
  size_ = {.height = sizes.y, .width = sizes.x};
  if (rank >= 3) channels_ = graph::fixed(sizes.channel);
  if (rank == 4) count_ = sizes.batch;
}

ir::Indices Image::indices_of(const Pixel& pixel) const { return axes_of(tensor_.rank(), pixel); }

Pixel Image::pixel_at(const ir::Indices& at) {
  if (at.size() == 4) return {.batch = at[0], .y = at[1], .x = at[2], .channel = at[3]};
  return {.batch = 0, .y = at[0], .x = at[1], .channel = at.size() == 3 ? at[2] : ir::Expr(0)};
}

ir::Expr Image::at(const Pixel& pixel) const { return graph::element(tensor_, indices_of(pixel)); }

ir::Expr Image::at_as(DType dtype, const Pixel& pixel) const { return ir::cast(dtype, at(pixel)); }

Tensor Image::map(const Size& size, const PixelFunction& value) const {
  return map_pixels(tensor_.rank(), {count_, size.height, size.width, channels_}, value);
}

Tensor Image::map_channels(std::int64_t channels, const PixelFunction& value) const {
  const int single_rank = channels == 1 ? 2 : 3;
  return map_pixels(is_batch() ? 4 : single_rank, {count_, size_.height, size_.width, channels},
                    value);
}

ir::Expr Image::per_channel(std::string_view name, const Tensor& values,
                            const ir::Expr& channel) const {
  const bool fits = values.size() == 1 || (values.size() == channels_ &&  //
                                           values.shape().back() == channels_);
  if (!fits) {
    refuse("{} must have one value or one for each channel (the image has {}), got the shape {}{}",
           name, channels_, shape_text(values.shape()),
           values.shape() == Shape{3} && channels_ <= 4 ? "; to_rgb gives any image three channels"
                                                        : "");
  }
  ir::Indices at(values.shape().size(), ir::Expr(0));
  if (values.size() > 1) at.back() = channel;
  return graph::element_as(DType::kFloat32, values, at);
}

void require_channels(const Image& image, std::int64_t least, std::int64_t most) {
  if (image.channels() >= least && image.channels() <= most) return;
  const std::string wanted =
      least == most
          ? fmt::format("{} {}", least, least == 1 ? "channel" : "channels")
          : fmt::format("{} {} {} channels", least, most == least + 1 ? "or" : "to", most);
  refuse("the image must have {} on its last axis, got {}", wanted, image.channels());
}

Image checked_image(const Tensor& tensor, std::initializer_list<DType> dtypes) {
  Image image(tensor);
  require_channels(image, 1, 4);
  if (dtypes.size() != 0 && std::ranges::count(dtypes, image.dtype()) == 0) {
    std::string names;
    for (const DType dtype : dtypes)
      names += fmt::format("{}{}", names.empty() ? "" : " or ", dtype_name(dtype));
    refuse("the image must be {}, got {}; convert it with to_u8 or cast", names,
           dtype_name(image.dtype()));
  }
  return image;
}

double white_of(DType dtype) { return is_float(dtype) ? 1 : ir::highest(dtype).as_double(); }

ir::Expr without_fraction(const ir::Expr& value, int bits) {
  if (bits == 0) return value;
  return (value + ir::integer(value->dtype, std::int64_t{1} << (bits - 1))) >> bits;
}

ir::Expr to_element(DType dtype, const ir::Expr& value) {
  return is_float(dtype) ? ir::cast(dtype, value) : ir::saturate(dtype, value);
}

ir::Expr pixel_count(std::string_view name, std::int64_t value, std::int64_t least) {
  // Leaves room to add three such counts in 32 bits.
  constexpr std::int64_t kMost = std::int64_t{1} << 29;
  if (value < least) refuse("{} must be at least {}, got {}", name, least, value);
  if (value > kMost) refuse("{} must be at most {}, got {}", name, kMost, value);
  return value;
}

}  // namespace pixweld::ops
