// RGB from the layouts of cameras and video decoders. Each pixel takes its block's chroma as it is.
#include "base/check.hpp"
#include "ops/image/color/yuv.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

Image plane_argument(const graph::Arguments& arguments, std::string_view name,
                     std::int64_t most_channels = 1) {
  const Tensor& tensor = arguments.tensor(name);
  if (tensor.dtype() != DType::kUint8) {
    refuse("{} must be uint8, got {}", name, dtype_name(tensor.dtype()));
  }
  Image plane(tensor);
  if (plane.channels() > most_channels) {
    refuse("{} must have at most {} on its last axis, which counts channels, got the shape {}",
           name, most_channels, shape_text(tensor.shape()));
  }
  return plane;
}

/// A chroma plane, with `values` for each block of the luma's pixels.
Image chroma_argument(const graph::Arguments& arguments, std::string_view name, const Image& luma,
                      std::int64_t values) {
  Image plane = plane_argument(arguments, name, values);
  const Size size = chroma_size(luma.size());
  const Expr fits = ir::equal(plane.count(), luma.count()) &
                    ir::equal(plane.size().height, size.height) &
                    ir::equal(plane.size().width * plane.channels(), size.width * values);
  if (graph::violated(fits)) {
    Shape wanted{graph::fixed(size.height), graph::fixed(size.width)};
    if (values > 1 || luma.is_batch()) wanted.push_back(values);
    if (luma.is_batch()) wanted.insert(wanted.begin(), graph::fixed(luma.count()));
    refuse("with y of the shape {}, {} must be {}, got {}", shape_text(luma.tensor().shape()), name,
           shape_text(wanted), shape_text(plane.tensor().shape()));
  }
  return plane;
}

/// Part of a one-channel array as a plane. `place` gives the array's pixel for each of the plane's.
Image view_of(const Image& array, const Size& size, std::int64_t channels,
              const std::function<Pixel(const Pixel&)>& place) {
  ir::Extents shape{size.height, size.width, channels};
  if (array.is_batch()) shape.insert(shape.begin(), array.count());
  return Image(graph::map(shape, [&](const ir::Indices& at) {
    return array.at(place(Image::pixel_at(at)).in_channel(0));
  }));
}

/// The luma of an array that holds a whole frame.
Image luma_of(const Image& frame, bool needs_even_height) {
  const auto& [rows, width] = frame.size();
  const Expr whole_rows = needs_even_height ? ir::equal(rows % 3, 0) : !ir::equal(rows % 3, 1);
  if (graph::violated(whole_rows & ir::equal(width % 2, 0))) {
    refuse(
        "a frame in one array must be [3 H / 2, W] with an even W, got the shape {}; give the "
        "planes apart for other sizes",
        shape_text(frame.tensor().shape()));
  }
  return view_of(frame, {ir::max(rows * 2 / 3, 1), width}, 1,
                 [](const Pixel& pixel) { return pixel; });
}

/// The pairs of bytes in an array's rows, from row `top` on, as two channels.
Image pairs_of(const Image& array, const Expr& top, const Size& size) {
  if (array.channels() == 2) return array;
  return view_of(array, size, 2, [&](const Pixel& pixel) {
    return pixel.moved_to(pixel.y + top, pixel.x * 2 + pixel.channel);
  });
}

Tensor decode(const graph::Arguments& arguments, const Image& luma,
              const std::function<Color(const Pixel&)>& yuv_at) {
  const YuvCoding coding(arguments);
  return luma.map_channels(3, [&](const Pixel& pixel) {
    const Color rgb = coding.to_rgb(yuv_at(pixel.in_channel(0)));
    return to_element(DType::kUint8, channel_of(rgb, pixel.channel));
  });
}

/// One channel of a chroma plane.
struct Chroma {
  Image plane;
  int channel = 0;
};

Tensor decode_planes(const graph::Arguments& arguments, const Image& luma, const Chroma& u,
                     const Chroma& v) {
  return decode(arguments, luma, [&](const Pixel& pixel) {
    const Pixel block = pixel.moved_to(pixel.y / 2, pixel.x / 2);
    return Color{luma.at_as(DType::kInt32, pixel),
                 u.plane.at_as(DType::kInt32, block.in_channel(u.channel)),
                 v.plane.at_as(DType::kInt32, block.in_channel(v.channel))};
  });
}

/// `name` is that of the chroma plane, "uv" or "vu".
std::vector<Tensor> lower_semiplanar(const graph::Arguments& arguments, std::string_view name) {
  const Image first = plane_argument(arguments, "y");
  const bool apart = arguments.has(name);
  const Image luma = apart ? first : luma_of(first, false);
  const Size size = chroma_size(luma.size());
  const Image pairs = apart ? pairs_of(chroma_argument(arguments, name, luma, 2), 0, size)
                            : pairs_of(first, luma.size().height, size);
  const int u = name == "uv" ? 0 : 1;
  return {decode_planes(arguments, luma, {pairs, u}, {pairs, 1 - u})};
}

