// What the ways of resizing share: positions and weights along one axis.
#pragma once

#include <functional>
#include <optional>

#include "ops/image/image.hpp"

namespace pixweld::ops {

using AxisFunction = std::function<ir::Expr(const ir::Expr&)>;

inline ir::Expr as_float64(const ir::Expr& value) { return ir::cast(DType::kFloat64, value); }
inline ir::Expr as_int64(const ir::Expr& value) { return ir::cast(DType::kInt64, value); }
inline ir::Expr floor_of(const ir::Expr& value) { return ir::unary(ir::Op::kFloor, value); }

/// The lengths of one axis, before and after.
struct Scaling {
  ir::Expr source;
  ir::Expr result;

  /// Source pixels for each result pixel, in float64 and rounded as in OpenCV.
  [[nodiscard]] ir::Expr step() const;
  /// The same, if both lengths are fixed and it is a whole number.
  [[nodiscard]] std::optional<std::int64_t> whole_step() const;
  /// Where OpenCV places the centre of result pixel `at` for a filter of `taps`, in float64.
  [[nodiscard]] ir::Expr centre(const Image& image, int taps, const ir::Expr& at) const;
};

inline Scaling across(const Image& image, const Size& size) {
  return {.source = image.size().width, .result = size.width};
}
inline Scaling down(const Image& image, const Size& size) {
  return {.source = image.size().height, .result = size.height};
}

/// Has the host work out an int32 for each of `count` positions, and returns the look-up. The
/// values are clamped in the table, so that kernels need not clamp them.
AxisFunction tabulate(const ir::Expr& count, const ir::Expr& low, const ir::Expr& high,
                      const AxisFunction& value);

/// Keys' cubic convolution kernel at a distance of at least 0. `slope` is its slope at 1.
ir::Expr cubic_weight(const ir::Expr& distance, double slope);

/// The source positions that each result position mixes. All windows have one length, and lie
/// inside the image.
class Windows {
 public:
  /// Each result position needs at most `length` source positions, from `first(at)` on.
  Windows(const Scaling& scaling, const ir::Expr& length, AxisFunction first);

  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  [[nodiscard]] const ir::Expr& length() const { return length_; }
  /// For host tables only.
  [[nodiscard]] ir::Expr start(const ir::Expr& at) const;

 private:
  Scaling scaling_;
  ir::Expr length_;
  AxisFunction first_;
};

/// A weighted sum over each window.
class AxisFilter {
 public:
  /// `weight(at, position)` is tabulated, and its type is that of the sums.
  AxisFilter(const Windows& windows,
             const std::function<ir::Expr(const ir::Expr&, const ir::Expr&)>& weight);

  /// The sum for result position `at`, or 0 with no work unless `wanted`.
  [[nodiscard]] ir::Expr sum(const ir::Expr& at, const AxisFunction& source_at,
                             const ir::Expr& wanted = ir::integer(DType::kBool, 1)) const;

 private:
  ir::Expr length_;
  AxisFunction start_;
  Tensor weights_;
};

}  // namespace pixweld::ops
