// Telling files apart by name and contents, and finding and reading inputs.
#pragma once

#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "pixweld/tensor.hpp"

namespace pixweld::cli {

/// Throws a DeviceError if the disk is full or faulty, and otherwise an InputError.
[[noreturn]] void fail_on_file(const std::string& path, std::string_view action,
                               std::error_code error);

/// Whether the name ends in one of these, which are in lower case, in any case.
bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions);
bool is_folder(const std::string& path);

/// Whether the name is that of an image or a .npy file.
bool names_still(const std::string& path);
/// Whether it is that of an image, or of a video, that can be written.
bool names_image_output(const std::string& path);
bool names_video_output(const std::string& path);
bool names_jpeg(const std::string& path);
bool holds_video(const std::string& path);

/// The operands, with each folder replaced by the images and arrays directly in it, by name. It
/// stands for its videos instead if it has only those, or with `prefer_videos` any.
std::vector<std::string> list_inputs(const std::vector<std::string>& operands,
                                     bool prefer_videos = false);

/// An image or a tensor.
Tensor read_input(const std::string& path);

}  // namespace pixweld::cli
