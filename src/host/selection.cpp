// The twins of the Kernels in kernels/selection.hpp. Each thread takes whole rows or lists.
#include "kernels/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

/// One run of a Kernel: its attributes and sizes, and its memory.
struct Problem {
  ir::Attributes numbers;
  std::vector<const std::byte*> operands{};
  std::int32_t* result = nullptr;

  template <typename T>
  [[nodiscard]] const T* operand(std::size_t position) const {
    return reinterpret_cast<const T*>(operands[position]);
  }
};

template <typename Value>
void rank_row(const Problem& problem, std::int64_t row) {
  const std::int64_t length = problem.numbers.at("length");
  const std::int64_t wanted = problem.numbers.at("wanted");
  const bool ascending = problem.numbers.at("ascending") != 0;
  const Value* values = problem.operand<Value>(0) + row * length;
  const auto exceeds = [](Value a, Value b) { return a > b || (std::isnan(a) && !std::isnan(b)); };

  std::vector<std::int32_t> order(static_cast<std::size_t>(length));
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + wanted, order.end(),
                    [&](std::int32_t a, std::int32_t b) {
                      if (exceeds(values[b], values[a])) return ascending;
                      return exceeds(values[a], values[b]) ? !ascending : a < b;
                    });
  std::copy_n(order.begin(), wanted, problem.result + row * wanted);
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

void suppress_list(const Problem& problem, std::int64_t list) {
  const std::int64_t length = problem.numbers.at("length");
  const std::int64_t capacity = problem.numbers.at("capacity");
  const std::int64_t first_box = list / problem.numbers.at("lists") * length;
  const float* scores = problem.operand<float>(1) + list * length;
  const float overlap = *problem.operand<float>(2);
  const bool labelled = problem.numbers.at("labelled") != 0;

  std::vector<std::int32_t> order;
  for (std::int32_t i = 0; i < length; ++i) {
    if (!std::isnan(scores[i])) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t i) { return scores[i]; });

  std::int32_t* result = problem.result + list * capacity;
  std::fill_n(result, capacity, -1);
  std::vector<Box> kept;
  for (const std::int32_t i : order) {
    if (std::ssize(kept) == capacity) break;
    const float* corners = problem.operand<float>(0) + 4 * (first_box + i);
    const Box box{.x = {corners[0], corners[2]},
                  .y = {corners[1], corners[3]},
                  .label = labelled ? problem.operand<std::int32_t>(3)[first_box + i] : 0};
    if (std::ranges::any_of(kept, [&](const Box& rival) { return rival.suppresses(box, overlap); }))
      continue;
    result[kept.size()] = i;
    kept.push_back(box);
  }
}

class SelectionRoutine final : public Routine {
 public:
  explicit SelectionRoutine(ir::HostKernel kernel) : kernel_(std::move(kernel)) {}

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    const auto memory = [&](int buffer) { return buffers[static_cast<std::size_t>(buffer)]; };
    Problem problem{.numbers = kernel_.attributes,
                    .result = reinterpret_cast<std::int32_t*>(memory(kernel_.store.buffer))};
    ir::Attributes& numbers = problem.numbers;
    for (const auto& operand : kernel_.operands) problem.operands.push_back(memory(operand.buffer));
    for (const auto& [name, size] : kernel_.sizes)
      numbers[name] = ir::evaluate(size, parameters).integer;

    const auto for_each = [&](std::int64_t count, auto twin) {
      share(count, [&](Tasks& tasks) {
        while (const auto task = tasks.next()) twin(problem, *task);
      });
    };
    if (kernel_.problem == kernels::kSuppression) {
      for_each(numbers.at("images") * numbers.at("lists"), suppress_list);
    } else {
      for_each(numbers.at("rows"),
               numbers.at("is_float") != 0 ? rank_row<float> : rank_row<std::int32_t>);
    }
  }

 private:
  ir::HostKernel kernel_;
};

}  // namespace

std::unique_ptr<Routine> prepare_selection(const ir::HostKernel& kernel) {
  return std::make_unique<SelectionRoutine>(kernel);
}

}  // namespace pixweld::host
