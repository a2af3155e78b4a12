// The 4:2:0 planes that video encoders take.
#include "ops/image/color/yuv.hpp"

namespace pixweld {
namespace ops {
namespace {

class Encoder {
 public:
  explicit Encoder(const graph::Arguments& arguments)
      : image_(image_to_encode(arguments)), coding_(arguments) {}

  [[nodiscard]] Tensor luma() const { return plane(image_, 0, 1); }

  /// `count` channels, from U (1) or V (2) on.
  [[nodiscard]] Tensor chroma(int first, int count) const {
    const Image corners(image_.map(chroma_size(image_.size()), [&](const Pixel& block) {
      return image_.at(block.moved_to(block.y * 2, block.x * 2));
    }));
    return plane(corners, first, count);
  }

 private:
  [[nodiscard]] Tensor plane(const Image& rgb, int first, int count) const {
    return rgb.map_channels(count, [&](const Pixel& pixel) {
      const Color yuv = coding_.to_yuv(color_at(rgb, pixel));
      return to_element(DType::kUint8, channel_of(yuv, pixel.channel + first));
    });
  }

  Image image_;
  YuvCoding coding_;
};

const graph::Operator& to_nv12_operator() {
  static const graph::Operator op{
      {.name = "to_nv12",
       .help = "The planes of a uint8 RGB or RGBA image: `y` is [H, W] and `uv` is [h, w, 2], "
               "where h and w are half of H and W, rounded up. A 2x2 block takes the chroma of its "
               "top left pixel.",
       .parameters = yuv_parameters({{"image"}}),
       .results = {"y", "uv"},
       .counterpart = "cv2.cvtColor with COLOR_RGB2YUV_I420, with U and V interleaved",
       .agreement = kYuvAgreement},
      [](const graph::Arguments& arguments) {
        const Encoder encoder(arguments);
        return std::vector{encoder.luma(), encoder.chroma(1, 2)};
      }};
  return op;
}

const graph::Operator& to_i420_operator() {
  static const graph::Operator op{
      {.name = "to_i420",
       .help = "As to_nv12, with an [h, w] plane for each of U and V.",
       .parameters = yuv_parameters({{"image"}}),
       .results = {"y", "u", "v"},
       .counterpart = "cv2.cvtColor with COLOR_RGB2YUV_I420",
       .agreement = kYuvAgreement},
      [](const graph::Arguments& arguments) {
        const Encoder encoder(arguments);
        return std::vector{encoder.luma(), encoder.chroma(1, 1), encoder.chroma(2, 1)};
      }};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> yuv_output_operators() {
  return {&to_nv12_operator(), &to_i420_operator()};
}

}  // namespace ops

Nv12Planes to_nv12(const Tensor& image, const YuvOptions& options) {
  const std::vector<Tensor> planes =
      graph::invoke(ops::to_nv12_operator(), ops::yuv_arguments({image}, options));
  return {.y = planes[0], .uv = planes[1]};
}

YuvPlanes to_i420(const Tensor& image, const YuvOptions& options) {
  const std::vector<Tensor> planes =
      graph::invoke(ops::to_i420_operator(), ops::yuv_arguments({image}, options));
  return {.y = planes[0], .u = planes[1], .v = planes[2]};
}

}  // namespace pixweld
