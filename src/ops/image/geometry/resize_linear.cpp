// Bilinear interpolation between the four nearest pixels, as OpenCV 4.13 computes it.
#include <array>

#include "ops/image/geometry/resampling.hpp"
#include "ops/image/geometry/resize.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

constexpr int kByteWeightBits = 11;
constexpr int kWordWeightBits = 20;

/// A source position as a whole number and a float32 fraction.
struct Place {
  Expr whole;
  Expr fraction;
};

Expr fraction_of(const Expr& value) { return ir::cast(DType::kFloat32, value - floor_of(value)); }

Place place_of(const Image& image, const Scaling& scaling, Interpolation method, const Expr& at) {
  if (method == Interpolation::kLinear) {
    const Expr centre = scaling.centre(image, 2, at);
    return {.whole = ir::cast(DType::kInt32, floor_of(centre)), .fraction = fraction_of(centre)};
  }
  // The share of the result pixel that reaches past the source pixel under its start.
  const Expr first = floor_of(as_float64(at) * scaling.step());
  const Expr growth = as_float64(scaling.result) / as_float64(scaling.source);
  const Expr past = ir::cast(DType::kFloat32, as_float64(at + 1) - (first + 1.0) * growth);
  return {.whole = ir::cast(DType::kInt32, first), .fraction = fraction_of(ir::max(past, 0.0))};
}

/// The higher neighbour's weight: float32, or in fixed point for an integer image.
Expr weight_for(DType dtype, const Expr& fraction) {
  const auto fixed_point = [](const Expr& share, int bits) {
    return ir::saturate(DType::kInt32, share * static_cast<double>(1 << bits));
  };
  if (is_float(dtype)) return fraction;
  if (dtype != DType::kUint8) return fixed_point(fraction, kWordWeightBits);
  // The lower one's is in the upper half. Each is rounded by itself, so they need not sum to one.
  return fixed_point(fraction, kByteWeightBits) +
         (fixed_point(1.0 - fraction, kByteWeightBits) << 16);
}

/// The two source positions around a result position, and how they are mixed.
struct Neighbours {
  Expr low;
  Expr high;
  Expr weight;
};

using NeighbourFunction = std::function<Neighbours(const Expr&)>;

/// Each centre falls on a source pixel's, or halfway between two.
NeighbourFunction at_whole_steps(DType dtype, std::int64_t step) {
  const Expr weight = weight_for(dtype, ir::real(DType::kFloat32, step % 2 == 0 ? 0.5 : 0));
  return [=](const Expr& at) {
    return Neighbours{
        .low = at * step + (step - 1) / 2, .high = at * step + step / 2, .weight = weight};
  };
}

/// With `doubles_edges`, the outermost pixel is mixed with itself. Otherwise it takes the whole
/// weight, which keeps the neighbours a constant distance apart.
NeighbourFunction from_tables(const Image& image, const Scaling& scaling, Interpolation method,
                              bool doubles_edges) {
  const Expr last = scaling.source - 1;
  const Expr gap = ir::min(last, 1);
  const AxisFunction lows =
      tabulate(scaling.result, doubles_edges ? -1 : 0, doubles_edges ? last : last - gap,
               [&](const Expr& at) { return place_of(image, scaling, method, at).whole; });
  const Tensor weights = graph::host_table({scaling.result}, [&](const ir::Indices& at) {
    const auto [whole, fraction] = place_of(image, scaling, method, at[0]);
    const Expr inside = ir::select(whole < 0, 0.0, ir::select(whole < last, fraction, 1.0));
    return weight_for(image.dtype(), doubles_edges ? fraction : inside);
  });
  return [=](const Expr& at) {
    const Expr low = lows(at);
    return Neighbours{.low = ir::max(low, 0),
                      .high = doubles_edges ? ir::min(low + 1, last) : low + gap,
                      .weight = graph::element(weights, {at})};
  };
}

/// Top left, top right, bottom left, bottom right.
using Corners = std::array<Expr, 4>;

