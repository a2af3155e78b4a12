#pragma once

#include <string_view>
#include <vector>

#include "pixweld/tensor.hpp"

namespace pixweld::ops {

/// As numpy.einsum, for lowerings. Operands are contracted from left to right, as matrix products.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

}  // namespace pixweld::ops