std::vector<Tensor> lower_from_i420(const graph::Arguments& arguments) {
  const Image first = plane_argument(arguments, "y");
  if (arguments.has("u") != arguments.has("v")) refuse("give both u and v, or neither");
  if (arguments.has("u")) {
    const Image u = chroma_argument(arguments, "u", first, 1);
    return {decode_planes(arguments, first, {u}, {chroma_argument(arguments, "v", first, 1)})};
  }
  const Image luma = luma_of(first, true);
  const Size size = chroma_size(luma.size());
  // Each row of the array holds two rows of chroma, and V may start in the middle of one.
  const auto plane = [&](const Expr& rows_before) {
    return view_of(first, size, 1, [&](const Pixel& pixel) {
      const Expr row = rows_before + pixel.y;
      return pixel.moved_to(luma.size().height + row / 2, row % 2 * size.width + pixel.x);
    });
  };
  const Image u = plane(0);
  return {decode_planes(arguments, luma, {u}, {plane(size.height)})};
}

std::vector<Tensor> lower_from_yuyv(const graph::Arguments& arguments) {
  const Image frame = plane_argument(arguments, "frame", 2);
  if (frame.channels() != 2 || graph::violated(ir::equal(frame.size().width % 2, 0))) {
    refuse("frame must be [H, W, 2] with an even W, got the shape {}",
           shape_text(frame.tensor().shape()));
  }
  return {decode(arguments, frame, [&](const Pixel& pixel) {
    const auto chroma = [&](int which) {
      return frame.at_as(DType::kInt32,
                         pixel.moved_to(pixel.y, pixel.x / 2 * 2 + which).in_channel(1));
    };
    return Color{frame.at_as(DType::kInt32, pixel), chroma(0), chroma(1)};
  })};
}

ParameterInfo optional_plane(const char* name) {
  return optional_parameter(name, ParameterKind::kTensor);
}

const graph::Operator& from_nv12_operator() {
  static const graph::Operator op{
      {.name = "from_nv12",
       .help = "RGB from uint8 planes: `y` is [H, W], and `uv` is [h, w, 2] or [h, 2 w], where h "
               "and w are half of H and W, rounded up. Without `uv`, `y` is one [3 H / 2, W] array "
               "of both planes. In a batch, every plane has four axes. At limited range, luma "
               "below 16 counts as 16.",
       .parameters = yuv_parameters({{"y"}, optional_plane("uv")}),
       .counterpart = "cv2.cvtColor with COLOR_YUV2RGB_NV12, or cv2.cvtColorTwoPlane",
       .agreement = kYuvAgreement},
      [](const graph::Arguments& arguments) { return lower_semiplanar(arguments, "uv"); }};
  return op;
}

const graph::Operator& from_nv21_operator() {
  static const graph::Operator op{
      {.name = "from_nv21",
       .help = "As from_nv12, for chroma with V before U.",
       .parameters = yuv_parameters({{"y"}, optional_plane("vu")}),
       .counterpart = "cv2.cvtColor with COLOR_YUV2RGB_NV21, or cv2.cvtColorTwoPlane",
       .agreement = kYuvAgreement},
      [](const graph::Arguments& arguments) { return lower_semiplanar(arguments, "vu"); }};
  return op;
}

const graph::Operator& from_i420_operator() {
  static const graph::Operator op{
      {.name = "from_i420",
       .help = "As from_nv12, with an [h, w] plane for each of U and V. Without them, `y` is one "
               "[3 H / 2, W] array of all three planes, and H and W are even.",
       .parameters = yuv_parameters({{"y"}, optional_plane("u"), optional_plane("v")}),
       .counterpart = "cv2.cvtColor with COLOR_YUV2RGB_I420",
       .agreement = kYuvAgreement},
      lower_from_i420};
  return op;
}

const graph::Operator& from_yuyv_operator() {
  static const graph::Operator op{
      {.name = "from_yuyv",
       .help = "RGB from a uint8 4:2:2 frame of the shape [H, W, 2], whose rows run Y U Y V. W is "
               "even; crop the result for an odd width.",
       .parameters = yuv_parameters({{"frame"}}),
       .counterpart = "cv2.cvtColor with COLOR_YUV2RGB_YUYV",
       .agreement = kYuvAgreement},
      lower_from_yuyv};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> yuv_input_operators() {
  return {&from_nv12_operator(), &from_nv21_operator(), &from_i420_operator(),
          &from_yuyv_operator()};
}

}  // namespace ops

Tensor from_nv12(const Tensor& y, const Tensor& uv, const YuvOptions& options) {
  return graph::invoke_one(ops::from_nv12_operator(), ops::yuv_arguments({y, uv}, options));
}

Tensor from_nv12(const Tensor& frame, const YuvOptions& options) {
  return from_nv12(frame, Tensor(), options);
}

Tensor from_nv21(const Tensor& y, const Tensor& vu, const YuvOptions& options) {
  return graph::invoke_one(ops::from_nv21_operator(), ops::yuv_arguments({y, vu}, options));
}

Tensor from_nv21(const Tensor& frame, const YuvOptions& options) {
  return from_nv21(frame, Tensor(), options);
}

Tensor from_i420(const Tensor& y, const Tensor& u, const Tensor& v, const YuvOptions& options) {
  return graph::invoke_one(ops::from_i420_operator(), ops::yuv_arguments({y, u, v}, options));
}

Tensor from_i420(const Tensor& frame, const YuvOptions& options) {
  return from_i420(frame, Tensor(), Tensor(), options);
}

Tensor from_yuyv(const Tensor& frame, const YuvOptions& options) {
  return graph::invoke_one(ops::from_yuyv_operator(), ops::yuv_arguments({frame}, options));
}

}  // namespace pixweld
