// Bilinear demosaicing: a colour that a pixel lacks is the mean of the nearest ones that have it.
#include "ir/stencil.hpp"
#include "ops/image/color/color.hpp"
#include "ops/parameters.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;

constexpr std::array kPatterns{"rggb", "bggr", "grbg", "gbrg"};

/// The position `step` (-1, 0 or 1) from the pixel whose colour is given to `position`. As in
/// OpenCV, an outermost pixel copies its inner neighbour. A side of one or two pixels has none,
/// and is mirrored.
Expr neighbour(const Expr& position, const Expr& length, int step) {
  const Expr last = length - 1;
  const Expr mirrored = step == 0 ? position : last - position;
  const Expr at_edge = ir::select(length < 3, mirrored, ir::clamp(position, 1, last - 1) + step);
  return ir::select(ir::within(position - 1, ir::max(length - 2, 0)), position + step, at_edge);
}

/// `sum` is of 2^bits values.
Expr mean(const Expr& sum, int bits) {
  if (is_float(sum->dtype)) return sum * (1.0 / (1 << bits));
  return without_fraction(sum, bits);
}

std::vector<Tensor> lower_demosaic(const graph::Arguments& arguments) {
  const Image image(arguments.tensor("image"));
  require_channels(image, 1, 1);
  const auto red = static_cast<int>(arguments.text("pattern").find('r'));
  return {image.map_channels(3, [&](const Pixel& pixel) {
    const auto row = [&](int step) { return neighbour(pixel.y, image.size().height, step); };
    const auto column = [&](int step) { return neighbour(pixel.x, image.size().width, step); };
    const auto at = [&](int down, int across) {
      return image.at_as(arithmetic_type(image.dtype()),
                         pixel.moved_to(row(down), column(across)).in_channel(0));
    };
    const auto above_and_below = [&](int across) { return at(-1, across) + at(1, across); };
    const Expr own = at(0, 0);
    const Expr beside = at(0, -1) + at(0, 1);
    const Expr in_red_row = ir::equal(row(0) % 2, red / 2);
    const Expr in_red_column = ir::equal(column(0) % 2, red % 2);
    const auto red_or_blue = [&](const Expr& in_its_row, const Expr& in_its_column) {
      return ir::select(in_its_row, ir::select(in_its_column, own, mean(beside, 1)),
                        ir::select(in_its_column, mean(above_and_below(0), 1),
                                   mean(above_and_below(-1) + above_and_below(1), 2)));
    };
    const Color rgb{
        red_or_blue(in_red_row, in_red_column),
        ir::select(in_red_row ^ in_red_column, own, mean(beside + above_and_below(0), 2)),
        red_or_blue(!in_red_row, !in_red_column)};
    return to_element(image.dtype(), channel_of(rgb, pixel.channel));
  })};
}

const graph::Operator& demosaic_operator() {
  static const graph::Operator op{
      {.name = "demosaic",
       .help = "RGB from a Bayer sensor's one channel, by bilinear interpolation. `pattern` gives "
               "the colours of the top left 2x2 block, row by row. The outermost pixels copy "
               "their inner neighbours.",
       .parameters = {{"image"}, choice_parameter("pattern", kPatterns)},
       .counterpart = "cv2.cvtColor with COLOR_BayerRGGB2RGB and the like",
       .agreement = "exact for uint8 and uint16 from 3x3 up; OpenCV leaves a smaller image black"},
      lower_demosaic};
  return op;
}

}  // namespace

std::vector<const graph::Operator*> bayer_operators() { return {&demosaic_operator()}; }

}  // namespace ops

Tensor demosaic(const Tensor& image, const DemosaicOptions& options) {
  const std::string pattern = ops::choice_name(ops::kPatterns, options.pattern);
  return graph::invoke_one(ops::demosaic_operator(), {image, pattern});
}

}  // namespace pixweld
