// The registry entries of this folder.
#pragma once

#include "ops/family.hpp"

namespace pixweld::ops {

const Family& activation_operators();
const graph::Operator& matmul_operator();

}  // namespace pixweld::ops
