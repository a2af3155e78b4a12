// An image as linear light, with the statistics of its luminance. These are integers, so they don't
// depend on the order of the pixels, nor on how a frame is split between devices.
#pragma once

#include "ops/image/image.hpp"

namespace pixweld::ops {

class Scene {
 public:
  /// Refuses anything but float16 or float32 with 1 to 4 channels.
  explicit Scene(const Tensor& tensor);

  [[nodiscard]] const Image& image() const { return image_; }
  /// 1 or 3. A further channel is alpha.
  [[nodiscard]] std::int64_t colors() const { return image_.channels() < 3 ? 1 : 3; }
  [[nodiscard]] bool has_alpha() const { return colors() < image_.channels(); }

  /// The pixel's own channel as float32, with straight alpha.
  [[nodiscard]] ir::Expr color(const Pixel& pixel) const;
  /// With the weights of BT.709. A channel that is negative, NaN or infinite counts as 0.
  [[nodiscard]] ir::Expr luminance(const Pixel& pixel) const;
  /// Whether statistics count the pixel: it has no such channel, and is not black.
  [[nodiscard]] ir::Expr counts(const Pixel& pixel) const;

  /// [N, H, W], from a function of the pixel.
  [[nodiscard]] Tensor map_pixels(const PixelFunction& value) const;
  /// [N]: one over the geometric mean of the luminances that count, or 1 if none does.
  [[nodiscard]] Tensor inverse_log_average() const;
  /// [N]: the greatest luminance that counts, or 0.
  [[nodiscard]] Tensor brightest() const;

 private:
  Image image_;
};

}  // namespace pixweld::ops
