// What the YOLO exporters record in a model's metadata. The values are Python literals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pixweld/model.hpp"

namespace pixweld::tasks {

struct KeypointShape {
  std::int64_t points = 0;
  /// For each point: x, y, and perhaps its visibility.
  std::int64_t values = 0;
};

/// No points, unless it is a pose model.
KeypointShape keypoint_shape(const Model& model);
/// The height and width that it was exported for, or nothing.
std::vector<std::int64_t> exported_size(const Model& model);
/// The classes' names in order, or nothing.
std::vector<std::string> recorded_names(const Model& model);
/// Refuses the exports whose outputs have a layout's shape but another meaning.
void require_upright_raw_boxes(const Model& model);

}  // namespace pixweld::tasks
