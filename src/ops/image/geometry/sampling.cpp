#include "ops/image/geometry/sampling.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "ops/image/border.hpp"
#include "ops/image/geometry/resampling.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

/// Two positions along an axis, and their weights in fixed point.
struct Pair {
  Expr low;
  Expr high;
  Expr low_weight;
  Expr high_weight;
};

/// The pixels on either side of a position, which may be outside the image.
Pair pair_around(const Expr& position, int bits) {
  const Expr low = position >> bits;
  const Expr fraction = position & ((1 << bits) - 1);
  return {
      .low = low, .high = low + 1, .low_weight = (1 << bits) - fraction, .high_weight = fraction};
}

/// The nearest two neighbours inside the image, so that all four loads share one address. With the
/// constant border, the weight that they lack is the fill's.
Pair pair_inside(const Expr& position, const Expr& length, int bits, Border border) {
  const int one = 1 << bits;
  const Expr gap = ir::min(length - 1, 1);
  const Expr low = ir::clamp(position >> bits, 0, length - 1 - gap);
  const Expr offset = position - low * one;
  if (border == Border::kReplicate) {
    const Expr weight = ir::clamp(offset, 0, one);
    return {.low = low, .high = low + gap, .low_weight = one - weight, .high_weight = weight};
  }
  const auto tent = [&](const Expr& near) {
    return ir::clamp(ir::min(one + near, one - near), 0, one);
  };
  return {.low = low,
          .high = low + gap,
          .low_weight = tent(offset),
          .high_weight = tent(offset - one) * gap};
}

Expr mix(const Pair& pair, const AxisFunction& value_at) {
  const Expr low = value_at(pair.low);
  return low * ir::cast(low->dtype, pair.low_weight) +
         value_at(pair.high) * ir::cast(low->dtype, pair.high_weight);
}

/// A float's weights are scaled first, so that the largest values don't overflow.
Pair scaled(Pair pair, int bits) {
  const double unit = 1.0 / (1 << bits);
  pair.low_weight = ir::cast(DType::kFloat32, pair.low_weight) * unit;
  pair.high_weight = ir::cast(DType::kFloat32, pair.high_weight) * unit;
  return pair;
}

}  // namespace

void require_addressable(const Image& image) {
  constexpr int kLongest = (1 << 19) - 1;
  for (const Expr& side : {image.size().width, image.size().height}) {
    if (graph::violated(side <= kLongest)) {
      refuse("the image's sides must be at most {} pixels, got {}", kLongest, graph::fixed(side));
    }
  }
}

Expr rounded_position(const Expr& value, int limit) {
  const Expr bound = ir::real(value->dtype, limit);
  const Expr bounded = ir::select(value > 0.0 - bound, ir::min(value, bound), 0.0 - bound);
  return ir::saturate(DType::kInt32, bounded);
}

Expr sample_linear(const Image& image, const Pixel& position, int bits, Border border,
                   const Expr& fill) {
  const DType dtype = image.dtype();
  const DType sum_type = arithmetic_type(dtype);
  // Not for floats, where a NaN at the edge would spread outwards through weights of 0.
  const bool stays_inside =
      !is_float(dtype) && (border == Border::kConstant || border == Border::kReplicate);
  const auto pair_for = [&](const Expr& at, const Expr& length) {
    if (stays_inside) return pair_inside(at, length, bits, border);
    return is_float(dtype) ? scaled(pair_around(at, bits), bits) : pair_around(at, bits);
  };
  const Pair rows = pair_for(position.y, image.size().height);
  const Pair columns = pair_for(position.x, image.size().width);

  // Rows are rounded only as far as 32-bit sums need.
  const int value_bits = 8 * static_cast<int>(dtype_size(dtype));
  const int dropped_bits = is_float(dtype) ? 0 : std::max(value_bits + 2 * bits - 31, 0);
  const bool has_fill = stays_inside && border == Border::kConstant;
  // Measured from the fill, whatever lies outside adds nothing.
  const Expr origin = has_fill ? ir::cast(sum_type, fill) : 0;
  const Expr sum = mix(rows, [&](const Expr& y) {
    const Expr row = mix(columns, [&](const Expr& x) {
      const Pixel pixel = position.moved_to(y, x);
      if (stays_inside) return image.at_as(sum_type, pixel) - origin;
      return ir::cast(sum_type, bordered_at(image, pixel, border, fill));
    });
    return without_fraction(row, dropped_bits);
  });
  if (is_float(dtype)) return ir::cast(dtype, sum);
  // A mean of the type's values needs no saturation.
  return ir::cast(dtype, without_fraction(sum, 2 * bits - dropped_bits) + origin);
}

}  // namespace pixweld::ops
