#pragma once

#include "codegen/unit.hpp"

namespace pixweld::codegen {

/// Where a launch in one dimension may have more items than the device allows, lays its groups out
/// in two or three. The code goes on counting them as one row, and those past its end do nothing.
/// It rewrites `body`, which must spell its heading and ids as kernels/implementation.hpp says.
void fold_grid(Unit& unit, std::string& body, ir::Extents& groups, Shape& group_size);

}  // namespace pixweld::codegen
