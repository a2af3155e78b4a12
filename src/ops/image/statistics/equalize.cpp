// Tone curves from cumulative histograms: of a whole image, or blended between those of its tiles.
// The float32 arithmetic is OpenCV's, step for step, and each step rounds the same on every device.
#include "base/check.hpp"
#include "ops/image/border.hpp"
#include "ops/image/statistics/operators.hpp"
#include "ops/image/statistics/planes.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/axes.hpp"
#include "pixweld/statistics_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kByteValues = 256;
constexpr double kDefaultClipLimit = 40;

Expr as_float(const Expr& value) { return ir::cast(DType::kFloat32, value); }

/// The element at `at`, but with another coordinate along the last axis.
Expr along_last(const Tensor& tensor, const ir::Indices& at, const Expr& last) {
  return graph::element(tensor, with(at, at.size() - 1, last));
}

/// The sums up to and including each place along the last axis, whose length is a power of 16.
Tensor running_sums(const Tensor& counts) {
  constexpr int kBlock = 16;
  const ir::Extents shape = graph::extents(counts);
  const std::int64_t length = graph::fixed(shape.back());
  const auto sum_up_to = [&](const ir::Indices& at, const Expr& first, const Expr& terms,
                             const Expr& last) {
    return graph::reduce_over(Op::kAdd, terms, [&](const Expr& i) {
      return ir::select(i <= last, along_last(counts, at, first + i), 0);
    });
  };
  if (length <= kByteValues) {
    return graph::map(shape,
                      [&](const ir::Indices& at) { return sum_up_to(at, 0, length, at.back()); });
  }
  const Tensor blocks = running_sums(graph::map(
      with(shape, shape.size() - 1, length / kBlock),
      [&](const ir::Indices& at) { return sum_up_to(at, at.back() * kBlock, kBlock, kBlock); }));
  return graph::map(shape, [&](const ir::Indices& at) {
    const Expr block = at.back() / kBlock;
    return ir::select(block > 0, along_last(blocks, at, ir::max(block - 1, 0)), 0) +
           sum_up_to(at, block * kBlock, kBlock, at.back() % kBlock);
  });
}

std::vector<Tensor> lower_equalize(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"), {DType::kUint8});
  const Expr area = image.size().height * image.size().width;
  const Tensor sums = running_sums(histogram(image.tensor()));
  const Tensor curve = graph::map(graph::extents(sums), [&](const ir::Indices& at) {
    // The darkest value that occurs becomes 0, unless it is the only one.
    const Expr darkest = graph::reduce_over(Op::kMin, kByteValues, [&](const Expr& value) {
      const Expr sum = along_last(sums, at, value);
      return ir::select(sum > 0, sum, area);
    });
    const Expr scale = Expr(255.0) / as_float(ir::max(area - darkest, 1));
    const Expr level = as_float(graph::element(sums, at) - darkest) * scale;
    return ir::select(darkest < area, ir::saturate(DType::kUint8, level),
                      ir::cast(DType::kUint8, at.back()));
  });
  return {image.map([&](const Pixel& pixel) {
    return graph::element(curve, plane_of(image, pixel, {image.at_as(DType::kInt32, pixel)}));
  })};
}

/// CLAHE's tiles along one axis.
struct TileAxis {
  Expr count;
  Expr length;

  /// The tiles whose centres lie on either side of a pixel, and the second one's weight.
  struct Between {
    Expr first;
    Expr second;
    Expr weight;
  };

  [[nodiscard]] Between around(const Expr& pixel) const {
    const Expr place = as_float(pixel) * (Expr(1.0) / as_float(length)) - 0.5;
    const Expr floor = ir::unary(Op::kFloor, place);
    const Expr tile = ir::cast(DType::kInt32, floor);
    return {.first = ir::clamp(tile, 0, count - 1),
            .second = ir::clamp(tile + 1, 0, count - 1),
            .weight = place - floor};
  }
};

/// The tiles' histograms, as [N, tiles down, tiles across, C, bins].
Tensor tile_histograms(const Image& image, const TileAxis& down, const TileAxis& across) {
  const Tensor tiles = graph::map(
      {image.count(), down.count, across.count, down.length, across.length, image.channels()},
      [&](const ir::Indices& at) {
        return bordered_at(image,
                           {.batch = at[0],
                            .y = at[1] * down.length + at[3],
                            .x = at[2] * across.length + at[4],
                            .channel = at[5]},
                           Border::kReflect101, {});
      });
  const int bins = 1 << (8 * dtype_size(image.dtype()));
  return count_values(tiles, down.length * across.length, image.channels(),
                      {image.count(), down.count, across.count, image.channels(), bins});
}

