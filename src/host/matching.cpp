// The twins of the Kernels in kernels/matching.hpp.
#include "kernels/matching.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"

namespace pixweld::host {
namespace {

using kernels::kCandidateBlock;

struct NearestTwo {
  int index = -1;
  /// Squared distances.
  float least = std::numeric_limits<float>::infinity();
  float next = std::numeric_limits<float>::infinity();
};

NearestTwo nearest_two(std::span<const float> query, const float* candidates, int count) {
  NearestTwo found;
  for (int begin = 0; begin < count; begin += kCandidateBlock) {
    std::array<float, kCandidateBlock> sums{};
    for (const float value : query) {
#pragma GCC unroll 16
      for (std::size_t lane = 0; lane < sums.size(); ++lane)
        sums[lane] += (candidates[lane] - value) * (candidates[lane] - value);
      candidates += kCandidateBlock;
    }
    for (int index = begin; index < std::min(begin + kCandidateBlock, count); ++index) {
      const float sum = sums[static_cast<std::size_t>(index - begin)];
      if (sum < found.least) {
        found = {.index = index, .least = sum, .next = found.least};
      } else if (sum < found.next) {
        found.next = sum;
      }
    }
  }
  return found;
}

void find_nearest(const RawCall& call) {
  const auto length = static_cast<std::size_t>(call.size("length"));
  const float ratio = *call.operand<float>(4);
  auto* result = call.result<std::int32_t>();
  std::fill_n(result, call.size("rows"), -1);
  for_each_task(*call.operand<std::int32_t>(2), [&](int row) {
    const std::span query(call.operand<float>(0) + static_cast<std::size_t>(row) * length, length);
    const NearestTwo found =
        nearest_two(query, call.operand<float>(1), *call.operand<std::int32_t>(3));
    if (ratio >= 1 || (ratio > 0 && found.least < ratio * (ratio * found.next)))
      result[row] = found.index;
  });
}

void list_pairs(const RawCall& call) {
  const int rows = call.size("rows");
  const auto* partners = call.operand<std::int32_t>(0);
  auto* result = call.result<std::int32_t>();
  std::fill_n(result, 2 * rows, 0);
  for (int row = 0; row < rows; ++row) {
    if (partners[row] < 0) continue;
    *result++ = row;
    *result++ = partners[row];
  }
}

}  // namespace

std::unique_ptr<Routine> prepare_matching(const ir::HostKernel& kernel) {
  return prepare_raw(kernel, kernel.problem == kernels::kNearest ? find_nearest : list_pairs);
}

}  // namespace pixweld::host
