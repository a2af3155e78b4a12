#include "ops/image/border.hpp"

#include <array>

#include "ir/stencil.hpp"
#include "ops/parameters.hpp"

namespace pixweld::ops {
namespace {

constexpr std::array kNames{"reflect101", "reflect", "replicate", "wrap", "constant"};

/// Mirrors at both ends. `repeated` is 1 where the edge pixel appears twice, and otherwise 0.
ir::Expr reflect(const ir::Expr& position, const ir::Expr& length, int repeated) {
  const ir::Expr period = (length - 1 + repeated) * 2;
  // The pattern is symmetric about the first edge, so only one side of it needs folding.
  ir::Expr distance = ir::max(position, ir::Expr(-repeated) - position);
  const bool within_one_period = distance->range.high + repeated <= period->range.low;
  if (!within_one_period) distance = distance % ir::max(period, 1);
  return ir::min(distance, period - repeated - distance);
}

}  // namespace

ParameterInfo border_parameter(Border default_border) {
  return choice_parameter("border", kNames, border_name(default_border));
}

std::string border_name(Border border) { return choice_name(kNames, border); }

ir::Expr border_position(Border border, const ir::Expr& position, const ir::Expr& length) {
  if (position->range.low >= 0 && position->range.high < length->range.low) return position;
  ir::Expr inside = position;
  if (border == Border::kWrap) inside = position % length;
  if (border == Border::kReflect101) inside = reflect(position, length, 0);
  if (border == Border::kReflect) inside = reflect(position, length, 1);
  return ir::bordered(position, length,
                      border == Border::kReplicate || border == Border::kConstant
                          ? ir::clamp(position, 0, length - 1)
                          : inside,
                      border != Border::kWrap);
}

ir::Expr bordered_at(const Image& image, const Pixel& pixel, Border border, const ir::Expr& fill) {
  const ir::Expr y = border_position(border, pixel.y, image.size().height);
  const ir::Expr x = border_position(border, pixel.x, image.size().width);
  ir::Expr value = image.at(pixel.moved_to(y, x));
  if (border != Border::kConstant) return value;
  return ir::select(
      ir::within(pixel.y, image.size().height) & ir::within(pixel.x, image.size().width), value,
      fill);
}

}  // namespace pixweld::ops
