// Reading and drawing detections, which evaluates them.
#include "base/check.hpp"
#include "base/types.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/filter_ops.hpp"
#include "pixweld/tasks.hpp"
#include "tasks/drawing.hpp"

namespace pixweld {
namespace {

/// The image's bytes as RGB or RGBA. Grey is repeated.
std::vector<std::uint8_t> color_bytes(const Tensor& image, std::size_t channels) {
  std::vector<std::uint8_t> bytes =
      (image.dtype() == DType::kUint8 ? image : to_u8(image)).values<std::uint8_t>();
  if (channels >= 3) return bytes;
  std::vector<std::uint8_t> colored;
  colored.reserve(bytes.size() / channels * (channels + 2));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    colored.insert(colored.end(), i % channels == 0 ? 3 : 1, bytes[i]);
  }
  return colored;
}

}  // namespace

std::vector<Detection> Detections::objects(std::int64_t image) const {
  if (image < 0 || image >= count.size()) {
    refuse("there is no image {} in a batch of {}", image, count.size());
  }
  eval({boxes, scores, indices, keypoints, count});
  const std::vector<float> all_boxes = boxes.values<float>();
  const std::vector<float> all_scores = scores.values<float>();
  const std::vector<std::int64_t> all_indices = indices.values<std::int64_t>();
  const std::vector<float> all_points = keypoints.values<float>();
  const auto first = static_cast<std::size_t>(image * (scores.size() / count.size()));
  const auto found =
      static_cast<std::size_t>(count.values<std::int64_t>()[static_cast<std::size_t>(image)]);

  std::vector<Detection> result;
  for (std::size_t at = first; at < first + found; ++at) {
    Detection detection{.score = all_scores.at(at), .index = all_indices.at(at)};
    const auto index = static_cast<std::size_t>(detection.index);
    detection.label = index < class_names.size() ? class_names[index] : std::to_string(index);
    for (std::size_t i = 0; i < 4; ++i) detection.box.at(i) = all_boxes.at(4 * at + i);
    const std::size_t values = all_points.size() / all_scores.size();
    for (std::size_t i = at * values; i < (at + 1) * values; i += 2) {
      detection.keypoints.push_back({all_points.at(i), all_points.at(i + 1)});
    }
    result.push_back(std::move(detection));
  }
  return result;
}

Tensor draw_detections(const Tensor& image, const std::vector<Detection>& detections) {
  const Shape& shape = image.shape();
  const std::int64_t given = shape.size() == 3 ? shape[2] : 1;
  if (shape.size() < 2 || shape.size() > 3 || given > 4 || image.size() == 0) {
    refuse("draw_detections: the image must be [H, W], or [H, W, C] with 1 to 4 channels, got {}",
           shape_text(shape));
  }
  const auto pixels = std::make_shared<std::vector<std::uint8_t>>(
      color_bytes(image, static_cast<std::size_t>(given)));
  const std::int64_t channels = given < 3 ? given + 2 : given;
  tasks::draw({.pixels = *pixels, .height = shape[0], .width = shape[1], .channels = channels},
              detections);
  return borrow({.data = pixels->data(), .shape = {shape[0], shape[1], channels}}, pixels);
}

}  // namespace pixweld
