// A tensor's value between its elements, at a position that is data.
#pragma once

#include <cstdint>

#include "graph/lowering.hpp"

namespace pixweld::ops {

enum class Filter : std::uint8_t { kLinear, kNearest, kCubic };
/// What lies outside: zeros, the nearest element, or a reflection about the outer edge or the
/// centre of the last element.
enum class Outside : std::uint8_t { kZeros, kNearest, kReflectAtEdge, kReflectAtCentre };

struct Interpolation {
  Filter filter = Filter::kLinear;
  Outside outside = Outside::kZeros;
};

/// `x` holds floats and is not empty. `leading` are whole coordinates, and `position` has a float
/// of x's type for each of the other axes.
ir::Expr interpolate(const Tensor& x, const ir::Indices& leading,
                     const std::vector<ir::Expr>& position, const Interpolation& method);

}  // namespace pixweld::ops