Expr mix_bytes(const Corners& corners, const Expr& across, const Expr& down) {
  const auto of_low = [](const Expr& weights) { return (weights >> 16) & 0xfff; };
  const auto of_high = [](const Expr& weights) { return weights & 0xfff; };
  const Expr top = corners[0] * of_low(across) + corners[1] * of_high(across);
  const Expr bottom = corners[2] * of_low(across) + corners[3] * of_high(across);
  return (((of_low(down) * (top >> 4)) >> 16) + ((of_high(down) * (bottom >> 4)) >> 16) + 2) >> 2;
}

/// Values carry four bits of fraction, and weights multiply in two halves, so 32 bits are enough.
Expr mix_words(const Corners& corners, const Expr& across, const Expr& down) {
  constexpr int kHalf = kWordWeightBits / 2;
  const auto mix = [](const Expr& low, const Expr& high, const Expr& weight) {
    const Expr step = high - low;
    const Expr fine = (step * (weight & ((1 << kHalf) - 1))) >> kHalf;
    return low + without_fraction(step * (weight >> kHalf) + fine, kHalf);
  };
  const Expr top = mix(corners[0] * 16, corners[1] * 16, across);
  const Expr bottom = mix(corners[2] * 16, corners[3] * 16, across);
  return without_fraction(mix(top, bottom, down), 4);
}

Expr mix_floats(const Corners& corners, const Expr& across, const Expr& down) {
  const auto mix = [](const Expr& low, const Expr& high, const Expr& weight) {
    return low == high ? low : low * (1.0 - weight) + high * weight;
  };
  return mix(mix(corners[0], corners[1], across), mix(corners[2], corners[3], across), down);
}

/// What the mixes of integers come to when every weight is 0, a half or 1.
Expr mean_of(const Corners& corners) {
  if (corners[0] == corners[3]) return corners[0];
  return without_fraction((corners[0] + corners[1]) + (corners[2] + corners[3]), 2);
}

/// OpenCV halves an image by averaging. With two channels alone that differs from interpolating:
/// it rounds halves to even.
Expr with_even_halving(const Expr& mixed, const Corners& corners, const Size& source,
                       const Size& result) {
  const Expr halves =
      ir::equal(source.height, result.height * 2) & ir::equal(source.width, result.width * 2);
  const Expr sum = corners[0] + corners[1] + corners[2] + corners[3];
  return ir::select(halves, (sum + 1 + ((sum >> 2) & 1)) >> 2, mixed);
}

}  // namespace

PixelFunction resize_linear(const Image& image, const Size& size, Interpolation method) {
  const DType dtype = image.dtype();
  bool all_whole = true;
  const auto neighbours = [&](const Scaling& scaling, bool doubles_edges) {
    const auto step = method == Interpolation::kLinear ? scaling.whole_step() : std::nullopt;
    all_whole = all_whole && step;
    return step ? at_whole_steps(dtype, *step) : from_tables(image, scaling, method, doubles_edges);
  };
  const NeighbourFunction columns = neighbours(across(image, size), false);
  // Above and below the image OpenCV mixes a row with itself, which rounds bytes differently.
  const NeighbourFunction rows = neighbours(down(image, size), dtype == DType::kUint8);
  return [=](const Pixel& pixel) {
    const Neighbours x = columns(pixel.x);
    const Neighbours y = rows(pixel.y);
    const auto at = [&](const Expr& row, const Expr& column) {
      return image.at_as(arithmetic_type(dtype), pixel.moved_to(row, column));
    };
    const Corners corners{at(y.low, x.low), at(y.low, x.high), at(y.high, x.low),
                          at(y.high, x.high)};
    if (is_float(dtype)) return to_element(dtype, mix_floats(corners, x.weight, y.weight));
    const auto mix = dtype == DType::kUint8 ? mix_bytes : mix_words;
    Expr mixed = all_whole ? mean_of(corners) : mix(corners, x.weight, y.weight);
    if (dtype == DType::kUint8 && image.channels() == 2) {
      mixed = with_even_halving(mixed, corners, image.size(), size);
    }
    return to_element(dtype, mixed);
  };
}

}  // namespace pixweld::ops
