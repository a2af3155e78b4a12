// Operands that several of this folder's Kernels take.
#pragma once

#include <initializer_list>

#include "ops/image/image.hpp"

namespace pixweld::ops {

/// One image of one of these types, as [H, W] in grey. Refuses a batch.
Image gray_frame(const Tensor& tensor, std::initializer_list<DType> dtypes);
/// Two numbers as float32 [2], for a raw Kernel.
Tensor float_pair(const ir::Expr& first, const ir::Expr& second);

}  // namespace pixweld::ops
