#include "ops/tensor/scatter.hpp"

#include "base/check.hpp"
#include "graph/lowering.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;
using kernels::Merge;

// So few updates are searched by a Map, which fuses, and folds where it computes a shape.
constexpr std::int64_t kMostSearchedUpdates = 8;

Tensor scatter_by_map(const Tensor& base, const Tensor& places, const Tensor& updates,
                      Merge merge) {
  return graph::map(graph::extents(base), [&](const ir::Indices& at) {
    Expr value = graph::element(base, at);
    for (std::int64_t i = 0; i < places.size(); ++i) {
      const Expr update = graph::element(updates, {i, at[1]});
      value = ir::select(
          ir::equal(graph::element(places, {i}), at[0]),
          merge == Merge::kReplace ? update : ir::binary(kernels::merging_op(merge), value, update),
          value);
    }
    return value;
  });
}

}  // namespace

Tensor scatter_rows(const Tensor& base, const Tensor& places, const Tensor& updates,
                    std::int64_t width, Merge merge) {
  if (updates.dtype() != base.dtype()) {
    refuse("the updates are {}, but the data is {}", dtype_name(updates.dtype()),
           dtype_name(base.dtype()));
  }
  if (base.size() == 0 || updates.size() == 0) return base;
  if (base.dtype() == DType::kBool && merge == Merge::kAdd) merge = Merge::kMax;
  if (base.dtype() == DType::kBool && merge == Merge::kMul) merge = Merge::kMin;

  const std::int64_t count = places.size();
  const Tensor rows = reshape(base, {-1, width});
  const Tensor list = reshape(places, {count});
  const Tensor new_rows = reshape(updates, {count, width});
  if (count <= kMostSearchedUpdates)
    return reshape(scatter_by_map(rows, list, new_rows, merge), base.shape());

  const ir::Kernel kernel{.problem = kernels::kScatter,
                          .attributes = {{"merge", static_cast<std::int64_t>(merge)}},
                          .sizes = {{"rows", rows.shape()[0]}, {"count", count}, {"width", width}}};
  return reshape(graph::raw_kernel(kernel, base.dtype(), graph::extents(rows),
                                   {{"base", rows}, {"places", list}, {"updates", new_rows}}),
                 base.shape());
}

}  // namespace pixweld::ops