/// Each histogram's curve, once what exceeds the limit is spread over all the bins.
Tensor limited_curves(const Tensor& counts, const Expr& area, const Expr& clip_limit, DType dtype) {
  const ir::Extents shape = graph::extents(counts);
  const Expr& bins = shape.back();
  const Expr scaled =
      clip_limit * ir::cast(DType::kFloat64, area) / ir::cast(DType::kFloat64, bins);
  const Expr limit =
      ir::select(clip_limit > 0.0, ir::max(ir::cast(DType::kInt32, scaled), 1), area);
  const Tensor kept = running_sums(graph::map(
      shape, [&](const ir::Indices& at) { return ir::min(graph::element(counts, at), limit); }));
  return graph::map(shape, [&](const ir::Indices& at) {
    const Expr excess = area - along_last(kept, at, bins - 1);
    // What doesn't divide evenly goes to every so many bins, from the first.
    const Expr left_over = excess % bins;
    const Expr step = bins / ir::max(left_over, 1);
    const Expr sum = graph::element(kept, at) + excess / bins * (at.back() + 1) +
                     ir::min(left_over, at.back() / step + 1);
    return ir::saturate(dtype, as_float(sum) * (as_float(bins - 1) / as_float(area)));
  });
}

std::vector<Tensor> lower_clahe(const graph::Arguments& arguments) {
  const Image image = checked_image(arguments.tensor("image"), {DType::kUint8, DType::kUint16});
  const Size& size = image.size();
  const Expr tiles_y = pixel_count("tiles_y", arguments.integer("tiles_y"));
  const Expr tiles_x = pixel_count("tiles_x", arguments.integer("tiles_x"));
  // Unless the tiles divide both sides, OpenCV lengthens them along both.
  const Expr longer = ir::min(size.height % tiles_y + size.width % tiles_x, 1);
  const TileAxis down{.count = tiles_y, .length = ir::max(size.height / tiles_y + longer, 1)};
  const TileAxis across{.count = tiles_x, .length = ir::max(size.width / tiles_x + longer, 1)};
  const Tensor curves =
      limited_curves(tile_histograms(image, down, across), down.length * across.length,
                     one_number("clip_limit", arguments.tensor("clip_limit")), image.dtype());

  return {image.map([&](const Pixel& pixel) {
    const TileAxis::Between rows = down.around(pixel.y);
    const TileAxis::Between columns = across.around(pixel.x);
    const auto blend = [](const TileAxis::Between& tiles, const auto& value_in) {
      return value_in(tiles.first) * (1.0 - tiles.weight) + value_in(tiles.second) * tiles.weight;
    };
    return ir::saturate(image.dtype(), blend(rows, [&](const Expr& row) {
                          return blend(columns, [&](const Expr& column) {
                            return graph::element_as(DType::kFloat32, curves,
                                                     {pixel.batch, row, column, pixel.channel,
                                                      image.at_as(DType::kInt32, pixel)});
                          });
                        }));
  })};
}

}  // namespace

const graph::Operator& equalize_operator() {
  static const graph::Operator op{
      {.name = "equalize",
       .help = "Spreads the values of a uint8 image evenly over 0..255, each channel by its own "
               "histogram. A channel with one value keeps it.",
       .parameters = {{"image"}},
       .counterpart = "cv2.equalizeHist",
       .agreement = "exact"},
      lower_equalize};
  return op;
}

const graph::Operator& clahe_operator() {
  static const graph::Operator op{
      {.name = "clahe",
       .help = "Contrast-limited adaptive histogram equalisation of each channel of a uint8 or "
               "uint16 image. Each of tiles_x by tiles_y tiles gets a curve, and a pixel blends "
               "the four nearest. No bin may exceed clip_limit times the average; 0 sets no limit.",
       .parameters = {{"image"},
                      {"clip_limit", ParameterKind::kTensor, kDefaultClipLimit},
                      {"tiles_x", ParameterKind::kInteger, ClaheOptions{}.tiles_x},
                      {"tiles_y", ParameterKind::kInteger, ClaheOptions{}.tiles_y}},
       .counterpart = "cv2.createCLAHE",
       .agreement = "exact"},
      lower_clahe};
  return op;
}

}  // namespace ops

Tensor equalize(const Tensor& image) {
  return graph::invoke_one(ops::equalize_operator(), {image});
}

Tensor clahe(const Tensor& image, const ClaheOptions& options) {
  return graph::invoke_one(ops::clahe_operator(),
                           {image, options.clip_limit, options.tiles_x, options.tiles_y});
}

}  // namespace pixweld
