// Non-maximum suppression, for lowerings.
#pragma once

#include <cstdint>

#include "pixweld/tensor.hpp"

namespace pixweld::ops {

struct SuppressOptions {
  /// The most boxes to keep from each list of scores.
  std::int64_t capacity = 0;
  /// One number. A box goes if its intersection over union with a better, kept one exceeds it.
  Tensor iou{};
  /// One number, which a candidate's score must exceed; or left out.
  Tensor min_score{};
  /// Integers of [images, boxes], and then only boxes with equal labels compete; or left out.
  Tensor labels{};
};

struct Survivors {
  /// int32 [images, lists, capacity]: the positions of the kept boxes, best first, and then -1.
  Tensor positions;
  /// int32 [images, lists]: how many there are.
  Tensor counts;
};

/// Greedy suppression as ONNX defines it, for each list by itself. `corners` is [images, boxes, 4]:
/// two opposite corners, both as (x, y) or both as (y, x). `scores` is [images, lists, boxes]. Of
/// equal scores the earlier box wins, and a box whose score is NaN is never kept.
Survivors suppress(const Tensor& corners, const Tensor& scores, const SuppressOptions& options);

}  // namespace pixweld::ops
