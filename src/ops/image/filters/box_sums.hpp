#pragma once

#include "ops/image/filters/window.hpp"

namespace pixweld::ops {

/// The sum of each window, exact for integers, at a cost that hardly grows with its size.
Field box_sums(const Field& source, std::int64_t height, std::int64_t width, Border border);

}  // namespace pixweld::ops
