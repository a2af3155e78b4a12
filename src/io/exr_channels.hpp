// Which of an OpenEXR file's channels make up its picture.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace pixweld::io {

struct ExrChannels {
  /// Such as "diffuse", or empty.
  std::string layer;
  /// Full names, in the image's order. One that the file lacks is black.
  std::vector<std::string> names;
  /// Whether the file has luminance and chroma, from which these are worked out.
  bool from_chroma = false;
};

/// RGB or luminance, with alpha if there is any: outside any layer, or else in the main layer.
/// There are no names if the file has no such channels.
ExrChannels color_channels(const std::set<std::string>& names);
/// Data, such as depth or normals. Refuses more than four channels.
ExrChannels other_channels(const std::set<std::string>& names);

}  // namespace pixweld::io
