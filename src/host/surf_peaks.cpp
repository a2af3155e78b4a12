// The twin of kSurfPeaks in kernels/surf.hpp. Its arithmetic is in the template's order.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

#include "host/raw_call.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "kernels/surf.hpp"

namespace pixweld::host {
namespace {

using Offset = std::ptrdiff_t;
/// x, y, size, response and sign.
using Peak = std::array<float, kernels::kPeakValues>;
constexpr std::size_t kPeakResponse = 3;

/// The box filters of one size, around a pixel's entry in the integral image.
struct HessianFilters {
  Offset stride = 0;
  Offset lobe = 0;

  /// From the centre to the last pixel.
  [[nodiscard]] Offset reach() const { return lobe + lobe / 2; }

  /// The sum from (left, top) to (right, bottom), both included.
  [[nodiscard]] std::uint32_t box(const std::uint32_t* pixel, Offset left, Offset top, Offset right,
                                  Offset bottom) const {
    const std::uint32_t* above = pixel + top * stride;
    const std::uint32_t* below = pixel + (bottom + 1) * stride;
    return below[right + 1] - below[left] - above[right + 1] + above[left];
  }

  static float signed_sum(std::uint32_t sum) {
    return static_cast<float>(static_cast<std::int32_t>(sum));
  }

  [[nodiscard]] float along_x(const std::uint32_t* pixel) const {
    return signed_sum(box(pixel, -reach(), 1 - lobe, reach(), lobe - 1) -
                      3 * box(pixel, -(lobe / 2), 1 - lobe, lobe / 2, lobe - 1));
  }

  [[nodiscard]] float determinant(const std::uint32_t* pixel) const {
    const float yy = signed_sum(box(pixel, 1 - lobe, -reach(), lobe - 1, reach()) -
                                3 * box(pixel, 1 - lobe, -(lobe / 2), lobe - 1, lobe / 2));
    const float xy =
        0.9F * signed_sum(box(pixel, -lobe, -lobe, -1, -1) + box(pixel, 1, 1, lobe, lobe) -
                          box(pixel, 1, -lobe, lobe, -1) - box(pixel, -lobe, 1, -1, lobe));
    return along_x(pixel) * yy - xy * xy;
  }
};

class Octave {
 public:
  Octave(const RawCall& call, int octave)
      : sums_(call.operand<std::uint32_t>(0)),
        height_(call.size("height")),
        width_(call.size("width")),
        step_(Offset{1} << octave),
        rows_(2 * ((height_ - 1) / (2 * step_) + 1)),
        columns_(2 * ((width_ - 1) / (2 * step_) + 1)),
        plane_(rows_ * columns_),
        responses_(static_cast<std::size_t>(plane_ * kernels::kSurfLayers)) {
    for_each_task(static_cast<int>(rows_), [&](int row) {
      for (int layer = 0; layer < kernels::kSurfLayers; ++layer) respond(layer, row);
    });
  }

  /// Appends the maxima in the order of their cells.
  void find(float threshold, std::vector<Peak>& peaks) const {
    std::vector<std::vector<Peak>> by_row(static_cast<std::size_t>(rows_ / 2));
    for_each_task(static_cast<int>(by_row.size()), [&](int cell_row) {
      for (Offset column = 0; column < columns_; column += 2) {
        for (int i = 0; i < 8; ++i) {
          const Place place{1 + i / 4, 2 * cell_row + i / 2 % 2, column + i % 2};
          if (!(*sample_at(place) > threshold)) continue;
          if (const auto peak = peak_at(place))
            by_row[static_cast<std::size_t>(cell_row)].push_back(*peak);
        }
      }
    });
    for (const std::vector<Peak>& row : by_row) peaks.insert(peaks.end(), row.begin(), row.end());
  }

 private:
  struct Place {
    Offset layer;
    Offset row;
    Offset column;
  };

  [[nodiscard]] HessianFilters filters_of(Offset layer) const {
    return {.stride = width_ + 1, .lobe = 2 * step_ * (layer + 1) + 1};
  }

  [[nodiscard]] const float* sample_at(const Place& place) const {
    return responses_.data() + place.layer * plane_ + place.row * columns_ + place.column;
  }

