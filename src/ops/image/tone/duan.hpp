// The global operator of Duan and Qiu, "Fast Tone Mapping for High Dynamic Range Images" (2004).
#pragma once

#include "ops/image/tone/scene.hpp"

namespace pixweld::ops {

/// Each pixel's display level, from 0 to 1. The numbers are float32.
PixelFunction duan_levels(const Scene& scene, const ir::Expr& offset, const ir::Expr& equalization);

}  // namespace pixweld::ops
