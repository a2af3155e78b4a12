#include "ops/tensor/views.hpp"

#include <limits>
#include <numeric>

#include "ops/tensor/axes.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {

Tensor swap_axes(const Tensor& x, std::int64_t first, std::int64_t second) {
  std::vector<std::int64_t> order(rank_of(x));
  std::iota(order.begin(), order.end(), 0);
  const std::size_t a = resolve_axis(first, order.size());
  const std::size_t b = resolve_axis(second, order.size());
  std::swap(order[a], order[b]);
  return transpose(x, order);
}

Tensor part(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t stop) {
  return slice(x, {.start = {start}, .stop = {stop}, .axis = {axis}});
}

Tensor reversed(const Tensor& x, std::int64_t axis) {
  constexpr std::int64_t kPastTheFirst = std::numeric_limits<std::int64_t>::min();
  return slice(x, {.start = {-1}, .stop = {kPastTheFirst}, .step = {-1}, .axis = {axis}});
}

}  // namespace pixweld::ops
