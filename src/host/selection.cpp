// The twins of the Kernels in kernels/selection.hpp. Each thread takes whole rows or lists.
#include "kernels/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"

namespace pixweld::host {
namespace {

template <typename Value>
void rank_row(const RawCall& call, std::int64_t row) {
  const std::int64_t length = call.attribute("length");
  const std::int64_t wanted = call.attribute("wanted");
  const bool ascending = call.attribute("ascending") != 0;
  const Value* values = call.operand<Value>(0) + row * length;
  const auto exceeds = [](Value a, Value b) { return a > b || (std::isnan(a) && !std::isnan(b)); };

  std::vector<std::int32_t> order(static_cast<std::size_t>(length));
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + wanted, order.end(),
                    [&](std::int32_t a, std::int32_t b) {
                      if (exceeds(values[b], values[a])) return ascending;
                      return exceeds(values[a], values[b]) ? !ascending : a < b;
                    });
  std::copy_n(order.begin(), wanted, call.result<std::int32_t>() + row * wanted);
}

struct Interval {
  float low = 0;
  float high = 0;

  /// A NaN stays one of the ends, and so spoils the area.
  Interval(float a, float b) : low(a < b ? a : b), high(a < b ? b : a) {}
  [[nodiscard]] float length() const { return high - low; }
  [[nodiscard]] float shared_with(const Interval& other) const {
    return std::min(high, other.high) - std::max(low, other.low);
  }
};

struct Box {
  Interval x;
  Interval y;
  std::int32_t label = 0;

  [[nodiscard]] bool suppresses(const Box& other, float overlap) const {
    const float width = x.shared_with(other.x);
    const float height = y.shared_with(other.y);
    if (label != other.label || width <= 0 || height <= 0) return false;
    const float both = width * height;
    return both / (x.length() * y.length() + other.x.length() * other.y.length() - both) > overlap;
  }
};

void suppress_list(const RawCall& call, std::int64_t list) {
  const std::int64_t length = call.size("length");
  const std::int64_t capacity = call.size("capacity");
  const std::int64_t first_box = list / call.size("lists") * length;
  const float* scores = call.operand<float>(1) + list * length;
  const float overlap = *call.operand<float>(2);
  const bool labelled = call.attribute("labelled") != 0;

  std::vector<std::int32_t> order;
  for (std::int32_t i = 0; i < length; ++i) {
    if (!std::isnan(scores[i])) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t i) { return scores[i]; });

  std::int32_t* result = call.result<std::int32_t>() + list * capacity;
  std::fill_n(result, capacity, -1);
  std::vector<Box> kept;
  for (const std::int32_t i : order) {
    if (std::ssize(kept) == capacity) break;
    const float* corners = call.operand<float>(0) + 4 * (first_box + i);
    const Box box{.x = {corners[0], corners[2]},
                  .y = {corners[1], corners[3]},
                  .label = labelled ? call.operand<std::int32_t>(3)[first_box + i] : 0};
    if (std::ranges::any_of(kept, [&](const Box& rival) { return rival.suppresses(box, overlap); }))
      continue;
    result[kept.size()] = i;
    kept.push_back(box);
  }
}

template <typename Value>
void rank_rows(const RawCall& call) {
  for_each_task(call.size("rows"), [&](int row) { rank_row<Value>(call, row); });
}

void suppress_lists(const RawCall& call) {
  for_each_task(call.size("images") * call.size("lists"),
                [&](int list) { suppress_list(call, list); });
}

}  // namespace

std::unique_ptr<Routine> prepare_selection(const ir::HostKernel& kernel) {
  if (kernel.problem == kernels::kSuppression) return prepare_raw(kernel, suppress_lists);
  const bool is_float = kernel.attributes.at("is_float") != 0;
  return prepare_raw(kernel, is_float ? rank_rows<float> : rank_rows<std::int32_t>);
}

}  // namespace pixweld::host
