// Operators on rows whose number is data (pixweld/rows.hpp).
//
// One that makes such rows has "total" as its last result. One that takes them in the parameter
// NAME has an optional tensor parameter NAME_total. The Python functions follow from these names.
#pragma once

#include <string>

#include "graph/operator.hpp"

namespace pixweld::ops {

/// How many rows of the argument `name` are real, as int32 of shape [1]. It has at least one axis.
Tensor real_rows(const graph::Arguments& arguments, const std::string& name);

}  // namespace pixweld::ops
