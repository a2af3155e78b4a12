#include "io/exr_channels.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace pixweld::io {
namespace {

using Names = std::set<std::string>;

ExrChannels colors_in_layer(const Names& names, const std::string& layer) {
  const std::string prefix = layer.empty() ? "" : layer + ".";
  const auto has = [&](const char* name) { return names.contains(prefix + name); };
  const auto with_alpha = [&](std::vector<std::string> colors, const char* alpha,
                              bool from_chroma = false) {
    if (has(alpha)) colors.emplace_back(alpha);
    for (std::string& name : colors) name.insert(0, prefix);
    return ExrChannels{.layer = layer, .names = std::move(colors), .from_chroma = from_chroma};
  };
  if (std::ranges::count_if(std::initializer_list<const char*>{"R", "G", "B"}, has) >= 2)
    return with_alpha({"R", "G", "B"}, "A");
  if (has("r") && has("g") && has("b")) return with_alpha({"r", "g", "b"}, "a");
  if (has("red") && has("green") && has("blue"))
    return with_alpha({"red", "green", "blue"}, "alpha");
  if (has("Y") && (has("RY") || has("BY"))) return with_alpha({"R", "G", "B"}, "A", true);
  // Beside X, a Y is a coordinate.
  if (has("Y") && !has("X")) return with_alpha({"Y"}, "A");
  for (const char* lone : {"R", "G", "B"}) {
    if (has(lone)) return with_alpha({lone}, "A");
  }
  return {};
}

/// Renderers' names for the finished picture come first.
int rank_of_layer(std::string_view layer) {
  if (layer.empty()) return 0;
  const std::string_view last = layer.substr(layer.rfind('.') + 1);
  for (const char* main : {"Combined", "beauty", "Beauty", "rgba", "RGBA", "FinalImage", "C"}) {
    if (last == main) return 1;
  }
  return 2;
}

}  // namespace

ExrChannels color_channels(const Names& names) {
  std::set<std::pair<int, std::string>> layers;
  for (const std::string& name : names) {
    const std::size_t dot = name.rfind('.');
    const std::string layer = dot == std::string::npos ? "" : name.substr(0, dot);
    layers.emplace(rank_of_layer(layer), layer);
  }
  for (const auto& [rank, layer] : layers) {
    if (ExrChannels found = colors_in_layer(names, layer); !found.names.empty()) return found;
  }
  return {};
}

ExrChannels other_channels(const Names& names) {
  if (names.empty() || names.size() > 4) {
    refuse("the OpenEXR file has {} channels, and none is R, G, B or Y; an image has 1 to 4",
           names.size());
  }
  return {.layer = {}, .names = {names.begin(), names.end()}};
}

}  // namespace pixweld::io
