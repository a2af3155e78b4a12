// Conversions between representations of colour. Images are as in image_ops.hpp.
#pragma once

#include <cstdint>

#include "pixweld/tensor.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

/// Luma of RGB or RGBA; a grey image keeps its values. [H, W, C] gives [H, W], and a batch gives
/// [N, H, W, 1].
Tensor gray(const Tensor& image);

/// Exchanges red and blue. Alpha stays where it is.
Tensor swap_rb(const Tensor& image);

/// From grey, grey with alpha, RGB or RGBA. Alpha is dropped.
Tensor to_rgb(const Tensor& image);
/// From the same. An image without alpha becomes opaque.
Tensor to_rgba(const Tensor& image);

/// For uint8, hue is 0..179 in steps of two degrees. For floats it is in degrees, and saturation
/// is 0..1.
Tensor to_hsv(const Tensor& image);
Tensor from_hsv(const Tensor& image);

/// Y, Cb and Cr, in that order, as in JPEG files: BT.601 at full range.
Tensor to_ycbcr(const Tensor& image);
Tensor from_ycbcr(const Tensor& image);

enum class YuvMatrix : std::uint8_t { kBt601, kBt709, kBt2020 };

enum class YuvRange : std::uint8_t {
  kLimited,  ///< Luma is 16..235, and chroma 16..240.
  kFull,
};

struct YuvOptions {
  YuvMatrix matrix = YuvMatrix::kBt601;
  YuvRange range = YuvRange::kLimited;
};

/// RGB from uint8 planes: `y` is [H, W], and `uv` is [h, w, 2] or [h, 2 w], where h and w are half
/// of H and W, rounded up. In a batch, every plane has four axes.
Tensor from_nv12(const Tensor& y, const Tensor& uv, const YuvOptions& options = {});
/// RGB from one [3 H / 2, W] array that holds the planes in turn.
Tensor from_nv12(const Tensor& frame, const YuvOptions& options = {});

/// The same, with V before U.
Tensor from_nv21(const Tensor& y, const Tensor& vu, const YuvOptions& options = {});
Tensor from_nv21(const Tensor& frame, const YuvOptions& options = {});

/// The same, with an [h, w] plane for each of U and V.
Tensor from_i420(const Tensor& y, const Tensor& u, const Tensor& v, const YuvOptions& options = {});
Tensor from_i420(const Tensor& frame, const YuvOptions& options = {});

/// RGB from [H, W, 2], whose rows run Y U Y V.
Tensor from_yuyv(const Tensor& frame, const YuvOptions& options = {});

struct Nv12Planes {
  Tensor y;
  Tensor uv;
};

struct YuvPlanes {
  Tensor y;
  Tensor u;
  Tensor v;
};

/// From uint8 RGB or RGBA. A 2x2 block takes the chroma of its top left pixel, as in OpenCV.
Nv12Planes to_nv12(const Tensor& image, const YuvOptions& options = {});
YuvPlanes to_i420(const Tensor& image, const YuvOptions& options = {});

/// Chroma at half the width and height, at half the width, or for every pixel.
enum class Subsampling : std::uint8_t { k420, k422, k444 };

struct FromYuvOptions {
  YuvMatrix matrix = YuvMatrix::kBt601;
  YuvRange range = YuvRange::kLimited;
  Subsampling subsampling = Subsampling::k420;
  /// 8 for uint8 planes, and 9 to 16 for uint16 ones.
  std::int64_t bits = 8;
};

/// uint8 RGB from a video decoder's three planes. Halved sizes are rounded up.
/// As the argument of a pipeline or a stream, the result joins that graph, and is never stored.
Tensor from_yuv(const Tensor& y, const Tensor& u, const Tensor& v,
                const FromYuvOptions& options = {});

struct ToYuvOptions {
  YuvMatrix matrix = YuvMatrix::kBt601;
  YuvRange range = YuvRange::kLimited;
  Subsampling subsampling = Subsampling::k420;
};

/// A video encoder's planes, from uint8 RGB or RGBA. A block takes the mean of its chroma.
YuvPlanes to_yuv(const Tensor& image, const ToYuvOptions& options = {});

/// The colours of a sensor's top left 2x2 block, row by row.
enum class BayerPattern : std::uint8_t { kRggb, kBggr, kGrbg, kGbrg };

struct DemosaicOptions {
  BayerPattern pattern = BayerPattern::kRggb;
};

/// RGB from a sensor's one channel, by bilinear interpolation.
Tensor demosaic(const Tensor& image, const DemosaicOptions& options = {});

}  // namespace pixweld
#pragma GCC visibility pop
