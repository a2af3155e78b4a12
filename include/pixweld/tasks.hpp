// Whole jobs: preparation, a network and the reading of its output, as one graph.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pixweld/model.hpp"
#include "pixweld/tensor.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

enum class ChannelOrder : std::uint8_t { kRgb, kBgr };

struct ClassifyOptions {
  /// The path of a text file with one line for each of the model's classes.
  std::string labels{};
  /// How many classes to give, if the model has that many.
  std::int64_t top = 5;
  ChannelOrder model_order = ChannelOrder::kRgb;
  /// One value, or one for each of the model's channels in the model's order, in the image's own
  /// units. Left out, they are ImageNet's.
  Tensor mean{};
  Tensor std{};
};

struct ClassScore {
  std::int64_t index = 0;
  /// The index as text when there are no labels.
  std::string label;
  float score = 0;
};

/// The likeliest classes, best first. The tensors are [top], or [N, top] for a batch.
struct Classification {
  Tensor scores;   ///< float32
  Tensor indices;  ///< int64
  /// Every class's name, by index; or empty.
  std::vector<std::string> class_names{};

  /// Reads the classes of one image of the batch.
  [[nodiscard]] std::vector<ClassScore> classes(std::int64_t image = 0) const;
};

/// Prepares the image as torchvision does for ImageNet, at the size, layout and type that the model
/// takes, and runs the model. Applies softmax unless the model ends in one.
Classification classify(const Tensor& image, const Model& model,
                        const ClassifyOptions& options = {});

/// How a detector's outputs are read.
enum class DetectionLayout : std::uint8_t {
  kDecoded,  ///< Scores [N, boxes, 1 + classes], background first, and corners [N, boxes, 4] in
             ///< 0..1
  kYolov5,   ///< [N, boxes, 5 + classes]
  kYolov8,   ///< [N, 4 + classes, boxes]
  kYunet,
};

enum class Fit : std::uint8_t { kLetterbox, kStretch };

/// What is left out takes the layout's default.
struct DetectOptions {
  DetectionLayout layout = DetectionLayout::kDecoded;
  /// The path of a text file with one line for each class. It may leave out the background.
  std::string labels{};
  /// The score that a box must exceed.
  Tensor min_score{};
  /// A box goes if its intersection over union with a better one of its class exceeds this.
  Tensor iou{};
  std::int64_t max_detections = 100;
  std::optional<Fit> fit{};
  std::optional<ChannelOrder> model_order{};
  /// As in ClassifyOptions.
  Tensor mean{};
  Tensor std{};
};

/// One object, in the source's pixels.
struct Detection {
  std::array<float, 4> box{};  ///< x1, y1, x2, y2
  float score = 0;
  std::int64_t index = 0;
  /// The index as text when there are no labels.
  std::string label{};
  std::vector<std::array<float, 2>> keypoints{};
};

/// The objects, best first. Rows from `count` on are padding: -1 in `indices`, and 0 in the others.
/// A batch adds a first axis to each tensor.
struct Detections {
  Tensor boxes;      ///< float32 [max_detections, 4], clipped to the image
  Tensor scores;     ///< float32 [max_detections]
  Tensor indices;    ///< int64 [max_detections]: the model's classes, background included
  Tensor keypoints;  ///< float32 [max_detections, points, 2], perhaps with 0 points
  Tensor count;      ///< int64 []
  /// Every class's name, by index; or empty.
  std::vector<std::string> class_names{};

  /// Reads the detections in one image of the batch.
  [[nodiscard]] std::vector<Detection> objects(std::int64_t image = 0) const;
};

/// Fits the image to the model, runs it, decodes its boxes and suppresses those that overlap.
Detections detect(const Tensor& image, const Model& model, const DetectOptions& options = {});

namespace detail {
/// Detections::class_names: `labels`, checked against the model and with the background added if
/// they leave it out; or without them, the names that the model records.
std::vector<std::string> detection_labels(const Model& model, DetectionLayout layout,
                                          const std::vector<std::string>& labels = {});
}  // namespace detail

/// A uint8 copy of one image, in colour, with each box, its keypoints, label and score. It reads
/// the image and draws on the host, so it cannot be part of a pipeline.
Tensor draw_detections(const Tensor& image, const std::vector<Detection>& detections);

}  // namespace pixweld
#pragma GCC visibility pop
