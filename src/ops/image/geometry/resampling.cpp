#include "ops/image/geometry/resampling.hpp"

#include <utility>

namespace pixweld::ops {

using ir::Expr;

Expr Scaling::step() const { return 1.0 / (as_float64(result) / as_float64(source)); }

std::optional<std::int64_t> Scaling::whole_step() const {
  // Further out, float32 positions are no longer exact.
  constexpr std::int64_t kLongest = std::int64_t{1} << 22;
  const auto from = ir::as_integer(source);
  const auto to = ir::as_integer(result);
  if (!from || !to || *from % *to != 0 || *from > kLongest) return std::nullopt;
  const std::int64_t ratio = *from / *to;
  // A few ratios, 49 the first, don't survive OpenCV's two divisions.
  return step()->value.real == static_cast<double>(ratio) ? std::optional(ratio) : std::nullopt;
}

Expr Scaling::centre(const Image& image, int taps, const Expr& at) const {
  // OpenCV's own code narrows positions to float32, and that shows in a wide image. Its x86 builds
  // give some images to IPP, which keeps them in float64.
  const bool suits_ipp =
      image.dtype() != DType::kUint8 && image.channels() != 2 && image.channels() <= 4;
  const Expr shorter = ir::min(image.size().height, image.size().width);
  const Expr exact = (as_float64(at) + 0.5) * step() - 0.5;
  const Expr narrowed = as_float64(ir::cast(DType::kFloat32, exact));
  return suits_ipp ? ir::select(shorter >= taps, exact, narrowed) : narrowed;
}

AxisFunction tabulate(const Expr& count, const Expr& low, const Expr& high,
                      const AxisFunction& value) {
  const Tensor table = graph::host_table({count}, [&](const ir::Indices& at) {
    return ir::clamp(ir::cast(DType::kInt32, value(at[0])), low, high);
  });
  return [table, range = ir::Interval{low->range.low, high->range.high}](const Expr& at) {
    const Expr entry = graph::element(table, {at});
    return entry->op == ir::Op::kLoad ? ir::load(entry->id, entry->dtype, entry->operands, range)
                                      : entry;
  };
}

Expr cubic_weight(const Expr& distance, double slope) {
  const Expr inner = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1.0;
  const Expr outer = (((distance - 5.0) * distance + 8.0) * distance - 4.0) * slope;
  return ir::select(distance < 1.0, inner, ir::select(distance < 2.0, outer, 0.0));
}

Windows::Windows(const Scaling& scaling, const Expr& length, AxisFunction first)
    : scaling_(scaling), length_(ir::clamp(length, 1, scaling.source)), first_(std::move(first)) {}

Expr Windows::start(const Expr& at) const {
  return ir::clamp(ir::cast(DType::kInt32, first_(at)), 0, scaling_.source - length_);
}

AxisFilter::AxisFilter(const Windows& windows,
                       const std::function<Expr(const Expr&, const Expr&)>& weight)
    : length_(windows.length()),
      start_(tabulate(windows.scaling().result, 0, windows.scaling().source - length_,
                      [&](const Expr& at) { return windows.start(at); })),
      // Taps outermost, so that neighbouring pixels read neighbouring weights.
      weights_(graph::host_table({length_, windows.scaling().result}, [&](const ir::Indices& at) {
        return weight(at[1], windows.start(at[1]) + at[0]);
      })) {}

Expr AxisFilter::sum(const Expr& at, const AxisFunction& source_at, const Expr& wanted) const {
  const Expr start = start_(at);
  return graph::reduce_over(ir::Op::kAdd, ir::select(wanted, length_, 0), [&](const Expr& tap) {
    return ir::cast(weights_.dtype(), source_at(start + tap)) * graph::element(weights_, {tap, at});
  });
}

}  // namespace pixweld::ops
