#include <algorithm>
#include <array>

#include "base/check.hpp"
#include "io/labels.hpp"
#include "onnx/traits.hpp"
#include "ops/image/geometry/resize.hpp"
#include "ops/image/image.hpp"
#include "ops/parameters.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/image_ops.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"
#include "tasks/image_model.hpp"
#include "tasks/registry.hpp"

namespace pixweld {
namespace tasks {
namespace {

Tensor scale_to_cover(const ops::Image& image, const ops::Size& least) {
  const graph::OriginScope origin({.op = "resize"});
  const ops::Size size = ops::covering_size(image.size(), least);
  return image.map(size, ops::resize_antialiased(image, size, Interpolation::kLinear));
}

/// torchvision scales to 256 and keeps the middle 224. Other sizes keep that proportion.
Tensor scale_and_crop(const ops::Image& image, const ImagePort& port) {
  constexpr std::int64_t kScaled = 256;
  constexpr std::int64_t kKept = 224;
  const std::int64_t height = port.height.value_or(port.width.value_or(kKept));
  const std::int64_t width = port.width.value_or(height);
  const auto with_margin = [](std::int64_t side) {
    return ops::pixel_count("the model's input size",
                            std::min(side, kMaxElements) * kScaled / kKept);
  };
  const ops::Size least{.height = with_margin(height), .width = with_margin(width)};
  return center_crop(scale_to_cover(image, least), {.width = width, .height = height});
}

/// One of ImageNet's statistics, which are for RGB in 0..1, for this image type and model.
Tensor imagenet(const std::array<double, 3>& rgb, DType image, const ImagePort& port,
                ChannelOrder order) {
  const double white = ops::white_of(image);
  if (port.channels == 1) return (rgb[0] + rgb[1] + rgb[2]) / 3 * white;
  if (order == ChannelOrder::kBgr) return {rgb[2] * white, rgb[1] * white, rgb[0] * white};
  return {rgb[0] * white, rgb[1] * white, rgb[2] * white};
}

NormalizeOptions statistics(const graph::Arguments& arguments, DType image, const ImagePort& port) {
  const auto order = arguments.choice<ChannelOrder>("model_order");
  check_statistics_given(arguments, port);
  NormalizeOptions result;
  if (is_float(port.dtype)) {
    result = {.mean = imagenet({0.485, 0.456, 0.406}, image, port, order),
              .std = imagenet({0.229, 0.224, 0.225}, image, port, order)};
  } else if (port.dtype == DType::kUint8) {
    // A model that takes bytes has its normalisation inside.
    result = {.mean = 0.0, .std = ops::white_of(image) / 255};
  }
  if (arguments.has("mean")) result.mean = arguments.tensor("mean");
  if (arguments.has("std")) result.std = arguments.tensor("std");
  return result;
}

/// The model's outputs as float32 [count, classes].
Tensor class_scores(const std::vector<Tensor>& outputs, std::int64_t batch, std::int64_t count) {
  const Tensor& first = outputs.front();
  const Shape& shape = first.shape();
  const std::int64_t classes = first.size() / batch;
  const bool one_list_an_image = classes > 1 && classes * batch == first.size() &&
                                 std::ranges::count(shape, classes) > 0 &&
                                 (batch == 1 || shape.front() == batch);
  if (!one_list_an_image || !is_float(first.dtype())) {
    refuse("the model is no classifier: its first output is {} {}, not a score for each class",
           dtype_name(first.dtype()), shape_text(shape));
  }
  const Tensor all = reshape(outputs.size() == 1 ? first : concat(outputs), {-1, classes});
  return cast(all.shape().front() == count ? all : slice(all, {.start = {0}, .stop = {count}}),
              DType::kFloat32);
}

std::vector<Tensor> lower_classify(const graph::Arguments& arguments) {
  const ops::Image image = ops::checked_image(arguments.tensor("image"));
  const Model& model = arguments.model("model");
  const ImagePort port = image_port(model);
  const std::int64_t top = arguments.integer("top");
  const std::int64_t count = graph::fixed(image.count());
  if (top < 1) refuse("top must be at least 1, got {}", top);

  Tensor pixels = port.channels == 1 ? gray(image.tensor()) : image.tensor();
  pixels = scale_and_crop(ops::Image(pixels), port);
  pixels = with_model_channels(pixels, port, arguments.choice<ChannelOrder>("model_order"));
  pixels = normalize(pixels, statistics(arguments, image.dtype(), port));
  Tensor scores =
      class_scores(run_in_batches(model, port, pixels).front(), port.batch.value_or(count), count);
  if (!onnx::ends_in_softmax(model)) scores = softmax(scores);

  const std::int64_t classes = scores.shape().back();
  if (arguments.has("labels")) {
    const std::size_t lines = io::read_labels(arguments.text("labels")).size();
    if (lines != static_cast<std::size_t>(classes)) {
      refuse("{} has {} labels, but the model has {} classes; it should name one on each line",
             arguments.text("labels"), lines, classes);
    }
  }
  if (!image.is_batch()) scores = reshape(scores, {classes});
  const TopK best = top_k(scores, {.k = std::min(top, classes)});
  return {best.values, best.indices};
}

}  // namespace

const graph::Operator& classify_operator() {
  static const graph::Operator op{
      {.name = "classify",
       .help = "The `top` likeliest classes, best first. The image is prepared as torchvision "
               "does for ImageNet, at the size, layout and type that the model takes: an "
               "antialiased resize, a centre crop, and normalisation. `mean` and `std` are in the "
               "model's channel order and the image's own units (0..255 for uint8, 0..65535 for "
               "uint16, 0..1 for floats). Softmax is applied unless the model ends in one. "
               "`labels` is a text file that names one class on each line.",
       .parameters = {{"image"},
                      {"model", ParameterKind::kModel},
                      {"labels", ParameterKind::kText, Argument()},
                      {"top", ParameterKind::kInteger, ClassifyOptions{}.top},
                      ops::choice_parameter("model_order", kOrderNames),
                      {"mean", ParameterKind::kTensor, Argument()},
                      {"std", ParameterKind::kTensor, Argument()}},
       .results = {"scores", "indices"}},
      lower_classify};
  return op;
}

}  // namespace tasks

Classification classify(const Tensor& image, const Model& model, const ClassifyOptions& options) {
  const bool labelled = !options.labels.empty();
  const std::vector<Tensor> results = graph::invoke(
      tasks::classify_operator(),
      {image, model, labelled ? Argument(options.labels) : Argument(), options.top,
       ops::choice_name(tasks::kOrderNames, options.model_order), options.mean, options.std});
  Classification classification{.scores = results[0], .indices = results[1]};
  if (labelled) classification.class_names = io::read_labels(options.labels);
  return classification;
}

}  // namespace pixweld
