// A luminance L has the place log(1 + L / t) / log(1 + top / t) along a histogram, where t is the
// offset times the log-average. Eight rounds of cuts divide the histogram into 256 levels.
#include "ops/image/tone/duan.hpp"

#include "ops/image/statistics/planes.hpp"
#include "ops/image/tone/powers.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kBins = 1024;
constexpr int kRounds = 8;
// The top's limits, as multiples of the log-average: a flat image is grey, and the sun in a picture
// doesn't darken the rest.
constexpr double kLeastTop = 4;
constexpr double kGreatestTop = 1024;
// This share of the histogram is spread evenly, which gives every range one median.
constexpr double kEvenShare = 1.0 / 64;

Expr as_float(const Expr& value) { return ir::cast(DType::kFloat32, value); }

/// The bin that a place from 0 to kBins lies in.
Expr bin_of(const Expr& place) { return ir::clamp(ir::cast(DType::kInt32, place), 0, kBins - 1); }

/// A table of [N, kBins + 1], between its entries.
Expr interpolated(const Tensor& table, const Expr& batch, const Expr& place) {
  const Expr bin = bin_of(place);
  const Expr left = graph::element(table, {batch, bin});
  return left + (graph::element(table, {batch, bin + 1}) - left) * (place - as_float(bin));
}

/// The share of the pixels below each edge between bins.
Tensor shares_below(const Tensor& counts, const Expr& images) {
  return graph::map({images, kBins + 1}, [&](const ir::Indices& at) {
    const auto count_below = [&](const Expr& edge) {
      return graph::reduce_over(Op::kAdd, kBins, [&](const Expr& bin) {
        return ir::select(bin < edge, graph::element(counts, {at[0], 0, bin}), 0);
      });
    };
    const Expr share = as_float(count_below(at[1])) / as_float(ir::max(count_below(kBins), 1));
    return share * (1 - kEvenShare) + as_float(at[1]) * (kEvenShare / kBins);
  });
}

/// The place below which this share of the pixels lies.
Expr place_of_share(const Tensor& shares, const Expr& batch, const Expr& share) {
  const Expr bin = graph::reduce_over(Op::kAdd, kBins - 1, [&](const Expr& i) {
    return ir::cast(DType::kInt32, graph::element(shares, {batch, i + 1}) <= share);
  });
  const Expr left = graph::element(shares, {batch, bin});
  return as_float(bin) + (share - left) / (graph::element(shares, {batch, bin + 1}) - left);
}

/// The level of each edge between bins. An edge follows only the cuts on its own way down.
Tensor levels_of_edges(const Tensor& shares, const Expr& images, const Expr& equalization) {
  return graph::map({images, kBins + 1}, [&](const ir::Indices& at) {
    const Expr edge = as_float(at[1]);
    Expr low = ir::real(DType::kFloat32, 0);
    Expr high = ir::real(DType::kFloat32, kBins);
    Expr share_low = low;
    Expr share_high = graph::element(shares, {at[0], kBins});
    Expr level = low;
    double levels = 1;
    for (int round = 0; round < kRounds; ++round) {
      const Expr middle = (low + high) * 0.5;
      const Expr median = place_of_share(shares, at[0], (share_low + share_high) * 0.5);
      const Expr cut = middle + (median - middle) * equalization;
      const Expr share = interpolated(shares, at[0], cut);
      const Expr below = edge < cut;
      levels /= 2;
      level = ir::select(below, level, level + levels);
      low = ir::select(below, low, cut);
      high = ir::select(below, cut, high);
      share_low = ir::select(below, share_low, share);
      share_high = ir::select(below, share, share_high);
    }
    return level + ir::select(low < high, (edge - low) / (high - low), 1.0) * levels;
  });
}

}  // namespace

PixelFunction duan_levels(const Scene& scene, const Expr& offset, const Expr& equalization) {
  const Image& image = scene.image();
  const Tensor inverse_average = scene.inverse_log_average();
  const Tensor brightest = scene.brightest();
  // For each image: 1 / t, and the bins for each stop.
  const Tensor scales = graph::map({image.count(), 2}, [&](const ir::Indices& at) {
    const Expr inverse = graph::element(inverse_average, {at[0]});
    const Expr top =
        ir::clamp(graph::element(brightest, {at[0]}) * inverse, kLeastTop, kGreatestTop);
    return ir::select(ir::equal(at[1], 0), inverse / offset,
                      double{kBins} / log2_of_one_plus(top / offset, Accuracy::kFine));
  });
  const auto place = [=](const Pixel& pixel) {
    const Expr ratio = scene.luminance(pixel) * graph::element(scales, {pixel.batch, 0});
    const Expr stops = log2_of_one_plus(ratio, Accuracy::kFine);
    return ir::min(stops * graph::element(scales, {pixel.batch, 1}), double{kBins});
  };

  const Tensor bins = scene.map_pixels([&](const Pixel& pixel) {
    return ir::cast(DType::kUint16, ir::select(scene.counts(pixel), bin_of(place(pixel)), kBins));
  });
  const Tensor counts =
      count_values(bins, image.size().height * image.size().width, 1, {image.count(), 1, kBins});
  const Tensor levels =
      levels_of_edges(shares_below(counts, image.count()), image.count(), equalization);
  return [=](const Pixel& pixel) { return interpolated(levels, pixel.batch, place(pixel)); };
}

}  // namespace pixweld::ops
