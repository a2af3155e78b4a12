// Labelled boxes, drawn in host memory, where a picture is on its way to an encoder.
#pragma once

#include <cstdint>
#include <span>

#include "pixweld/tasks.hpp"

namespace pixweld::tasks {

/// Packed RGB or RGBA pixels.
struct Canvas {
  std::span<std::uint8_t> pixels;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 3;
};

/// Draws each box with its keypoints, label and score. Earlier ones end up on top.
void draw(const Canvas& canvas, std::span<const Detection> detections);

}  // namespace pixweld::tasks
