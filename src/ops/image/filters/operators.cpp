#include "ops/image/filters/operators.hpp"

#include <utility>

#include "base/check.hpp"

namespace pixweld::ops {

ParameterInfo image_type_parameter(Argument default_value) {
  return {.name = "dtype",
          .kind = ParameterKind::kText,
          .default_value = std::move(default_value),
          .choices = {"uint8", "uint16", "int16", "float16", "float32"}};
}

std::int64_t window_side(std::string_view name, std::int64_t value, std::int64_t least) {
  if (value < least || value > kMostWindowSide) {
    refuse("{} must be from {} to {}, got {}", name, least, kMostWindowSide, value);
  }
  return value;
}

std::int64_t odd_window_side(std::string_view name, std::int64_t value, std::int64_t least) {
  if (window_side(name, value, least) % 2 == 0) refuse("{} must be odd, got {}", name, value);
  return value;
}

std::int64_t side_argument(const graph::Arguments& arguments, std::string_view name) {
  if (!arguments.has(name)) name = "size";
  return window_side(name, arguments.integer(name));
}

}  // namespace pixweld::ops
