#include <limits>

#include "graph/requirements.hpp"
#include "ops/image/statistics/operators.hpp"
#include "ops/image/statistics/planes.hpp"
#include "ops/parameters.hpp"
#include "pixweld/statistics_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::int64_t kMostBins = 65536;
constexpr int kByteValues = 256;

/// A value's bin, or the number of bins where it has none.
Expr bin_of(const Expr& value, const graph::Arguments& arguments) {
  const std::int64_t bins = arguments.integer("bins");
  const DType dtype = value->dtype;
  const ir::Interval whole = ir::full_range(dtype);
  if (is_integer(dtype) && !arguments.has("low") && !arguments.has("high")) {
    const Expr offset = ir::cast(DType::kInt32, value) - static_cast<int>(whole.low);
    const Expr scaled = ir::cast(DType::kUint32, offset) * bins;
    return ir::cast(DType::kInt32, scaled >> 8 * dtype_size(dtype));
  }
  const auto bound = [&](const char* name, double otherwise) {
    return arguments.has(name) ? one_number(name, arguments.tensor(name)) : Expr(otherwise);
  };
  const Expr low = bound("low", is_float(dtype) ? 0 : whole.low);
  const Expr high = bound("high", is_float(dtype) ? 1 : whole.high + 1);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  graph::require({.condition = low > -kInfinity, .message = "low must be finite", .value = low});
  graph::require({.condition = high < kInfinity, .message = "high must be finite", .value = high});
  const bool has_low = arguments.has("low");
  graph::require({.condition = low < high,
                  .message = has_low ? "low must be below high" : "high must be above low",
                  .value = has_low ? low : high});
  // Only float64 puts a value at the very edge of a bin where OpenCV does.
  const Expr wide = ir::cast(DType::kFloat64, value);
  const Expr scale = Expr(static_cast<double>(bins)) / (high - low);
  const Expr bin = ir::cast(DType::kInt32, wide * scale - scale * low);
  return ir::select((wide >= low) & (wide < high), ir::clamp(bin, 0, bins - 1), bins);
}

std::vector<Tensor> lower_histogram(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"));
  const std::int64_t bins = integer_between(arguments, "bins", 1, kMostBins);
  const auto count = [&](const Tensor& values, std::int64_t length) {
    return count_values(values, image.size().height * image.size().width, image.channels(),
                        plane_shape(image, {length}));
  };
  const bool whole_range = !arguments.has("low") && !arguments.has("high");
  if (whole_range && ((image.dtype() == DType::kUint8 && bins == kByteValues) ||
                      (image.dtype() == DType::kUint16 && bins == kMostBins))) {
    return {count(image.tensor(), bins)};
  }

  if (image.dtype() != DType::kUint8) {
    const Tensor numbers = image.map([&](const Pixel& pixel) {
      const bool fits_byte = bins < kByteValues || (bins == kByteValues && whole_range &&  //
                                                    is_integer(image.dtype()));
      const DType wider = bins < kMostBins ? DType::kUint16 : DType::kInt32;
      return ir::cast(fits_byte ? DType::kUint8 : wider, bin_of(image.at(pixel), arguments));
    });
    return {count(numbers, bins)};
  }
  // Sorting 256 counts into the bins is cheaper than sorting the pixels.
  const Tensor counts = count(image.tensor(), kByteValues);
  return {graph::map(plane_shape(image, {bins}), [&](const ir::Indices& at) {
    return graph::reduce_over(ir::Op::kAdd, kByteValues, [&](const Expr& value) {
      ir::Indices place = at;
      place.back() = value;
      return ir::select(ir::equal(bin_of(ir::cast(DType::kUint8, value), arguments), at.back()),
                        graph::element(counts, place), 0);
    });
  })};
}

}  // namespace

const graph::Operator& histogram_operator() {
  static const graph::Operator op{
      {.name = "histogram",
       .help = "How many of each channel's values fall in each bin, as int32. The bins divide "
               "low <= value < high evenly, and other values are not counted. By default they "
               "cover an integer type's whole range, or 0 to 1 for floats. [H, W] gives [bins], "
               "[H, W, C] gives [C, bins], and a batch [N, C, bins].",
       .parameters = {{"image"},
                      {"bins", ParameterKind::kInteger, HistogramOptions{}.bins},
                      optional_parameter("low", ParameterKind::kTensor),
                      optional_parameter("high", ParameterKind::kTensor)},
       .counterpart = "cv2.calcHist",
       .agreement = "exact"},
      lower_histogram};
  return op;
}

}  // namespace ops

Tensor histogram(const Tensor& image, const HistogramOptions& options) {
  return graph::invoke_one(ops::histogram_operator(),
                           {image, options.bins, options.low, options.high});
}

}  // namespace pixweld