  void respond(Offset layer, Offset row) {
    const HessianFilters filters = filters_of(layer);
    const Offset reach = filters.reach();
    const Offset y = row * step_;
    if (y < reach || y >= height_ - reach) return;
    const auto area = static_cast<float>(filters.lobe * filters.lobe);
    const float scale = 1 / (area * area);
    float* responses = responses_.data() + layer * plane_ + row * columns_;
    for (Offset column = (reach - 1) / step_ + 1; column * step_ < width_ - reach; ++column)
      responses[column] = filters.determinant(sums_ + y * filters.stride + column * step_) * scale;
  }

  /// Of equal neighbours the first wins.
  [[nodiscard]] bool is_maximum(const float* sample) const {
    for (int i = 12; i >= 0; --i) {
      const Offset earlier = (i / 9 - 1) * plane_ + (i / 3 % 3 - 1) * columns_ + i % 3 - 1;
      if (*sample <= sample[earlier] || *sample < sample[-earlier]) return false;
    }
    return true;
  }

  /// To the top of the quadratic through the neighbours, as (column, row, layer).
  [[nodiscard]] std::array<float, 3> offset_of_top(const float* sample) const {
    const auto slope = [](const float* at, Offset step) { return 0.5F * (at[step] - at[-step]); };
    const auto bend = [&](Offset step) { return sample[step] + sample[-step] - 2 * *sample; };
    const auto twist = [&](Offset step, Offset other) {
      return 0.5F * (slope(sample + other, step) - slope(sample - other, step));
    };
    const float xx = bend(1);
    const float yy = bend(columns_);
    const float ss = bend(plane_);
    const float xy = twist(1, columns_);
    const float xs = twist(1, plane_);
    const float ys = twist(columns_, plane_);
    // The rows of the adjugate, which is symmetric.
    const std::array x{yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy};
    const std::array y{x[1], xx * ss - xs * xs, xy * xs - xx * ys};
    const std::array s{x[2], y[2], xx * yy - xy * xy};
    const auto solved = [&](std::size_t i) {
      return -(x[i] * slope(sample, 1) + y[i] * slope(sample, columns_) +
               s[i] * slope(sample, plane_)) /
             (xx * x[0] + xy * x[1] + xs * x[2]);
    };
    return {solved(0), solved(1), solved(2)};
  }

  [[nodiscard]] std::optional<Peak> peak_at(const Place& place) const {
    const Offset x = place.column * step_;
    const Offset y = place.row * step_;
    const Offset margin = filters_of(place.layer + 1).reach() + step_;
    if (x < margin || x >= width_ - margin || y < margin || y >= height_ - margin) return {};
    const float* sample = sample_at(place);
    if (!is_maximum(sample)) return {};
    const std::array<float, 3> offset = offset_of_top(sample);
    if (!std::ranges::all_of(offset, [](float part) { return std::abs(part) <= 1; })) return {};

    const HessianFilters filters = filters_of(place.layer);
    const auto step = static_cast<float>(step_);
    return Peak{static_cast<float>(x) + offset[0] * step, static_cast<float>(y) + offset[1] * step,
                3 * (static_cast<float>(filters.lobe) + offset[2] * (2 * step)), *sample,
                filters.along_x(sums_ + y * filters.stride + x) < 0 ? -1.0F : 1.0F};
  }

  const std::uint32_t* sums_;
  Offset height_;
  Offset width_;
  Offset step_;
  /// Of samples, in whole cells.
  Offset rows_;
  Offset columns_;
  Offset plane_;
  /// Zero where a filter leaves the image.
  std::vector<float> responses_;
};

void find_peaks(const RawCall& call) {
  std::vector<Peak> peaks;
  for (int octave = 0; octave < call.attribute("octaves"); ++octave)
    Octave(call, octave).find(*call.operand<float>(1), peaks);
  std::ranges::stable_sort(peaks, std::greater(),
                           [](const Peak& peak) { return peak[kPeakResponse]; });

  const auto total = static_cast<std::int32_t>(peaks.size());
  peaks.resize(static_cast<std::size_t>(call.size("capacity")));
  auto* result = call.result<std::int32_t>();
  for (const Peak& peak : peaks) {
    for (const float value : peak) *result++ = std::bit_cast<std::int32_t>(value);
  }
  std::fill_n(result, kernels::kPeakValues, 0);
  *result = total;
}

}  // namespace

std::unique_ptr<Routine> prepare_surf_peaks(const ir::HostKernel& kernel) {
  return prepare_raw(kernel, find_peaks);
}

}  // namespace pixweld::host
