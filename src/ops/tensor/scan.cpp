// Each element combines those before it in its block with a scan of the blocks' totals.
#include "ops/tensor/scan.hpp"

#include <algorithm>

namespace pixweld::ops {
namespace {

using ir::Expr;

constexpr std::int64_t kBlock = 32;

// Combines the elements of block `at[axis]` that come before position `end`.
Expr within_block(const Tensor& x, const Scan& scan, const ir::Indices& at, const Expr& end) {
  const std::int64_t length = x.shape()[scan.axis];
  return graph::reduce_over(scan.combine, std::min(length, kBlock), [&](const Expr& offset) {
    const Expr position = at[scan.axis] * kBlock + offset;
    const Expr value = graph::element(x, with(at, scan.axis, ir::min(position, length - 1)));
    return ir::select(position < end, value, ir::constant(ir::neutral(scan.combine, x.dtype())));
  });
}

}  // namespace

Tensor accumulate(const Tensor& x, const Scan& scan) {
  if (x.size() == 0) return x;
  const ir::Extents shape = graph::extents(x);
  const std::int64_t length = x.shape()[scan.axis];
  Tensor earlier;
  if (length > kBlock) {
    const Tensor totals =
        graph::map(with(shape, scan.axis, ceil_div(length, kBlock)),
                   [&](const ir::Indices& at) { return within_block(x, scan, at, length); });
    earlier = accumulate(totals, {.combine = scan.combine, .axis = scan.axis, .exclusive = true});
  }
  return graph::map(shape, [&](const ir::Indices& at) {
    const ir::Indices block = with(at, scan.axis, at[scan.axis] / kBlock);
    const Expr own = within_block(x, scan, block, at[scan.axis] + (scan.exclusive ? 0 : 1));
    return earlier.has_value() ? ir::binary(scan.combine, graph::element(earlier, block), own)
                               : own;
  });
}

}  // namespace pixweld::ops
