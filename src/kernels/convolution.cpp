#include "kernels/convolution.hpp"

#include <array>
#include <utility>

namespace pixweld::kernels {
namespace {

// Templates see these names, in capitals, as macros.
constexpr std::array<std::pair<const char*, std::int64_t Convolution::*>, 16> kFields{{
    {"batch", &Convolution::batch},
    {"height", &Convolution::height},
    {"width", &Convolution::width},
    {"channels", &Convolution::channels},
    {"filters", &Convolution::filters},
    {"groups", &Convolution::groups},
    {"kernel_height", &Convolution::kernel_height},
    {"kernel_width", &Convolution::kernel_width},
    {"stride_y", &Convolution::stride_y},
    {"stride_x", &Convolution::stride_x},
    {"dilation_y", &Convolution::dilation_y},
    {"dilation_x", &Convolution::dilation_x},
    {"pad_top", &Convolution::pad_top},
    {"pad_left", &Convolution::pad_left},
    {"out_height", &Convolution::out_height},
    {"out_width", &Convolution::out_width},
}};

}  // namespace

Convolution Convolution::from(const ir::Attributes& attributes) {
  Convolution problem;
  for (const auto& [name, field] : kFields) problem.*field = attributes.at(name);
  return problem;
}

ir::Attributes Convolution::attributes() const {
  ir::Attributes result;
  for (const auto& [name, field] : kFields) result[name] = this->*field;
  return result;
}

ir::Kernel Convolution::kernel() const {
  return {.problem = kConvolution,
          .attributes = attributes(),
          .operands = {{.name = "input", .shape = {}, .value = {}},
                       {.name = "weights", .shape = {}, .value = {}}},
          .domain = {batch, out_height, out_width, filters},
          .padding = padded() ? "logical" : ""};
}

}  // namespace pixweld::kernels
