#include "ops/tensor/compaction.hpp"

#include <bit>

#include "base/check.hpp"
#include "base/types.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

constexpr std::int64_t kBlock = 16;
// Keeps the sum of two positions inside 32 bits.
constexpr std::int64_t kLongest = std::int64_t{1} << 30;

void check_length(std::int64_t length) {
  if (length > kLongest) refuse("it takes at most {} elements, got {}", kLongest, length);
}

// Sums within blocks, and then adds the running sum of the blocks before.
Tensor running_sum(const Tensor& terms) {
  const std::int64_t length = terms.size();
  Tensor within = graph::map({length}, [&](const ir::Indices& at) {
    return graph::reduce_over(ir::Op::kAdd, std::min(kBlock, length), [&](const Expr& offset) {
      const Expr term = clamped_element(terms, at[0] / kBlock * kBlock + offset);
      return ir::select(offset <= at[0] % kBlock, ir::cast(DType::kInt32, term), 0);
    });
  });
  if (length <= kBlock) return within;
  const Tensor blocks = running_sum(graph::map({ceil_div(length, kBlock)}, [&](const auto& at) {
    return clamped_element(within, at[0] * kBlock + (kBlock - 1));
  }));
  return graph::map({length}, [&](const ir::Indices& at) {
    const Expr before = clamped_element(blocks, at[0] / kBlock - 1);
    return graph::element(within, at) + ir::select(at[0] < kBlock, 0, before);
  });
}

// Merges neighbouring sorted runs of `width`. Each place finds by bisection how many of the items
// before it come from the left run.
Tensor merge_runs(const Tensor& order, std::int64_t width, const Precedes& precedes) {
  const std::int64_t length = order.size();
  const auto item = [&](const Expr& place) {
    return ir::clamp(clamped_element(order, place), 0, length - 1);
  };
  return graph::map({length}, [&](const ir::Indices& at) {
    const Expr left = at[0] / (2 * width) * (2 * width);
    const Expr right = ir::min(left + width, length);
    const Expr end = right + ir::min(length - right, width);
    const Expr earlier = at[0] - left;
    const auto left_is_next = [&](const Expr& from_left, const Expr& from_right) {
      const Expr a = left + from_left;
      const Expr b = right + from_right;
      return (a < right) & ((b >= end) | !precedes(item(b), item(a)));
    };
    const Expr from_left = last_that_holds(width, [&](const Expr& count) {
      return (count <= earlier) & left_is_next(count - 1, earlier - count);
    });
    const Expr from_right = earlier - from_left;
    return item(
        ir::select(left_is_next(from_left, from_right), left + from_left, right + from_right));
  });
}

}  // namespace

Expr clamped_element(const Tensor& list, const Expr& position) {
  const Expr inside = ir::clamp(position, 0, std::max<std::int64_t>(list.size() - 1, 0));
  if (list.size() == 0) return ir::integer(list.dtype(), 0);
  return graph::element(list, ir::unflatten(inside, graph::extents(list)));
}

Expr last_that_holds(std::int64_t most, const std::function<Expr(const Expr&)>& holds) {
  Expr found = 0;
  for (auto step = std::bit_floor(static_cast<std::uint64_t>(most)); step > 0; step /= 2) {
    const Expr probe = ir::min(found + step, most);
    found = ir::select(holds(probe), probe, found);
  }
  return found;
}

Tensor running_count(std::int64_t length, const std::function<Expr(const Expr&)>& flagged) {
  check_length(length);
  if (length == 0) return graph::map({0}, [](const ir::Indices&) { return Expr(0); });
  return running_sum(graph::map(
      {length}, [&](const ir::Indices& at) { return ir::cast(DType::kUint8, flagged(at[0])); }));
}

Tensor final_count(const Tensor& running) {
  return graph::map({}, [&](const auto&) { return clamped_element(running, running.size() - 1); });
}

Tensor flagged_positions(const Tensor& running, std::int64_t count) {
  return graph::map({count}, [&](const ir::Indices& at) {
    return last_that_holds(std::max<std::int64_t>(running.size() - 1, 0), [&](const Expr& skipped) {
      return clamped_element(running, skipped - 1) <= at[0];
    });
  });
}

Tensor sorted_positions(std::int64_t length, const Precedes& precedes) {
  check_length(2 * length);
  Tensor order = graph::map({length}, [](const ir::Indices& at) { return at[0]; });
  for (std::int64_t width = 1; width < length; width *= 2)
    order = merge_runs(order, width, precedes);
  return order;
}

}  // namespace pixweld::ops
