#include "ops/features/hog_geometry.hpp"

#include <array>
#include <numeric>

#include "base/check.hpp"
#include "base/types.hpp"
#include "ops/parameters.hpp"

namespace pixweld::ops {
namespace {

constexpr std::int64_t kLargestHogSize = 4096;
constexpr std::int64_t kLongestDescriptor = std::int64_t{1} << 24;

template <typename T>
struct HogOption {
  const char* name;
  T HogOptions::*member;
};

constexpr auto kHogIntegers = std::to_array<HogOption<std::int64_t>>({
    {"window_width", &HogOptions::window_width},
    {"window_height", &HogOptions::window_height},
    {"block_width", &HogOptions::block_width},
    {"block_height", &HogOptions::block_height},
    {"block_stride_x", &HogOptions::block_stride_x},
    {"block_stride_y", &HogOptions::block_stride_y},
    {"cell_width", &HogOptions::cell_width},
    {"cell_height", &HogOptions::cell_height},
    {"bins", &HogOptions::bins},
    {"stride_x", &HogOptions::stride_x},
    {"stride_y", &HogOptions::stride_y},
    {"padding_x", &HogOptions::padding_x},
    {"padding_y", &HogOptions::padding_y},
});
constexpr auto kHogReals =
    std::to_array<HogOption<double>>({{"sigma", &HogOptions::sigma}, {"clip", &HogOptions::clip}});
constexpr auto kHogFlags = std::to_array<HogOption<bool>>({
    {"gamma_correction", &HogOptions::gamma_correction},
    {"signed_gradients", &HogOptions::signed_gradients},
    {"native_maths", &HogOptions::native_maths},
});

/// Calls `visit` with each option's name, kind and value.
template <typename Visit>
void visit_hog_options(const HogOptions& options, const Visit& visit) {
  for (const auto& [name, member] : kHogIntegers)
    visit(name, ParameterKind::kInteger, options.*member);
  for (const auto& [name, member] : kHogReals) visit(name, ParameterKind::kReal, options.*member);
  for (const auto& [name, member] : kHogFlags) visit(name, ParameterKind::kBool, options.*member);
}

std::int64_t hog_size(const graph::Arguments& arguments, const std::string& name,
                      std::int64_t least = 1) {
  return integer_between(arguments, name, least, kLargestHogSize);
}

/// `side` is "width" or "height", and `letter` is "x" or "y".
HogAxis hog_axis(const graph::Arguments& arguments, const std::string& side,
                 const std::string& letter, DefaultStride default_stride) {
  HogAxis axis{.window = hog_size(arguments, "window_" + side),
               .block = hog_size(arguments, "block_" + side),
               .block_stride = hog_size(arguments, "block_stride_" + letter),
               .cell = hog_size(arguments, "cell_" + side),
               .stride = hog_size(arguments, "stride_" + letter, 0)};
  if (axis.block % axis.cell != 0) {
    refuse("block_{0} must be a multiple of cell_{0}, got {1} and {2}", side, axis.block,
           axis.cell);
  }
  if (axis.window < axis.block || (axis.window - axis.block) % axis.block_stride != 0) {
    refuse("window_{0} must be block_{0} plus a multiple of block_stride_{1}, got {2}, {3} and {4}",
           side, letter, axis.window, axis.block, axis.block_stride);
  }
  if (axis.stride == 0)
    axis.stride = default_stride == DefaultStride::kCell ? axis.cell : axis.block_stride;
  axis.step = std::gcd(axis.stride, axis.block_stride);
  axis.padding = round_up(hog_size(arguments, "padding_" + letter, 0), axis.step);
  return axis;
}

}  // namespace

HogGeometry hog_geometry(const graph::Arguments& arguments, DefaultStride default_stride) {
  const HogGeometry geometry{.x = hog_axis(arguments, "width", "x", default_stride),
                             .y = hog_axis(arguments, "height", "y", default_stride),
                             .bins = hog_size(arguments, "bins")};
  if (geometry.length() > kLongestDescriptor) {
    refuse("a descriptor has at most {} values, but these sizes give {}", kLongestDescriptor,
           geometry.length());
  }
  return geometry;
}

std::vector<ParameterInfo> with_hog_parameters(std::vector<ParameterInfo> first) {
  visit_hog_options({}, [&](const char* name, ParameterKind kind, const Argument& value) {
    first.push_back({name, kind, value});
  });
  return first;
}

std::vector<Argument> with_hog_arguments(std::vector<Argument> first, const HogOptions& options) {
  visit_hog_options(options, [&](const char* /*name*/, ParameterKind /*kind*/,
                                 const Argument& value) { first.push_back(value); });
  return first;
}

}  // namespace pixweld::ops
