// How many bytes a call moves between host memory and devices.
#pragma once

#include <vector>

#include "api/bands.hpp"
#include "pixweld/pipeline.hpp"

namespace pixweld::api {

/// Sets the explanation's counts, for a call of `plan` like the one before it. `bands` may be null.
void count_copies(Explanation& explanation, const ir::Plan& plan, const Bands* bands,
                  const runtime::Device& device, const std::vector<Tensor>& inputs);

}  // namespace pixweld::api
