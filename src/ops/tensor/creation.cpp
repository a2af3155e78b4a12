// Tensors made from numbers.
#include "base/check.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/operators.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

std::vector<Tensor> lower_full(const graph::Arguments& arguments) {
  const Tensor& value = arguments.tensor("fill_value");
  const DType dtype = arguments.has("dtype") ? arguments.choice<DType>("dtype") : value.dtype();
  check_fits(value, dtype);
  return {broadcast_to(convert(value, dtype), arguments.integers("shape"))};
}

std::vector<Tensor> lower_arange(const graph::Arguments& arguments) {
  const bool has_stop = arguments.has("stop");
  const std::int64_t start = has_stop ? arguments.integer("start") : 0;
  const std::int64_t stop = arguments.integer(has_stop ? "stop" : "start");
  const std::int64_t step = arguments.integer("step");
  const auto dtype = arguments.choice<DType>("dtype");
  if (step == 0) refuse("step must not be 0");

  std::uint64_t count = 0;
  if (step > 0 ? start < stop : start > stop) {
    // Unsigned, since the distance between two int64 values may not be one.
    const auto distance = [](std::int64_t a, std::int64_t b) {
      return static_cast<std::uint64_t>(std::max(a, b)) -
             static_cast<std::uint64_t>(std::min(a, b));
    };
    count = (distance(start, stop) - 1) / distance(0, step) + 1;
  }
  if (count > kMaxElements) refuse("{} elements are more than a tensor holds", count);
  return {graph::map({count}, [&](const ir::Indices& at) {
    const ir::Expr offset = ir::cast(DType::kInt64, at[0]) * ir::integer(DType::kInt64, step);
    return ir::cast(dtype, ir::integer(DType::kInt64, start) + offset);
  })};
}

}  // namespace

const Family& creation_operators() {
  constexpr ParameterKind kInteger = ParameterKind::kInteger;
  constexpr ArangeOptions kDefaults;
  static const Family family{
      {.info = {.name = "full",
                .help = "A tensor filled with a value, whose type it has unless one is given.",
                .parameters = {{.name = "shape", .kind = ParameterKind::kIntegers},
                               {.name = "fill_value"},
                               dtype_parameter(Argument{})}},
       .lower = lower_full},
      {.info = {.name = "arange",
                .help = "The whole numbers start, start + step, ... before stop. With no stop, "
                        "those from 0 up to start.",
                .parameters = {{.name = "start", .kind = kInteger},
                               optional_parameter("stop", kInteger),
                               {.name = "step", .kind = kInteger, .default_value = kDefaults.step},
                               dtype_parameter(dtype_argument(kDefaults.dtype))}},
       .lower = lower_arange},
  };
  return family;
}

}  // namespace ops

Tensor full(const Shape& shape, const Tensor& fill_value, std::optional<DType> dtype) {
  return graph::invoke_one(ops::member(ops::creation_operators(), "full"),
                           {shape, fill_value, ops::unless_empty(dtype)});
}

Tensor arange(const ArangeOptions& options) {
  return graph::invoke_one(
      ops::member(ops::creation_operators(), "arange"),
      {options.start, options.stop, options.step, ops::dtype_argument(options.dtype)});
}

}  // namespace pixweld
