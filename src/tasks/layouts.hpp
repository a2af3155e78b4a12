// How each kind of detector's outputs are read.
#pragma once

#include <array>
#include <functional>

#include "pixweld/tasks.hpp"

namespace pixweld::tasks {

/// In DetectionLayout's order.
inline constexpr std::array kLayoutNames{"decoded", "yolov5", "yolov8", "yunet"};

/// What a layout's models are trained with and usually run with. Levels are for uint8 images.
struct LayoutDefaults {
  Fit fit = Fit::kLetterbox;
  ChannelOrder order = ChannelOrder::kRgb;
  double mean = 0;
  double std = 1;
  double min_score = 0;
  double iou = 0;
};

LayoutDefaults layout_defaults(DetectionLayout layout);

/// A model's outputs, in graph order, for so many images of this size.
struct Predictions {
  const Model& model;
  std::vector<Tensor> outputs;
  std::int64_t images = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Every box that a model proposes, in the pixels of its input.
struct Proposals {
  Tensor corners;  ///< float32 [images, boxes, 4]
  Tensor scores;   ///< float32 [images, boxes]: that of the box's best class
  /// Integers of [images, boxes]: that class, counted from Reading::first_class. Left out where
  /// there is only one.
  Tensor classes{};
  Tensor keypoints{};  ///< float32 [images, boxes, points, 2], or left out
};

struct Reading {
  /// The background included, where the model has it.
  std::int64_t classes = 1;
  /// 1 where class 0 is the background.
  std::int64_t first_class = 0;
  /// Needs a lowering in progress.
  std::function<Proposals()> decode;
};

/// Refuses outputs that don't have the layout, and says which layout they have.
Reading read_as(DetectionLayout layout, const Predictions& predictions);

}  // namespace pixweld::tasks
