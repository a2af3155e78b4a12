#include "tasks/image_model.hpp"

#include <utility>

#include "base/check.hpp"
#include "onnx/model_operator.hpp"
#include "onnx/network.hpp"
#include "ops/image/image.hpp"
#include "pixweld/image_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::tasks {
namespace {

Tensor batch_from(const Tensor& inputs, std::int64_t first, std::int64_t batch) {
  const graph::OriginScope origin({.op = "batch"});
  ir::Extents shape = graph::extents(inputs);
  const ir::Expr last = std::exchange(shape[0], batch) - 1;
  return graph::map(shape, [&](ir::Indices at) {
    at[0] = ir::min(at[0] + first, last);
    return graph::element(inputs, at);
  });
}

}  // namespace

ImagePort image_port(const Model& model) {
  if (const onnx::Network& network = *detail::Access::state(model).network; network.is_saved) {
    refuse("{} is a saved pipeline, which prepares its own input; run it with model()",
           network.path);
  }
  if (model.inputs().size() != 1) {
    refuse("the model must have one input, the image, but it has {}", model.inputs().size());
  }
  const ModelPort& input = model.inputs().front();
  const Shape& shape = input.shape;
  const auto counts_channels = [&](std::size_t axis) {
    return shape[axis] == 1 || shape[axis] == 3;
  };
  if (shape.size() != 4 || !(counts_channels(1) || counts_channels(3) || shape[1] < 0)) {
    refuse("the model's input '{}' is {}, not [N, C, H, W] or [N, H, W, C] with 1 or 3 channels",
           input.name, shape_text(shape));
  }
  const auto declared = [&](std::size_t axis) {
    return shape[axis] > 0 ? std::optional(shape[axis]) : std::nullopt;
  };
  const bool channels_last = !counts_channels(1) && counts_channels(3);
  return {.dtype = input.dtype,
          .channels_last = channels_last,
          .channels = declared(channels_last ? 3 : 1).value_or(3),
          .batch = declared(0),
          .height = declared(channels_last ? 1 : 2),
          .width = declared(channels_last ? 2 : 3)};
}

void check_statistics_given(const graph::Arguments& arguments, const ImagePort& port) {
  if (is_float(port.dtype) || port.dtype == DType::kUint8) return;
  if (!arguments.has("mean") || !arguments.has("std")) {
    refuse("the model takes {}, so give the mean and std that lead there", dtype_name(port.dtype));
  }
}

Tensor with_model_channels(const Tensor& image, const ImagePort& port, ChannelOrder order) {
  const graph::OriginScope origin({.op = "channels"});
  const ops::Image source(image);
  const ops::Size& size = source.size();
  return graph::map(
      {source.count(), size.height, size.width, port.channels}, [&](const ir::Indices& at) {
        const ops::Pixel pixel = ops::Image::pixel_at(at);
        if (source.channels() < 3) return source.at(pixel.in_channel(0));
        return source.at(order == ChannelOrder::kBgr ? pixel.in_channel(2 - pixel.channel) : pixel);
      });
}

std::vector<std::vector<Tensor>> run_in_batches(const Model& model, const ImagePort& port,
                                                const Tensor& images) {
  const Tensor inputs = cast(port.channels_last ? images : to_nchw(images), port.dtype);
  const std::int64_t count = graph::fixed(graph::extents(inputs).front());
  const std::int64_t batch = port.batch.value_or(count);
  std::vector<std::vector<Tensor>> outputs(model.outputs().size());
  for (std::int64_t first = 0; first < count; first += batch) {
    const Tensor given = batch == count ? inputs : batch_from(inputs, first, batch);
    const std::vector<Tensor> results = onnx::call_uncut(model, {given});
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(results[i]);
  }
  return outputs;
}

}  // namespace pixweld::tasks
