#include "base/check.hpp"
#include "kernels/statistics.hpp"
#include "ops/image/image.hpp"
#include "ops/image/statistics/operators.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/elementwise.hpp"
#include "pixweld/statistics_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

DType result_type(const graph::Arguments& arguments, DType input) {
  if (!arguments.has("dtype")) {
    if (is_float(input)) return DType::kFloat32;
    return input == DType::kUint8 ? DType::kInt32 : DType::kInt64;
  }
  const auto dtype = arguments.choice<DType>("dtype");
  const bool takes_int32 = input == DType::kUint8;
  const bool takes_int64 = is_integer(input);
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64 &&
      (dtype != DType::kInt32 || !takes_int32) && (dtype != DType::kInt64 || !takes_int64)) {
    refuse("dtype must be {}{}float32 or float64 for an image of {}, got {}",
           takes_int32 ? "int32, " : "", takes_int64 ? "int64, " : "", dtype_name(input),
           dtype_name(dtype));
  }
  return dtype;
}

std::vector<Tensor> lower_integral(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"));
  const Size& size = image.size();
  const DType dtype = result_type(arguments, image.dtype());
  // Sums of millions of pixels lose too many digits in float32, so they are rounded only once.
  const DType wide = is_float(image.dtype()) ? DType::kFloat64 : DType::kInt64;
  const Tensor sums = graph::raw_kernel(
      {.problem = kernels::kIntegral,
       .attributes = {{"channels", image.channels()}},
       .sizes = {{"batch", image.count()}, {"height", size.height}, {"width", size.width}}},
      dtype == DType::kInt32 ? dtype : wide,
      image.indices_of({image.count(), size.height + 1, size.width + 1, image.channels()}),
      {{"input", convert(image.tensor(), working_type(image.dtype()))}});
  return {convert(sums, dtype)};
}

}  // namespace

const graph::Operator& integral_operator() {
  static const graph::Operator op{
      {.name = "integral",
       .help = "The integral image, one row and one column larger: at (y, x), the sum of the "
               "pixels above y and left of x. By default uint8 gives int32, which wraps past 8.4 "
               "million white pixels; 16 bits give int64; floats are summed in float64 and give "
               "float32.",
       .parameters = {{"image"}, dtype_parameter(Argument{})},
       .counterpart = "cv2.integral",
       .agreement = "exact for integers; floats are OpenCV's float64 sums, up to rounding"},
      lower_integral};
  return op;
}

}  // namespace ops

Tensor integral(const Tensor& image, const IntegralOptions& options) {
  return graph::invoke_one(ops::integral_operator(), {image, ops::unless_empty(options.dtype)});
}

}  // namespace pixweld
