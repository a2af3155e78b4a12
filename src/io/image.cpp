#include "io/image.hpp"

#include <array>

#include "base/check.hpp"
#include "io/hdr_codecs.hpp"

namespace pixweld::io {
namespace {

using namespace std::string_view_literals;

/// Formats that are often met, some of them under the name of a JPEG or PNG file.
struct Signature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view format;
};

constexpr std::array kOtherFormats{
    Signature{8, "WEBP", "a WebP image"},        Signature{4, "ftypavif", "an AVIF image"},
    Signature{4, "ftyphei", "a HEIC image"},     Signature{4, "ftyp", "a video or a HEIF image"},
    Signature{0, "GIF8", "a GIF image"},         Signature{0, "BM", "a BMP image"},
    Signature{0, "II*\0"sv, "a TIFF image"},     Signature{0, "MM\0*"sv, "a TIFF image"},
    Signature{0, "\x93NUMPY", "a NumPy array"},  Signature{0, "\x1f\x8b", "gzip data"},
    Signature{0, "PK\x03\x04", "a zip archive"},
};

Layout layout_of(const Array& image) {
  Shape shape = image.shape;
  if (shape.size() == 4 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || shape[2] > 4 || element_count(shape) == 0) {
    refuse(
        "an image file holds [H, W] or [H, W, C] with 1 to 4 channels, got the shape {}; a .npy "
        "file holds any shape",
        shape_text(image.shape));
  }
  return {.height = shape[0], .width = shape[1], .channels = shape[2]};
}

}  // namespace

void check_pixel_count(std::int64_t height, std::int64_t width) {
  if (height * width > kMaxPixels) {
    refuse("the image is {}x{}, which is more than the limit of {} pixels", width, height,
           kMaxPixels);
  }
}

Array allocate_image(DType dtype, const Layout& layout) {
  Shape shape{layout.height, layout.width};
  if (layout.channels > 1) shape.push_back(layout.channels);
  return Array::allocate(dtype, shape);
}

Array decode_image(Bytes bytes) {
  const std::string_view start = as_text(bytes);
  if (start.starts_with("\xff\xd8")) return decode_jpeg(bytes);
  if (start.starts_with("\x89PNG")) return decode_png(bytes);
  if (start.starts_with("v/1\x01")) return decode_exr(bytes);
  if (start.starts_with("#?")) return decode_radiance(bytes);
  if (start.empty()) refuse("the file is empty");
  for (const Signature& other : kOtherFormats) {
    if (start.size() > other.offset && start.substr(other.offset).starts_with(other.bytes)) {
      refuse("the file holds {}; convert it to JPEG or PNG", other.format);
    }
  }
  refuse("the file is not a JPEG, PNG, OpenEXR or Radiance image");
}

std::string encode_image(const Array& image, const std::string& extension, int quality) {
  if (extension == ".png") return encode_png(image, layout_of(image));
  if (extension == ".jpg" || extension == ".jpeg") {
    return encode_jpeg(image, layout_of(image), quality);
  }
  if (extension == ".exr") return encode_exr(image, layout_of(image));
  refuse("the name of an image file must end in .png, .jpg, .jpeg or .exr");
}

}  // namespace pixweld::io
