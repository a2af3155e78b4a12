#include "ops/parameters.hpp"

#include <utility>

#include "base/check.hpp"
#include "base/types.hpp"
#include "graph/lowering.hpp"
#include "graph/requirements.hpp"

namespace pixweld::ops {

ParameterInfo choice_parameter(const char* name, ChoiceNames names) {
  return choice_parameter(name, names, std::string(names.front()));
}

ParameterInfo choice_parameter(const char* name, ChoiceNames names, Argument default_value) {
  return {.name = name,
          .kind = ParameterKind::kText,
          .default_value = std::move(default_value),
          .choices = std::vector<std::string>(names.begin(), names.end())};
}

ParameterInfo dtype_parameter(std::optional<Argument> default_value) {
  ParameterInfo parameter{
      .name = "dtype", .kind = ParameterKind::kText, .default_value = std::move(default_value)};
  for (int dtype = 0; dtype <= static_cast<int>(DType::kFloat64); ++dtype) {
    parameter.choices.emplace_back(dtype_name(static_cast<DType>(dtype)));
  }
  return parameter;
}

Argument dtype_argument(DType dtype) { return std::string(dtype_name(dtype)); }

std::int64_t integer_between(const graph::Arguments& arguments, std::string_view name,
                             std::int64_t least, std::int64_t most) {
  const std::int64_t value = arguments.integer(name);
  if (value < least || value > most)
    refuse("{} must be from {} to {}, got {}", name, least, most, value);
  return value;
}

ir::Expr one_number(std::string_view name, const Tensor& tensor, DType dtype) {
  const ir::Extents shape = graph::extents(tensor);
  if (graph::violated(ir::equal(ir::product(shape), 1)))
    refuse("{} must be one number, got the shape {}", name, shape_text(tensor.shape()));
  return graph::element_as(dtype, tensor, ir::Indices(shape.size(), 0));
}

ir::Expr non_negative_number(const graph::Arguments& arguments, std::string_view name) {
  const ir::Expr value = one_number(name, arguments.tensor(name));
  graph::require({.condition = value >= 0.0,
                  .message = fmt::format("{} must be at least 0", name),
                  .value = value});
  return ir::select(value > 0.0, value, 0.0);
}

}  // namespace pixweld::ops
