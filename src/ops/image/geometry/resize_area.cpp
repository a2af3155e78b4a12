// The mean of what each result pixel covers. OpenCV 4.13 has one rule for whole ratios, one for
// other reductions, and one for when a side grows.
#include <bit>

#include "ops/image/geometry/resampling.hpp"
#include "ops/image/geometry/resize.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

// A block of this many 16-bit values has a sum that fits int32.
constexpr int kLargestBlock = 1 << 15;

/// A sum of neighbours, written out while it is short so that their loads can be joined.
Expr sum_along_row(const Expr& count, const AxisFunction& term) {
  constexpr std::int64_t kWrittenOut = 16;
  const std::int64_t known = ir::as_integer(count).value_or(0);
  if (known < 1 || known > kWrittenOut) return graph::reduce_over(ir::Op::kAdd, count, term);
  Expr total = term(0);
  for (std::int64_t i = 1; i < known; ++i) total = total + term(i);
  return total;
}

/// OpenCV multiplies by the reciprocal in float32, and rounds halves to even.
Expr divide(DType dtype, const Expr& sum, const Expr& count) {
  // Integers give the same where the float32 error is too small to reach a half, or is none.
  const std::int64_t known = ir::as_integer(count).value_or(0);
  if (known > 0 && ir::Interval{-0x1p21, 0x1p21}.contains(sum->range)) {
    if (known % 2 == 1) return to_element(dtype, (sum + known / 2) / known);
    if (std::has_single_bit(static_cast<std::uint64_t>(known))) {
      const int bits = std::countr_zero(static_cast<std::uint64_t>(known));
      return to_element(dtype, (sum + (known / 2 - 1) + ((sum >> bits) & 1)) >> bits);
    }
  }
  return to_element(dtype,
                    ir::cast(DType::kFloat32, sum) * (1.0 / ir::cast(DType::kFloat32, count)));
}

/// The mean of a block of whole pixels. There is no work unless it is `wanted`.
Expr block_mean(const Image& image, const Size& block, const Pixel& pixel, const Expr& wanted) {
  const DType dtype = image.dtype();
  const Expr rows = ir::select(wanted, block.height, 0);
  const Expr sum = graph::reduce_over(ir::Op::kAdd, rows, [&](const Expr& y) {
    return sum_along_row(block.width, [&](const Expr& x) {
      return image.at_as(arithmetic_type(dtype),
                         pixel.moved_to(pixel.y * block.height + y, pixel.x * block.width + x));
    });
  });
  Expr mean = divide(dtype, sum, block.height * block.width);
  if (is_float(dtype) || image.channels() == 2 || image.channels() > 4) return mean;
  // OpenCV's own code for halving rounds halves up.
  const Expr halves = ir::equal(block.height, 2) & ir::equal(block.width, 2);
  return ir::select(halves, to_element(dtype, without_fraction(sum, 2)), mean);
}

/// Each source pixel weighs what is covered of it. Integer weights have `bits` of fraction.
AxisFilter coverage(const Scaling& scaling, DType sum_type, int bits) {
  // OpenCV ignores a pixel of which no more than this is covered.
  constexpr double kSliver = 1e-3;
  const Expr step = scaling.step();
  const auto begin = [=](const Expr& at) {
    const Expr exact = as_float64(at) * step;
    const Expr next = ir::unary(ir::Op::kCeil, exact);
    return ir::select(next - exact > kSliver, exact, next);
  };
  const auto end = [=](const Expr& at) {
    const Expr exact = as_float64(at) * step + step;
    return ir::select(exact - floor_of(exact) > kSliver, exact, floor_of(exact));
  };
  // A stretch touches up to two more pixels than its whole part, or one if the rest is 1/n.
  const Expr rest = scaling.source % scaling.result;
  const Expr partial =
      ir::select(ir::equal(scaling.result % ir::max(rest, 1), 0), Expr(1), Expr(2));
  const Windows windows(scaling, scaling.source / scaling.result + ir::min(rest, 1) * partial,
                        begin);
  return {windows, [&](const Expr& at, const Expr& position) {
            // Rounding the running total, not each weight, keeps the errors from adding up.
            const auto before = [&](const Expr& edge) {
              const Expr share =
                  (ir::clamp(as_float64(edge), begin(at), end(at)) - begin(at)) / step;
              return is_float(sum_type)
                         ? share
                         : ir::saturate(sum_type, share * static_cast<double>(1 << bits));
            };
            return ir::cast(sum_type, before(position + 1) - before(position));
          }};
}

PixelFunction covered_mean(const Image& image, const Size& size, const Expr& wanted) {
  constexpr int kAcrossBits = 22;
  const DType dtype = image.dtype();
  const bool is_bytes = dtype == DType::kUint8;
  const DType integers = is_bytes ? DType::kInt32 : DType::kInt64;
  const DType sum_type = is_float(dtype) ? DType::kFloat32 : integers;
  // For 32-bit sums, the rows' means keep four bits of fraction.
  const int dropped_bits = is_bytes ? kAcrossBits - 4 : 0;
  const int down_bits = is_bytes ? 19 : 22;
  const AxisFilter columns = coverage(across(image, size), sum_type, kAcrossBits);
  const AxisFilter rows = coverage(down(image, size), sum_type, down_bits);
  return [=](const Pixel& pixel) {
    const auto row_mean = [&](const Expr& y) {
      const auto at = [&](const Expr& x) { return image.at(pixel.moved_to(y, x)); };
      return without_fraction(columns.sum(pixel.x, at), dropped_bits);
    };
    const int bits = is_float(dtype) ? 0 : kAcrossBits - dropped_bits + down_bits;
    return to_element(dtype, without_fraction(rows.sum(pixel.y, row_mean, wanted), bits));
  };
}

}  // namespace

PixelFunction resize_area(const Image& image, const Size& size) {
  const Size& source = image.size();
  const Size block{.height = source.height / size.height, .width = source.width / size.width};
  const Expr shrinks = (size.height <= source.height) & (size.width <= source.width);
  const Expr in_blocks = ir::equal(source.height % size.height, 0) &
                         ir::equal(source.width % size.width, 0) &
                         (block.height * block.width <= kLargestBlock);
  const PixelFunction covered = covered_mean(image, size, shrinks & !in_blocks);
  const PixelFunction grown = resize_linear(image, size, Interpolation::kArea);
  // With sizes given at run time all three are compiled, and the unwanted sums loop zero times.
  return [=](const Pixel& pixel) {
    return ir::select(in_blocks, block_mean(image, block, pixel, in_blocks),
                      ir::select(shrinks, covered(pixel), grown(pixel)));
  };
}

}  // namespace pixweld::ops
