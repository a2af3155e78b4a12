// The three planes that video codecs give and take, at each subsampling and depth.
#include "base/check.hpp"
#include "ops/image/color/yuv.hpp"
#include "ops/parameters.hpp"

namespace pixweld {
namespace ops {
namespace {

constexpr std::array kSubsamplings{"420", "422", "444"};

/// The pixels that share a chroma sample.
struct ChromaBlock {
  explicit ChromaBlock(const graph::Arguments& arguments)
      : height(arguments.choice<Subsampling>("subsampling") == Subsampling::k420 ? 2 : 1),
        width(arguments.choice<Subsampling>("subsampling") == Subsampling::k444 ? 1 : 2) {}

  [[nodiscard]] Size blocks_in(const Size& size) const {
    return {(size.height + (height - 1)) / height, (size.width + (width - 1)) / width};
  }

  int height;
  int width;
};

std::vector<ParameterInfo> planar_parameters(std::vector<ParameterInfo> tensors) {
  std::vector<ParameterInfo> parameters = yuv_parameters(std::move(tensors));
  parameters.push_back(choice_parameter("subsampling", kSubsamplings));
  return parameters;
}

template <typename Options>
std::vector<Argument> planar_arguments(std::vector<Argument> tensors, const Options& options) {
  std::vector<Argument> arguments =
      yuv_arguments(std::move(tensors), {.matrix = options.matrix, .range = options.range});
  arguments.emplace_back(choice_name(kSubsamplings, options.subsampling));
  return arguments;
}

std::vector<Tensor> lower_from_yuv(const graph::Arguments& arguments) {
  const std::int64_t bits = integer_between(arguments, "bits", 8, 16);
  const auto plane = [&](std::string_view name) {
    const DType wanted = bits == 8 ? DType::kUint8 : DType::kUint16;
    if (const DType given = arguments.tensor(name).dtype(); given != wanted) {
      refuse("with bits={}, {} must be {}, got {}", bits, name, dtype_name(wanted),
             dtype_name(given));
    }
    Image image(arguments.tensor(name));
    require_channels(image, 1, 1);
    return image;
  };
  const Image luma = plane("y");
  const ChromaBlock block(arguments);
  const auto chroma = [&](std::string_view name) {
    Image image = plane(name);
    const Size size = block.blocks_in(luma.size());
    if (graph::violated(ir::equal(image.count(), luma.count()) &
                        ir::equal(image.size().height, size.height) &
                        ir::equal(image.size().width, size.width))) {
      Shape wanted{graph::fixed(size.height), graph::fixed(size.width)};
      if (luma.is_batch()) wanted = {graph::fixed(luma.count()), wanted[0], wanted[1], 1};
      refuse("with y of the shape {} and subsampling {}, {} must be {}, got {}",
             shape_text(luma.tensor().shape()), arguments.text("subsampling"), name,
             shape_text(wanted), shape_text(image.tensor().shape()));
    }
    return image;
  };
  const Image u = chroma("u");
  const Image v = chroma("v");

  const YuvCoding coding(arguments, static_cast<int>(bits));
  const auto sample = [&](const Image& image, const Pixel& pixel) {
    // Bits above the stated ones would overflow the sums.
    return ir::min(image.at_as(DType::kInt32, pixel.in_channel(0)), (1 << bits) - 1);
  };
  return {luma.map_channels(3, [&](const Pixel& pixel) {
    const Pixel shared = pixel.moved_to(pixel.y / block.height, pixel.x / block.width);
    const Color rgb = coding.to_rgb({sample(luma, pixel), sample(u, shared), sample(v, shared)});
    return to_element(DType::kUint8, channel_of(rgb, pixel.channel));
  })};
}

std::vector<Tensor> lower_to_yuv(const graph::Arguments& arguments) {
  const Image image = image_to_encode(arguments);
  const YuvCoding coding(arguments);
  const ChromaBlock block(arguments);
  const Image luma(image.map_channels(1, [&](const Pixel& pixel) {
    return to_element(DType::kUint8, coding.to_yuv(color_at(image, pixel))[0]);
  }));
  const auto chroma = [&](std::size_t which) {
    return luma.map(block.blocks_in(image.size()), [&](const Pixel& pixel) {
      Color sum{0, 0, 0};
      for (int i = 0; i < block.height * block.width; ++i) {
        // A block that hangs over the edge counts the last row or column twice.
        const Color color = color_at(
            image, pixel.moved_to(
                       ir::min(pixel.y * block.height + i / block.width, image.size().height - 1),
                       ir::min(pixel.x * block.width + i % block.width, image.size().width - 1)));
        for (std::size_t channel = 0; channel < 3; ++channel)
          sum[channel] = sum[channel] + color[channel];
      }
      const int halvings = block.height / 2 + block.width / 2;
      return to_element(DType::kUint8, coding.mean_to_yuv(sum, halvings)[which]);
    });
  };
  return {luma.tensor(), chroma(1), chroma(2)};
}

const graph::Operator& from_yuv_operator() {
  static const graph::Operator op = [] {
    std::vector<ParameterInfo> parameters = planar_parameters({{"y"}, {"u"}, {"v"}});
    parameters.push_back({"bits", ParameterKind::kInteger, std::int64_t{8}});
    return graph::Operator{
        {.name = "from_yuv",
         .help = "uint8 RGB from a video decoder's three planes. `u` and `v` have half the width "
                 "and height of `y` (420), half its width (422) or its size (444); halves are "
                 "rounded up. The planes are uint8, or uint16 with `bits` from 9 to 16. As the "
                 "argument of a pipeline or a stream, the result joins that graph, and is never "
                 "stored.",
         .parameters = parameters,
         .counterpart = "cv2.cvtColor with COLOR_YUV2RGB_I420",
         .agreement = kYuvAgreement},
        lower_from_yuv};
  }();
  return op;
}

const graph::Operator& to_yuv_operator() {
  static const graph::Operator op{
      {.name = "to_yuv",
       .help = "A video encoder's three planes, as from_yuv takes them, from a uint8 RGB or RGBA "
               "image. Unlike in to_i420, a block takes the mean of its pixels' chroma, so thin "
               "coloured lines survive.",
       .parameters = planar_parameters({{"image"}}),
       .results = {"y", "u", "v"},
       .counterpart = "cv2.cvtColor with COLOR_RGB2YUV_I420",
       .agreement = "exact for luma, and for the chroma of blocks of one colour"},
      lower_to_yuv};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> yuv_planar_operators() {
  return {&from_yuv_operator(), &to_yuv_operator()};
}

}  // namespace ops

Tensor from_yuv(const Tensor& y, const Tensor& u, const Tensor& v, const FromYuvOptions& options) {
  std::vector<Argument> arguments = ops::planar_arguments({y, u, v}, options);
  arguments.emplace_back(options.bits);
  return graph::invoke_one(ops::from_yuv_operator(), std::move(arguments));
}

YuvPlanes to_yuv(const Tensor& image, const ToYuvOptions& options) {
  const std::vector<Tensor> planes =
      graph::invoke(ops::to_yuv_operator(), ops::planar_arguments({image}, options));
  return {.y = planes[0], .u = planes[1], .v = planes[2]};
}

}  // namespace pixweld
