#include "onnx/importers/windows.hpp"

#include <algorithm>

#include "onnx/importers/common.hpp"

namespace pixweld::onnx {
namespace {

// It keeps all arithmetic on a window's coordinates within 32 bits.
constexpr std::int64_t kLongestReach = 1 << 28;

enum class AutoPad : std::uint8_t { kNotSet, kSameUpper, kSameLower, kValid };

void check_list(const char* name, const Integers& values, std::size_t count, std::int64_t least) {
  if (values.size() != count) {
    refuse("attribute '{}' has {} values, but the input needs {}", name, values.size(), count);
  }
  for (const std::int64_t value : values) {
    if (value < least || value > kLongestReach) {
      refuse("attribute '{}' must hold values from {} to {}, got {}", name, least, kLongestReach,
             value);
    }
  }
}

// A list whose default is its least value throughout.
Integers read_list(NodeView& node, const char* name, std::size_t count, std::int64_t least) {
  Integers values = node.get(name, Integers{});
  if (values.empty()) values.assign(count, least);
  check_list(name, values, count, least);
  return values;
}

// Sets the number of outputs, and the padding where that is automatic.
void fit(ops::WindowAxis& along, std::int64_t size, AutoPad auto_pad, bool ceil_mode) {
  if (auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower) {
    along.outputs = ceil_div(size, along.stride);
    const std::int64_t padding =
        std::max<std::int64_t>((along.outputs - 1) * along.stride + along.span() - size, 0);
    along.pad_before = (padding + (auto_pad == AutoPad::kSameLower ? 1 : 0)) / 2;
    along.pad_after = padding - along.pad_before;
    return;
  }
  const std::int64_t slack = size + along.pad_before + along.pad_after - along.span();
  const std::int64_t reach = ceil_mode ? slack + along.stride - 1 : slack;
  if (reach < 0) {
    refuse("a window of {} does not fit a padded size of {}", along.span(), slack + along.span());
  }
  along.outputs = reach / along.stride + 1;
  // Rounding up must not add a window that starts beyond the input.
  if (ceil_mode && (along.outputs - 1) * along.stride >= size + along.pad_before) --along.outputs;
}

AutoPad read_auto_pad(NodeView& node) {
  // Some exporters write an empty text for "not set".
  if (node.get<std::string>("auto_pad", "").empty()) return AutoPad::kNotSet;
  return node.choice<AutoPad>("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
}

// The window as its attributes state it, with no number of outputs yet.
ops::Window stated_window(NodeView& node, const Shape& sizes, const Integers& taps) {
  const std::size_t count = sizes.size();
  check_list("kernel_shape", taps, count, 1);
  const Integers strides = read_list(node, "strides", count, 1);
  const Integers dilations = read_list(node, "dilations", count, 1);
  const Integers pads = read_list(node, "pads", 2 * count, 0);
  if (read_auto_pad(node) != AutoPad::kNotSet && pads != Integers(2 * count, 0)) {
    refuse("attributes 'pads' and 'auto_pad' exclude each other");
  }

  ops::Window window;
  for (std::size_t i = 0; i < count; ++i) {
    window.push_back({.taps = taps[i],
                      .stride = strides[i],
                      .dilation = dilations[i],
                      .pad_before = pads[i],
                      .pad_after = pads[count + i]});
    if (sizes[i] < 1) refuse("the spatial shape {} is empty", shape_text(sizes));
    if (std::max(sizes[i], window.back().span()) > kLongestReach) {
      refuse("neither a size nor a window may exceed {}", kLongestReach);
    }
  }
  return window;
}

}  // namespace

Integers read_taps(NodeView& node, const Tensor& weights) {
  const Tensor& x = node.input(0);
  if (weights.rank() != x.rank()) {
    refuse("weights of shape {} do not suit an input of shape {}", shape_text(weights.shape()),
           shape_text(x.shape()));
  }
  Shape taps = spatial_sizes(weights);
  if (const Integers stated = node.get("kernel_shape", taps); stated != taps) {
    refuse("attribute 'kernel_shape' is {}, but the weights have shape {}", shape_text(stated),
           shape_text(weights.shape()));
  }
  return taps;
}

ops::Window read_window(NodeView& node, const Shape& sizes, const Integers& taps, bool ceil_mode) {
  ops::Window window = stated_window(node, sizes, taps);
  for (std::size_t i = 0; i < window.size(); ++i)
    fit(window[i], sizes[i], read_auto_pad(node), ceil_mode);
  return window;
}

ops::Window read_transposed_window(NodeView& node, const Shape& sizes, const Integers& taps) {
  ops::Window window = stated_window(node, sizes, taps);
  const AutoPad auto_pad = read_auto_pad(node);
  const bool same = auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower;
  const Integers extra = read_list(node, "output_padding", sizes.size(), 0);
  Integers wanted = node.get("output_shape", Integers{});
  // Some exporters include the batch and the channels.
  if (wanted.size() == sizes.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) check_list("output_shape", wanted, sizes.size(), 1);

  for (std::size_t i = 0; i < window.size(); ++i) {
    ops::WindowAxis& along = window[i];
    const std::int64_t whole = (sizes[i] - 1) * along.stride + along.span() + extra[i];
    along.outputs = whole - along.pad_before - along.pad_after;
    if (same || !wanted.empty()) {
      along.outputs = wanted.empty() ? sizes[i] * along.stride : wanted[i];
      const std::int64_t padding = std::max<std::int64_t>(whole - along.outputs, 0);
      along.pad_before = (padding + (auto_pad == AutoPad::kSameUpper ? 0 : 1)) / 2;
      along.pad_after = padding - along.pad_before;
    }
    if (along.outputs < 1 || std::max(along.outputs, whole) > kLongestReach)
      refuse("the result would have the size {} along axis {}", along.outputs, i + 2);
  }
  return window;
}

Shape with_outputs(Shape leading, const ops::Window& window) {
  for (const ops::WindowAxis& along : window) leading.push_back(along.outputs);
  return leading;
}

}  // namespace pixweld::onnx
