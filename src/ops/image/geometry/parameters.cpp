#include "ops/image/geometry/parameters.hpp"
#include "ops/parameters.hpp"

#include <array>

namespace pixweld::ops {
namespace {

constexpr std::array kMethods{"linear", "nearest", "nearest_exact", "area", "cubic"};

}  // namespace

ParameterInfo method_parameter(Interpolation last) {
  return choice_parameter("method",
                          ChoiceNames(kMethods).first(static_cast<std::size_t>(last) + 1));
}

std::string method_name(Interpolation method) { return choice_name(kMethods, method); }

Size size_argument(const graph::Arguments& arguments) {
  const ir::Expr width = pixel_count("width", arguments.integer("width"));
  return {.height = pixel_count("height", arguments.integer("height")), .width = width};
}

ir::Expr fill_argument(const graph::Arguments& arguments, const Image& image,
                       const ir::Expr& channel) {
  return to_element(image.dtype(), image.per_channel("fill", arguments.tensor("fill"), channel));
}

}  // namespace pixweld::ops
