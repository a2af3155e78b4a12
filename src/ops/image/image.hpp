// One view of [H, W], [H, W, C] and [N, H, W, C], which every image operator is written on.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "base/types.hpp"
#include "graph/lowering.hpp"

namespace pixweld::ops {

/// The coordinates of one value. An axis that the image lacks has the coordinate 0.
struct Pixel {
  ir::Expr batch;
  ir::Expr y;
  ir::Expr x;
  ir::Expr channel;

  [[nodiscard]] Pixel moved_to(const ir::Expr& row, const ir::Expr& column) const {
    return {.batch = batch, .y = row, .x = column, .channel = channel};
  }
  [[nodiscard]] Pixel in_channel(const ir::Expr& other) const {
    return {.batch = batch, .y = y, .x = x, .channel = other};
  }
};

/// A height and a width. Either may be known only at run time.
struct Size {
  ir::Expr height;
  ir::Expr width;
};

using PixelFunction = std::function<ir::Expr(const Pixel&)>;

class Image {
 public:
  /// Refuses a tensor whose rank or type is not an image's, and one with no pixels.
  explicit Image(Tensor tensor);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] DType dtype() const { return tensor_.dtype(); }
  [[nodiscard]] bool is_batch() const { return tensor_.rank() == 4; }
  /// 1 for a single image.
  [[nodiscard]] const ir::Expr& count() const { return count_; }
  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] std::int64_t channels() const { return channels_; }

  /// The tensor's own coordinates for a pixel, and the other way round.
  [[nodiscard]] ir::Indices indices_of(const Pixel& pixel) const;
  [[nodiscard]] static Pixel pixel_at(const ir::Indices& at);

  /// The value at a pixel inside the image.
  [[nodiscard]] ir::Expr at(const Pixel& pixel) const;
  [[nodiscard]] ir::Expr at_as(DType dtype, const Pixel& pixel) const;

  /// An image with the same axes and channels.
  [[nodiscard]] Tensor map(const PixelFunction& value) const { return map(size_, value); }
  [[nodiscard]] Tensor map(const Size& size, const PixelFunction& value) const;
  /// An image with other channels. One channel gives [H, W], or [N, H, W, 1] for a batch.
  [[nodiscard]] Tensor map_channels(std::int64_t channels, const PixelFunction& value) const;

  /// A channel's share, as float32, of a parameter that has one value or one for each channel.
  [[nodiscard]] ir::Expr per_channel(std::string_view name, const Tensor& values,
                                     const ir::Expr& channel) const;

 private:
  Tensor tensor_;
  ir::Expr count_ = 1;
  Size size_;
  std::int64_t channels_ = 1;
};

/// Refuses an image with fewer than `least` or more than `most` channels.
void require_channels(const Image& image, std::int64_t least, std::int64_t most);

/// Refuses more than four channels, and any type but `dtypes` if there are some.
Image checked_image(const Tensor& tensor, std::initializer_list<DType> dtypes = {});

/// The value of white in an image of that type: an integer type's greatest, or 1 for floats.
double white_of(DType dtype);

/// The type that arithmetic on an image of that type is done in: int32 or float32.
constexpr DType arithmetic_type(DType dtype) {
  return is_float(dtype) ? DType::kFloat32 : DType::kInt32;
}

/// value / 2^bits, with a half rounded up.
ir::Expr without_fraction(const ir::Expr& value, int bits);

/// A computed value as an element of an image: integers saturate, and round half to even.
ir::Expr to_element(DType dtype, const ir::Expr& value);

/// A parameter that counts pixels. Refuses less than `least`, and more than any image can have.
ir::Expr pixel_count(std::string_view name, std::int64_t value, std::int64_t least = 1);

}  // namespace pixweld::ops
