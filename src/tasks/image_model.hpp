// A model that takes images, and how images are handed to it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graph/operator.hpp"
#include "pixweld/tasks.hpp"

namespace pixweld::tasks {

/// In ChannelOrder's order.
inline constexpr std::array kOrderNames{"rgb", "bgr"};

/// What a model's input declares. Sizes that it leaves open are missing.
struct ImagePort {
  DType dtype = DType::kFloat32;
  bool channels_last = false;
  std::int64_t channels = 3;
  std::optional<std::int64_t> batch{};
  std::optional<std::int64_t> height{};
  std::optional<std::int64_t> width{};
};

/// Refuses a model unless its one input is [N, C, H, W] or [N, H, W, C], with 1 or 3 channels.
ImagePort image_port(const Model& model);

/// Refuses to guess the arguments `mean` and `std` for a model that takes neither floats nor bytes.
void check_statistics_given(const graph::Arguments& arguments, const ImagePort& port);

/// Any image as [N, H, W, C], with the model's channels in its order. Alpha is dropped, and grey is
/// repeated. For a model of one channel, the image must be grey already.
Tensor with_model_channels(const Tensor& image, const ImagePort& port, ChannelOrder order);

/// Each of the model's outputs for [N, H, W, C] images of its size, in its type and layout. A model
/// with a fixed batch size runs as often as it takes, and gives one tensor for each run; the last
/// image fills up the last run.
std::vector<std::vector<Tensor>> run_in_batches(const Model& model, const ImagePort& port,
                                                const Tensor& images);

}  // namespace pixweld::tasks
