// The registry entries of this folder, a family at a time, and the parameters that they share.
#pragma once

#include <array>
#include <string_view>

#include "ops/family.hpp"
#include "ops/image/border.hpp"
#include "ops/image/filters/window.hpp"
#include "pixweld/filter_ops.hpp"

namespace pixweld::ops {

const Family& linear_filter_operators();
const Family& blur_operators();
const Family& median_operators();
const Family& bilateral_operators();
const Family& derivative_operators();
const Family& composition_operators();
const Family& clarify_operators();
const Family& morphology_operators();
const Family& threshold_operators();
const Family& level_operators();

inline constexpr std::array kFilterFamilies{
    linear_filter_operators, blur_operators,        median_operators,  bilateral_operators,
    derivative_operators,    composition_operators, clarify_operators, morphology_operators,
    threshold_operators,     level_operators};

/// The parameter `dtype`, whose choices are the image types.
ParameterInfo image_type_parameter(Argument default_value);

/// Windows are tabled when they are compiled, so their area has to be bounded.
inline constexpr std::int64_t kMostWindowSide = 2047;

/// The side of a window, which is refused if it is out of range.
std::int64_t window_side(std::string_view name, std::int64_t value, std::int64_t least = 1);
std::int64_t odd_window_side(std::string_view name, std::int64_t value, std::int64_t least = 1);
/// The same for the argument `width` or `height`, which is `size` if left out.
std::int64_t side_argument(const graph::Arguments& arguments, std::string_view name);

}  // namespace pixweld::ops
