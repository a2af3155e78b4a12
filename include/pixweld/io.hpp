// Files. Readers go by a file's content, not its name. A written file appears whole or not at all.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "pixweld/tensor.hpp"

namespace pixweld {

/// A JPEG, PNG, OpenEXR or Radiance file, turned upright by its EXIF orientation.
///
/// Grey is [H, W]. Grey with alpha, RGB and RGBA are [H, W, C]. A 16-bit PNG is uint16, OpenEXR is
/// float16 or float32 as stored, Radiance is float32, and all else uint8. An image of more than
/// 2^28 pixels is refused.
Tensor read_image(const std::string& path);
/// The same, from a file's bytes.
Tensor read_image(std::span<const std::byte> bytes);

struct WriteImageOptions {
  /// For JPEG: 1 to 100.
  int quality = 95;
};

/// Writes PNG (uint8 or uint16, 1 to 4 channels), JPEG (uint8, 1 or 3 channels) or OpenEXR (float16
/// or float32, 1 to 4 channels), as the path's extension says.
void write_image(const std::string& path, const Tensor& image,
                 const WriteImageOptions& options = {});

/// A NumPy .npy file, or an ONNX TensorProto in a file whose name ends in .pb.
Tensor read_tensor(const std::string& path);
/// Writes a NumPy .npy file.
void write_tensor(const std::string& path, const Tensor& tensor);

/// The lines of a text file that names one class on each, as UTF-8.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace pixweld
