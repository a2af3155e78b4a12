#include "ops/features/hog_pyramid.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "base/check.hpp"
#include "ops/image/border.hpp"
#include "ops/image/geometry/resampling.hpp"

namespace pixweld::ops {
namespace {

using ir::Expr;

Expr nearest_whole(const Expr& value) { return ir::saturate(DType::kInt32, value); }

Expr shrunk(const Expr& length, const Expr& scale) {
  return nearest_whole(as_float64(length) / scale);
}

/// Not positive where none fits.
Expr windows_along(const HogAxis& axis, const Expr& length) {
  return (length + (2 * axis.padding - axis.window)) / axis.stride + 1;
}

Expr blocks_along(const HogAxis& axis, const Expr& windows) {
  const Expr last = (windows - 1) * axis.window_skip() + (axis.blocks() - 1) * axis.block_skip();
  return ir::select(windows > 0, last + 1, 0);
}

/// [cells, block]: a Gaussian over the block, times a tent around each cell's centre.
Tensor cell_weights(const HogAxis& axis, double sigma) {
  return graph::host_table({axis.cells(), axis.block}, [&](const ir::Indices& at) {
    const Expr pixel = as_float64(at[1]);
    const Expr spread = (pixel - static_cast<double>(axis.block) / 2) / sigma;
    const Expr in_cells = (pixel + 0.5) / static_cast<double>(axis.cell) - 0.5;
    const Expr tent = ir::max(1.0 - ir::unary(ir::Op::kAbs, in_cells - as_float64(at[0])), 0.0);
    return ir::cast(DType::kFloat32, ir::unary(ir::Op::kExp, spread * spread * -0.5) * tent);
  });
}

Tensor tones_of_bytes(bool gamma_correction) {
  return graph::host_table({256}, [&](const ir::Indices& at) {
    const Expr value = ir::cast(DType::kFloat32, at[0]);
    return gamma_correction ? ir::unary(ir::Op::kSqrt, value) : value;
  });
}

}  // namespace

HogPyramid::HogPyramid(const Tensor& image, const HogGeometry& geometry, double scale,
                       std::int64_t max_levels)
    : image_(checked_image(image, {DType::kUint8})), geometry_(geometry), scales_{1} {
  if (image_.channels() != 1 && image_.channels() != 3)
    refuse("the image must have 1 or 3 channels, got {}", image_.channels());
  const Size& size = image_.size();
  constexpr std::int64_t kLongestSide = std::int64_t{1} << (31 - kernels::kTapBits);
  if (graph::violated(ir::max(size.height, size.width) <= kLongestSide))
    refuse("the image's sides must be at most {}", kLongestSide);

  while (scale > 1 && std::ssize(scales_) < max_levels) scales_.push_back(scales_.back() * scale);
  Expr floats = 0.0;
  for (const double each : scales_) {
    const Expr holds_window = (shrunk(size.height, each) >= geometry.y.window) &
                              (shrunk(size.width, each) >= geometry.x.window);
    const Expr used = each == 1 ? Expr(1) : ir::cast(DType::kInt32, holds_window);
    const Level level = level_at(each);
    level_count_ = level_count_ + used;
    blocks_ = blocks_ + used * level.block_rows * level.block_columns;
    windows_ = windows_ + used * level.window_rows * level.window_pitch;
    floats = floats + as_float64(used * level.block_rows) * as_float64(level.block_columns) *
                          static_cast<double>(geometry.features());
  }
  const double most = std::numeric_limits<std::int32_t>::max() - kernels::kScoreAlignment;
  if (graph::violated(floats * as_float64(image_.count()) <= most))
    refuse("the blocks would have over {} values; use a smaller image or longer strides", most);
  levels_ = tabulate_levels();
}

Expr HogPyramid::scale_of(const Expr& level) const {
  Expr scale = 1.0;
  for (std::size_t i = 1; i < scales_.size(); ++i)
    scale = ir::select(ir::equal(level, i), scales_[i], scale);
  return scale;
}

HogPyramid::Level HogPyramid::level_at(const Expr& scale) const {
  const auto& [x, y, bins] = geometry_;
  const Expr down = windows_along(y, shrunk(image_.size().height, scale));
  const Expr across = windows_along(x, shrunk(image_.size().width, scale));
  const Expr rows = ir::select(across > 0, ir::max(down, 0), 0);
  const Expr columns = ir::select(down > 0, ir::max(across, 0), 0);
  constexpr int kUnit = kernels::kScoreAlignment;
  return {.block_rows = blocks_along(y, rows),
          .block_columns = blocks_along(x, columns),
          .first_block = 0,
          .window_rows = rows,
          .window_columns = columns,
          .window_pitch = (columns + (kUnit - 1)) / kUnit * kUnit,
          .first_window = 0,
          .box_width = nearest_whole(scale * static_cast<double>(x.window)),
          .box_height = nearest_whole(scale * static_cast<double>(y.window))};
}

Tensor HogPyramid::tabulate_levels() const {
  constexpr int kFields = sizeof(kernels::HogLevel<std::int32_t>) / sizeof(std::int32_t);
  return graph::host_table({level_count_, kFields}, [&](const ir::Indices& at) {
    const auto before = [&](Expr Level::*rows, Expr Level::*columns) {
      return graph::reduce_over(ir::Op::kAdd, level_count_, [&](const Expr& number) {
        const Level other = level_at(scale_of(number));
        return ir::select(number < at[0], other.*rows * other.*columns, 0);
      });
    };
    const Level own = level_at(scale_of(at[0]));
    const std::array<Expr, kFields> fields{own.block_rows,
                                           own.block_columns,
                                           before(&Level::block_rows, &Level::block_columns),
                                           own.window_rows,
                                           own.window_columns,
                                           own.window_pitch,
                                           before(&Level::window_rows, &Level::window_pitch),
                                           own.box_width,
                                           own.box_height};
    Expr field = fields[0];
    for (std::size_t i = 1; i < fields.size(); ++i)
      field = ir::select(ir::equal(at[1], i), fields.at(i), field);
    return field;
  });
}

// OpenCV's INTER_LINEAR_EXACT, then its reflected border.
Tensor HogPyramid::taps(const HogAxis& axis, const Expr& length) const {
  const Tensor lengths = graph::host_table(
      {level_count_}, [&](const ir::Indices& at) { return shrunk(length, scale_of(at[0])); });
  const std::int64_t margin = axis.padding + 1;
  return graph::host_table({level_count_, length + 2 * margin}, [&](const ir::Indices& at) {
    const Scaling scaling{.source = length, .result = ir::max(graph::element(lengths, {at[0]}), 1)};
    const Expr pixel = border_position(Border::kReflect101, at[1] - margin, scaling.result);
    const Expr centre =
        ir::clamp((as_float64(pixel) + 0.5) * scaling.step() - 0.5, 0.0, as_float64(length - 1));
    const Expr first = ir::min(ir::cast(DType::kInt32, centre), ir::max(length - 2, 0));
    return first * (1 << kernels::kTapBits) + nearest_whole((centre - as_float64(first)) * 256.0);
  });
}

Tensor HogPyramid::window_starts(const HogAxis& axis, const Expr& count) const {
  return graph::host_table({level_count_, count}, [&](const ir::Indices& at) {
    return nearest_whole(as_float64(at[1] * axis.stride - axis.padding) * scale_of(at[0]));
  });
}

Tensor HogPyramid::blocks(const graph::Arguments& arguments) const {
  const HogAxis& x = geometry_.x;
  const HogAxis& y = geometry_.y;
  const double clip = arguments.real("clip");
  double sigma = arguments.real("sigma");
  if (std::isnan(clip) || clip <= 0) refuse("clip must be positive, got {}", clip);
  if (std::isnan(sigma) || sigma < 0) refuse("sigma must be positive or 0, got {}", sigma);
  if (sigma == 0) sigma = static_cast<double>(x.block + y.block) / 8;

  const Tensor row_taps = taps(y, image_.size().height);
  const Tensor column_taps = taps(x, image_.size().width);
  const Tensor clip_table =
      graph::host_table({1}, [&](const ir::Indices&) { return ir::real(DType::kFloat32, clip); });
  const Level first = first_level();
  const Expr image_floats = blocks_ * geometry_.features() + kernels::kScoreAlignment;
  return graph::raw_kernel({.problem = kernels::kHogBlocks,
                            .attributes = {{"channels", image_.channels()},
                                           {"block_width", x.block},
                                           {"block_height", y.block},
                                           {"cell_width", x.cell},
                                           {"cells_across", x.cells()},
                                           {"cells_down", y.cells()},
                                           {"bins", geometry_.bins},
                                           {"step_x", x.step},
                                           {"step_y", y.step},
                                           {"is_signed", arguments.flag("signed_gradients")},
                                           {"native_maths", arguments.flag("native_maths")}},
                            .sizes = {{"batch", image_.count()},
                                      {"height", image_.size().height},
                                      {"width", image_.size().width},
                                      {"level_count", level_count_},
                                      {"block_rows", ir::max(first.block_rows, 1)},
                                      {"block_columns", ir::max(first.block_columns, 1)},
                                      {"row_count", graph::extents(row_taps)[1]},
                                      {"column_count", graph::extents(column_taps)[1]},
                                      {"image_floats", image_floats}}},
                           DType::kFloat32, {image_.count(), image_floats},
                           {{"image", image_.tensor()},
                            {"levels", levels_},
                            {"row_taps", row_taps},
                            {"column_taps", column_taps},
                            {"tones", tones_of_bytes(arguments.flag("gamma_correction"))},
                            {"down", cell_weights(y, sigma)},
                            {"across", cell_weights(x, sigma)},
                            {"clip", clip_table}});
}

}  // namespace pixweld::ops
