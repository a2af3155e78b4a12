#pragma once

#include "graph/operator.hpp"

namespace pixweld::ops {

const graph::Operator& tonemap_operator();

}  // namespace pixweld::ops
