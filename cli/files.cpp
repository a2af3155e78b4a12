#include "files.hpp"

#include <strings.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "messages.hpp"
#include "pixweld/io.hpp"

namespace pixweld::cli {
namespace {

namespace fs = std::filesystem;

bool names_video(const std::string& path) {
  return names_video_output(path) ||
         has_extension(path, {".ts",   ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".flv", ".ogv",
                              ".wmv",  ".asf", ".mxf",  ".3gp", ".nut",  ".ivf", ".dv",  ".y4m",
                              ".h264", ".264", ".h265", ".265", ".hevc", ".m2v", ".obu"});
}

std::vector<std::string> list_folder(const std::string& folder, bool prefer_videos) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) fail_on_file(folder, "read the folder", error);
  std::vector<std::string> stills;
  std::vector<std::string> videos;
  std::size_t count = 0;
  for (const fs::directory_entry& entry : entries) {
    // Such as the "._cat.jpg" that macOS leaves beside a picture.
    if (entry.path().filename().string().starts_with('.')) continue;
    ++count;
    const std::string path = entry.path().string();
    if (is_folder(path)) continue;
    if (names_still(path)) stills.push_back(path);
    if (names_video(path)) videos.push_back(path);
  }
  const bool takes_videos = !videos.empty() && (prefer_videos || stills.empty());
  std::vector<std::string>& files = takes_videos ? videos : stills;
  if (files.empty())
    reject("{}: the folder has no images, .npy files or videos directly in it", folder);
  if (count > files.size()) {
    print_error(fmt::format("note: {}: left out {} not named as {}", folder,
                            counted(count - files.size(), "item"),
                            takes_videos ? "videos" : "images or .npy files"));
  }
  std::ranges::sort(files);
  return std::move(files);
}

/// Zeros where there are none.
std::string first_bytes(const std::string& path) {
  std::string start(12, '\0');
  // Looking into a pipe would use up its first bytes.
  if (std::error_code error; fs::is_regular_file(path, error)) {
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  }
  return start;
}

bool starts_image(const std::string& start) {
  // A TensorProto and a video start otherwise. Names decide for the formats with shorter marks.
  return start.starts_with("\x89PNG") || start.starts_with("\xff\xd8") ||
         start.starts_with("II*") || start.starts_with("II+") ||
         start.starts_with(std::string("MM\0", 3)) || start.ends_with("WEBP");
}

bool holds_tensor(const std::string& path) {
  const std::string start = first_bytes(path);
  if (starts_image(start)) return false;
  return start.starts_with("\x93NUM") || has_extension(path, {".npy", ".npz", ".pb"});
}

}  // namespace

void fail_on_file(const std::string& path, std::string_view action, std::error_code error) {
  const std::string message = fmt::format("{}: cannot {}: {}", path, action, error.message());
  const bool system_failed =
      error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EIO;
  if (system_failed) throw DeviceError(message);
  throw InputError(message);
}

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::any_of(extensions, [&](std::string_view extension) {
    return path.size() >= extension.size() && strncasecmp(&path[path.size() - extension.size()],
                                                          extension.data(), extension.size()) == 0;
  });
}

bool is_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool names_still(const std::string& path) {
  return names_image_output(path) ||
         has_extension(path, {".jpe", ".jfif", ".pbm", ".pam", ".pfm", ".hdr", ".npy"});
}

bool names_image_output(const std::string& path) {
  return has_extension(path, {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".pgm",
                              ".ppm", ".pnm", ".exr"});
}

bool names_video_output(const std::string& path) {
  return has_extension(path, {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"});
}

bool names_jpeg(const std::string& path) { return has_extension(path, {".jpg", ".jpeg"}); }

bool holds_video(const std::string& path) {
  if (names_still(path)) return false;
  const std::string start = first_bytes(path);
  if (starts_image(start)) return false;
  // HEIF images are in MP4's container too, under other brands.
  const std::string brand = start.substr(4, 7);
  return names_video(path) || start.starts_with("\x1a\x45\xdf\xa3") || start.starts_with("GIF8") ||
         start.ends_with("AVI ") || brand == "ftypiso" || brand == "ftypmp4" || brand == "ftypqt ";
}

std::vector<std::string> list_inputs(const std::vector<std::string>& operands, bool prefer_videos) {
  std::vector<std::string> inputs;
  for (const std::string& operand : operands) {
    const std::vector files =
        is_folder(operand) ? list_folder(operand, prefer_videos) : std::vector{operand};
    inputs.insert(inputs.end(), files.begin(), files.end());
  }
  return inputs;
}

Tensor read_input(const std::string& path) {
  return holds_tensor(path) ? read_tensor(path) : read_image(path);
}

}  // namespace pixweld::cli
