// The twin of the Kernel in kernels/regions.hpp. Each thread takes whole planes of results.
#include "kernels/regions.hpp"

#include <algorithm>
#include <cmath>

#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "ir/rewrite.hpp"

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
struct Plane {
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
class RegionRoutine final : public Routine {
 public:
  explicit RegionRoutine(ir::HostKernel kernel) : kernel_(std::move(kernel)) {}

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    const auto size = [&](const char* name) {
      return ir::evaluate(kernel_.sizes.at(name), parameters).integer;
    };
    const auto buffer = [&](int id) { return buffers[static_cast<std::size_t>(id)]; };
    const auto* input = reinterpret_cast<const T*>(buffer(kernel_.operands[0].buffer));
    const auto* images = reinterpret_cast<const std::int32_t*>(buffer(kernel_.operands[1].buffer));
    const auto* spans = reinterpret_cast<const T*>(buffer(kernel_.operands[2].buffer));
    auto* results = reinterpret_cast<T*>(buffer(kernel_.store.buffer));
    const std::int64_t rows = kernel_.attributes.at("rows");
    const std::int64_t columns = kernel_.attributes.at("columns");
    const std::int64_t channels = size("channels");
    const std::int64_t height = size("height");
    const std::int64_t width = size("width");
    const auto pooling = static_cast<RegionPooling>(kernel_.attributes.at("pooling"));

    share(size("regions") * channels, [&](Tasks& tasks) {
      while (const auto task = tasks.next()) {
        const std::int64_t region = *task / channels;
        const std::int64_t source = images[region] * channels + *task % channels;
        const Plane<T> plane{input + source * height * width, height, width, pooling};
        const T* own = spans + 3 * region * (rows + columns);
        for (std::int64_t bin = 0; bin < rows * columns; ++bin) {
          results[*task * rows * columns + bin] =
              plane.pool(own + 3 * (bin / columns), own + 3 * (rows + bin % columns));
        }
      }
    });
  }

 private:
  ir::HostKernel kernel_;
};

}  // namespace

std::unique_ptr<Routine> prepare_regions(const ir::HostKernel& kernel) {
  if (kernel.operands[0].dtype == DType::kFloat64)
    return std::make_unique<RegionRoutine<double>>(kernel);
  return std::make_unique<RegionRoutine<float>>(kernel);
}

}  // namespace pixweld::host
