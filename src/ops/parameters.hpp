// The kinds of parameter that operators of any folder have: how they are declared, how a C++
// function passes them, and how a lowering checks them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/operator.hpp"
#include "ir/expr.hpp"

namespace pixweld::ops {

/// A parameter that may be left out.
inline ParameterInfo optional_parameter(const char* name, ParameterKind kind) {
  return {.name = name, .kind = kind, .default_value = Argument{}};
}

/// The names of an enumeration's values, in its order.
using ChoiceNames = std::span<const char* const>;

/// A parameter that is one of these names. The default is the first, unless another is given.
ParameterInfo choice_parameter(const char* name, ChoiceNames names);
ParameterInfo choice_parameter(const char* name, ChoiceNames names, Argument default_value);

template <typename Enum, std::size_t kCount>
std::string choice_name(const std::array<const char*, kCount>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

/// A `dtype` parameter, whose choices are the element types' names.
ParameterInfo dtype_parameter(std::optional<Argument> default_value = std::nullopt);
Argument dtype_argument(DType dtype);

/// The C++ functions say "left out" with an empty value.
inline Argument unless_empty(const std::vector<std::int64_t>& values) {
  return values.empty() ? Argument{} : Argument{values};
}
inline Argument unless_empty(const std::optional<std::int64_t>& value) {
  return value ? Argument{*value} : Argument{};
}
inline Argument unless_empty(const std::optional<DType>& dtype) {
  return dtype ? dtype_argument(*dtype) : Argument{};
}

/// An integer argument. Refuses one outside the range.
std::int64_t integer_between(const graph::Arguments& arguments, std::string_view name,
                             std::int64_t least, std::int64_t most);

/// The value of a parameter that is one number. Refuses more or fewer.
ir::Expr one_number(std::string_view name, const Tensor& tensor, DType dtype = DType::kFloat64);
/// A number that is given at run time, as float64. Refuses a negative one or NaN; where the call
/// cannot see those, they count as 0.
ir::Expr non_negative_number(const graph::Arguments& arguments, std::string_view name);

}  // namespace pixweld::ops
