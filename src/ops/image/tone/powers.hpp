// Logarithms and powers of float32, made of additions, multiplications and bit operations. Unlike
// a driver's own functions they give the same bits on every device, and they are quicker.
#pragma once

#include <cstdint>

#include "ir/expr.hpp"

namespace pixweld::ops {

/// Relative errors of at most 5e-4, which suit 8-bit results, and 3e-7.
enum class Accuracy : std::uint8_t { kCoarse, kFine };

/// A base-2 logarithm as an int32 and a float32 from -0.5 to 0.5.
struct Logarithm {
  ir::Expr whole;
  ir::Expr fraction;

  [[nodiscard]] ir::Expr value() const { return ir::cast(DType::kFloat32, whole) + fraction; }
};

/// For a positive normal number. Infinity gives 128.
Logarithm log2_of(const ir::Expr& x, Accuracy accuracy);
/// log2(1 + x) for x >= 0, as accurate for a small x as for any other.
ir::Expr log2_of_one_plus(const ir::Expr& x, Accuracy accuracy);
/// `scale` times 2 to that power, where the result is a normal number.
ir::Expr exp2_of(const Logarithm& power, Accuracy accuracy, double scale = 1);
ir::Expr exp2_of(const ir::Expr& power, Accuracy accuracy, double scale = 1);

}  // namespace pixweld::ops
