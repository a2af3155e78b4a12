#pragma once

#include <string_view>

#include "graph/operator.hpp"

namespace pixweld::api {

/// Null if no operator has the name.
const graph::Operator* find_operator(std::string_view name);

}  // namespace pixweld::api
