#pragma once

#include <vector>

#include "graph/operator.hpp"

namespace pixweld::tasks {

const graph::Operator& classify_operator();
const graph::Operator& detect_operator();

/// The operators that have a model in them.
std::vector<const graph::Operator*> all_operators();

}  // namespace pixweld::tasks
