// The registry entries of this folder, a family at a time.
#pragma once

#include "ops/family.hpp"

namespace pixweld::ops {

const Family& arithmetic_operators();
const Family& logic_operators();
const Family& reduction_operators();
const Family& ranking_operators();
const Family& shape_operators();
const Family& indexing_operators();
const Family& creation_operators();

}  // namespace pixweld::ops
