// The arithmetic between RGB and video, for each matrix and range.
#pragma once

#include "ops/image/color/color.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld::ops {

inline constexpr const char* kYuvAgreement =
    "exact for BT.601 at limited range, which is all that OpenCV has";

/// An operator's planes, then its parameters `matrix` and `range`; and a call's arguments for them.
std::vector<ParameterInfo> yuv_parameters(std::vector<ParameterInfo> planes);
std::vector<Argument> yuv_arguments(std::vector<Argument> planes, const YuvOptions& options);

/// The argument `image`. Refuses anything but uint8 RGB or RGBA.
Image image_to_encode(const graph::Arguments& arguments);

/// The size of a 4:2:0 frame's chroma planes.
Size chroma_size(const Size& luma);

/// Colours are int32 from 0 to 255. Results are int32 too, and still to be saturated.
class YuvCoding {
 public:
  /// From the arguments `matrix` and `range`. to_rgb() takes samples of `bits` bits.
  explicit YuvCoding(const graph::Arguments& arguments, int bits = 8);

  [[nodiscard]] Color to_rgb(const Color& yuv) const;
  [[nodiscard]] Color to_yuv(const Color& rgb) const;
  /// The mean's colour, from the sum of 2^`halvings` pixels, of which there are at most four.
  [[nodiscard]] Color mean_to_yuv(const Color& sum, int halvings) const;

 private:
  /// A row for each result, in fixed point.
  using Matrix = std::array<std::array<int, 3>, 3>;

  int black_ = 0;
  int extra_bits_ = 0;
  Matrix to_rgb_{};
  Matrix to_yuv_{};
};

}  // namespace pixweld::ops
