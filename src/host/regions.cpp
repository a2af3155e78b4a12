// The twin of the Kernel in kernels/regions.hpp. Each thread takes whole planes of results.
#include "kernels/regions.hpp"

#include <algorithm>
#include <cmath>

#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"

namespace pixweld::host {
namespace {

using kernels::RegionPooling;

// One sample along one axis: its two neighbours, and the second one's weight.
template <typename T>
struct Sample {
  Sample(T position, std::int64_t size)
      : inside(position >= -1 && position <= static_cast<T>(size)) {
    if (!inside) return;
    low = std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, size - 1);
    high = std::min(low + 1, size - 1);
    if (high > low) weight = std::max<T>(position - static_cast<T>(low), 0);
  }

  bool inside;
  std::int64_t low = 0;
  std::int64_t high = 0;
  T weight = 0;
};

template <typename T>
struct ChannelPlane {
  [[nodiscard]] T combine(T a, T b) const {
    return pooling == RegionPooling::kSum ? a + b : std::fmax(a, b);
  }

  [[nodiscard]] T at(const Sample<T>& y, const Sample<T>& x) const {
    if (!y.inside || !x.inside) return 0;
    if (pooling == RegionPooling::kGreatest) return values[y.low * width + x.low];
    const auto along = [&](const T* row) {
      return combine((1 - x.weight) * row[x.low], x.weight * row[x.high]);
    };
    return combine((1 - y.weight) * along(values + y.low * width),
                   y.weight * along(values + y.high * width));
  }

  [[nodiscard]] T pool(const T* down, const T* across) const {
    T total = 0;
    for (int i = 0; static_cast<T>(i) < down[2]; ++i) {
      const Sample<T> y(down[0] + static_cast<T>(i) * down[1], height);
      for (int j = 0; static_cast<T>(j) < across[2]; ++j) {
        const T value = at(y, {across[0] + static_cast<T>(j) * across[1], width});
        total = i + j == 0 ? value : combine(total, value);
      }
    }
    return total;
  }

  const T* values;
  std::int64_t height;
  std::int64_t width;
  RegionPooling pooling;
};

template <typename T>
void pool_regions(const RawCall& call) {
  const auto* images = call.operand<std::int32_t>(1);
  const std::int64_t rows = call.attribute("rows");
  const std::int64_t columns = call.attribute("columns");
  const int channels = call.size("channels");
  const std::int64_t height = call.size("height");
  const std::int64_t width = call.size("width");
  const auto pooling = static_cast<RegionPooling>(call.attribute("pooling"));

  for_each_task(call.size("regions") * channels, [&](std::int64_t task) {
    const std::int64_t region = task / channels;
    const std::int64_t source = std::int64_t{images[region]} * channels + task % channels;
    const ChannelPlane<T> plane{call.operand<T>(0) + source * height * width, height, width,
                                pooling};
    const T* spans = call.operand<T>(2) + 3 * region * (rows + columns);
    T* results = call.result<T>() + task * rows * columns;
    for (std::int64_t bin = 0; bin < rows * columns; ++bin)
      results[bin] = plane.pool(spans + 3 * (bin / columns), spans + 3 * (rows + bin % columns));
  });
}

}  // namespace

std::unique_ptr<Routine> prepare_regions(const ir::HostKernel& kernel) {
  const bool is_double = kernel.operands[0].dtype == DType::kFloat64;
  return prepare_raw(kernel, is_double ? pool_regions<double> : pool_regions<float>);
}

}  // namespace pixweld::host
