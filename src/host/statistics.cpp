// The twins of the Kernels in kernels/statistics.hpp. Each thread takes whole images.
#include "kernels/statistics.hpp"

#include <algorithm>
#include <vector>

#include "base/check.hpp"
#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"

namespace pixweld::host {
namespace {

/// One image of a batch.
struct Job {
  const RawCall& call;
  std::int64_t image = 0;

  template <typename T>
  [[nodiscard]] const T* source(std::int64_t per_image) const {
    return call.operand<T>(0) + image * per_image;
  }
  template <typename T>
  [[nodiscard]] T* cleared_result(std::int64_t per_image) const {
    T* result = call.result<T>() + image * per_image;
    std::fill_n(result, per_image, T{});
    return result;
  }
};

template <void (*Work)(const Job&)>
void each_image(const RawCall& call) {
  for_each_task(call.size("batch"), [&](int image) { Work({.call = call, .image = image}); });
}

template <typename Value>
void count_values(const Job& job) {
  const std::int64_t channels = job.call.attribute("channels");
  const std::int64_t bins = job.call.attribute("bins");
  const std::int64_t length = job.call.size("pixels") * channels;
  const auto* values = job.source<Value>(length);
  auto* counts = job.cleared_result<std::int32_t>(channels * bins);
  for (std::int64_t channel = 0; channel < channels; ++channel, counts += bins) {
    for (std::int64_t i = channel; i < length; i += channels) {
      if (values[i] < bins) ++counts[values[i]];
    }
  }
}

template <typename Value, typename Sum>
void integrate(const Job& job) {
  const std::int64_t channels = job.call.attribute("channels");
  const std::int64_t height = job.call.size("height");
  const std::int64_t length = job.call.size("width") * channels;
  const std::int64_t pitch = length + channels;
  const auto* values = job.source<Value>(height * length);
  Sum* above = job.cleared_result<Sum>((height + 1) * pitch) + channels;
  for (std::int64_t y = 0; y < height; ++y, values += length, above += pitch) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      Sum sum = 0;
      for (std::int64_t x = channel; x < length; x += channels) {
        sum += values[x];
        above[pitch + x] = above[x] + sum;
      }
    }
  }
}

void follow_edges(const Job& job) {
  constexpr std::uint8_t kEdge = 255;
  const std::int64_t height = job.call.size("height");
  const std::int64_t width = job.call.size("width");
  const auto* kinds = job.source<std::uint8_t>(height * width);
  auto* edges = job.cleared_result<std::uint8_t>(height * width);
  std::vector<std::int64_t> pending;
  const auto reach = [&](std::int64_t pixel, std::uint8_t kind) {
    if (kinds[pixel] != kind || edges[pixel] == kEdge) return;
    edges[pixel] = kEdge;
    pending.push_back(pixel);
  };
  for (std::int64_t seed = 0; seed < height * width; ++seed) {
    reach(seed, kernels::kStrong);
    while (!pending.empty()) {
      const std::int64_t y = pending.back() / width;
      const std::int64_t x = pending.back() % width;
      pending.pop_back();
      for (auto row = std::max<std::int64_t>(y - 1, 0); row < std::min(y + 2, height); ++row) {
        for (auto at = std::max<std::int64_t>(x - 1, 0); at < std::min(x + 2, width); ++at)
          reach(row * width + at, kernels::kWeak);
      }
    }
  }
}

RawTwin choose_twin(const ir::HostKernel& kernel) {
  const DType input = kernel.operands[0].dtype;
  if (kernel.problem == kernels::kHysteresis) return each_image<follow_edges>;
  if (kernel.problem == kernels::kHistogram) {
    if (input == DType::kUint8) return each_image<count_values<std::uint8_t>>;
    return input == DType::kUint16 ? each_image<count_values<std::uint16_t>>
                                   : each_image<count_values<std::int32_t>>;
  }
  expect(kernel.problem == kernels::kIntegral, "every Kernel's problem has a twin on the host");
  if (kernel.store.value->dtype == DType::kInt32)
    return each_image<integrate<std::uint8_t, std::uint32_t>>;
  if (input == DType::kFloat32) return each_image<integrate<float, double>>;
  if (input == DType::kUint8) return each_image<integrate<std::uint8_t, std::int64_t>>;
  return input == DType::kUint16 ? each_image<integrate<std::uint16_t, std::int64_t>>
                                 : each_image<integrate<std::int16_t, std::int64_t>>;
}

}  // namespace

std::unique_ptr<Routine> prepare_statistics(const ir::HostKernel& kernel) {
  return prepare_raw(kernel, choose_twin(kernel));
}

}  // namespace pixweld::host
