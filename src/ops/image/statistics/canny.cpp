// Canny's edges: two stencils that find the ridges of the gradient, and a Kernel that follows them.
#include "base/check.hpp"
#include "graph/requirements.hpp"
#include "ir/stencil.hpp"
#include "kernels/statistics.hpp"
#include "ops/image/border.hpp"
#include "ops/image/image.hpp"
#include "ops/image/statistics/operators.hpp"
#include "ops/parameters.hpp"
#include "pixweld/statistics_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

// A gradient is stored as four times its magnitude, plus one of these.
constexpr int kAcross = 0;
constexpr int kDown = 1;
constexpr int kDownRight = 2;
constexpr int kDownLeft = 3;
constexpr int kDirections = 4;

/// With `l2`, the magnitude is the square of the length.
struct Gradient {
  Expr x;
  Expr y;
  Expr magnitude;
};

Expr absolute(const Expr& value) { return ir::max(value, 0 - value); }

Gradient sobel_at(const Image& image, const Pixel& pixel, bool l2) {
  const auto at = [&](int down, int across) {
    const Pixel neighbour = pixel.moved_to(pixel.y + down, pixel.x + across);
    return ir::cast(DType::kInt32, bordered_at(image, neighbour, Border::kReplicate, {}));
  };
  const auto slope = [&](int row) { return at(row, 1) - at(row, -1); };
  const auto smooth = [&](int row) { return at(row, -1) + at(row, 1) + at(row, 0) * 2; };
  const Expr x = slope(-1) + slope(1) + slope(0) * 2;
  const Expr y = smooth(1) - smooth(-1);
  return {.x = x, .y = y, .magnitude = l2 ? x * x + y * y : absolute(x) + absolute(y)};
}

Expr direction_of(const Gradient& gradient) {
  // tan(22.5 degrees) in 15 bits. The tangent of 67.5 degrees is 2 more.
  constexpr int kTangent = 13573;
  const Expr x = ir::max(absolute(gradient.x), 0);
  const Expr y = absolute(gradient.y);
  const Expr shallow = (x * (2 * kTangent)) >> 16;
  const Expr diagonal = ir::select((gradient.x < 0) ^ (gradient.y < 0), kDownLeft, kDownRight);
  return ir::select(y <= shallow, kAcross, ir::select(y > shallow + x * 2, kDown, diagonal));
}

/// For each pixel, the gradient of the first channel where it is steepest.
Tensor steepest_gradients(const Image& image, bool l2) {
  return image.map_channels(1, [&](const Pixel& pixel) {
    Gradient best = sobel_at(image, pixel.in_channel(0), l2);
    for (std::int64_t channel = 1; channel < image.channels(); ++channel) {
      const Gradient next = sobel_at(image, pixel.in_channel(channel), l2);
      const Expr steeper = next.magnitude > best.magnitude;
      best = {.x = ir::select(steeper, next.x, best.x),
              .y = ir::select(steeper, next.y, best.y),
              .magnitude = ir::max(next.magnitude, best.magnitude)};
    }
    return ir::cast(l2 ? DType::kInt32 : DType::kInt16,
                    best.magnitude * kDirections + direction_of(best));
  });
}

/// The greatest stored gradient whose magnitude doesn't exceed the threshold.
Tensor stored_threshold(const Expr& threshold, bool l2) {
  // No gradient is this steep, by either measure.
  constexpr double kSteepest = 2048;
  const Expr bounded = ir::clamp(threshold, -1.0, kSteepest);
  const Expr magnitude = l2 ? ir::select(bounded > 0.0, bounded * bounded, bounded) : bounded;
  const Expr whole = ir::cast(DType::kInt32, ir::unary(ir::Op::kFloor, magnitude));
  return graph::map({}, [&](const ir::Indices&) {
    return ir::cast(l2 ? DType::kInt32 : DType::kInt16, whole * kDirections + (kDirections - 1));
  });
}

/// Marks the pixels that are steeper than their two neighbours along the gradient.
Tensor find_ridges(const Image& image, const Tensor& gradients, const Tensor& low,
                   const Tensor& high) {
  const Size& size = image.size();
  return image.map_channels(1, [&](const Pixel& pixel) {
    const auto at = [&](int down, int across) {
      const Expr y = pixel.y + down;
      const Expr x = pixel.x + across;
      const Expr row = border_position(Border::kConstant, y, size.height);
      const Expr column = border_position(Border::kConstant, x, size.width);
      const Expr stored =
          graph::element(gradients, image.is_batch() ? ir::Indices{pixel.batch, row, column, 0}
                                                     : ir::Indices{row, column});
      if (down == 0 && across == 0) return stored;
      return ir::select(ir::within(y, size.height) & ir::within(x, size.width), stored, 0);
    };
    const Expr own = at(0, 0);
    const Expr direction = own & (kDirections - 1);
    // Of two equal pixels side by side or one above the other, the first is the ridge.
    const Expr straight =
        ir::select(ir::equal(direction, kAcross), ir::max(at(0, -1), at(0, 1) - kDirections),
                   ir::max(at(-1, 0), at(1, 0) - kDirections));
    const Expr diagonal = ir::select(ir::equal(direction, kDownRight),
                                     ir::max(at(-1, -1), at(1, 1)), ir::max(at(-1, 1), at(1, -1)));
    const Expr rival = ir::select(direction < kDownRight, straight, diagonal);
    const Expr least = own - direction;
    const auto kind = [](int value) { return ir::integer(DType::kUint8, value); };
    return ir::select(
        least > ir::max(rival, graph::element(low, {})),
        ir::select(least > graph::element(high, {}), kind(kernels::kStrong), kind(kernels::kWeak)),
        kind(0));
  });
}

Expr threshold_of(const graph::Arguments& arguments, std::string_view name) {
  Expr value = one_number(name, arguments.tensor(name));
  graph::require({.condition = (value < 0.0) | (value >= 0.0),
                  .message = fmt::format("{} must be a number", name),
                  .value = value});
  return value;
}

std::vector<Tensor> lower_canny(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"), {DType::kUint8});
  const bool l2 = arguments.flag("l2");
  const Expr low = threshold_of(arguments, "low");
  const Expr high = threshold_of(arguments, "high");
  const Tensor ridges =
      find_ridges(image, steepest_gradients(image, l2), stored_threshold(ir::min(low, high), l2),
                  stored_threshold(ir::max(low, high), l2));
  return {graph::raw_kernel({.problem = kernels::kHysteresis,
                             .sizes = {{"batch", image.count()},
                                       {"height", image.size().height},
                                       {"width", image.size().width}}},
                            DType::kUint8, graph::extents(ridges), {{"input", ridges}})};
}

}  // namespace

const graph::Operator& canny_operator() {
  static const graph::Operator op{
      {.name = "canny",
       .help = "Canny's edges of a uint8 image: 255 on an edge and 0 elsewhere, as [H, W], or "
               "[N, H, W, 1] for a batch. An edge needs one 3x3 Sobel gradient above high, and "
               "continues where gradients are above low. A gradient is measured as |x| + |y|, or "
               "with l2 by its length, in the channel where it is steepest. Blur the image first.",
       .parameters =
           {{"image"}, {"low"}, {"high"}, {"l2", ParameterKind::kBool, CannyOptions{}.l2}},
       .counterpart = "cv2.Canny",
       .agreement = "exact"},
      lower_canny};
  return op;
}

}  // namespace ops

Tensor canny(const Tensor& image, const CannyOptions& options) {
  return graph::invoke_one(ops::canny_operator(), {image, options.low, options.high, options.l2});
}

}  // namespace pixweld
