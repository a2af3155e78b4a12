#include "io/image.hpp"

#include <array>

#include "base/check.hpp"
#include "io/codec.hpp"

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
    Signature{4, "ftypavif", "an AVIF image"},
    Signature{4, "ftyphei", "a HEIC image"},
    Signature{4, "ftyp", "a video or a HEIF image"},
    Signature{4, "JXL ", "a JPEG XL image"},
    Signature{0, "\xff\x0a", "a JPEG XL image"},
    Signature{4, "jP  ", "a JPEG 2000 image"},
    Signature{0, "GIF8", "a GIF image"},
    Signature{0, "\x93NUMPY", "a NumPy array"},
    Signature{0, "\x1f\x8b", "gzip data"},
    Signature{0, "PK\x03\x04", "a zip archive"},
};

/// The second pair is BigTIFF's.
bool is_tiff(std::string_view start) {
  const std::string_view mark = start.substr(0, 4);
  return mark == "II*\0"sv || mark == "MM\0*"sv || mark == "II+\0"sv || mark == "MM\0+"sv;
}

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

Array decode_image(Bytes bytes) {
  const std::string_view start = as_text(bytes);
  if (start.starts_with("\xff\xd8")) return decode_jpeg(bytes);
  if (start.starts_with("\x89PNG")) return decode_png(bytes);
  if (start.starts_with("v/1\x01")) return decode_exr(bytes);
  if (start.starts_with("#?")) return decode_radiance(bytes);
  if (start.starts_with("BM")) return decode_bmp(bytes);
  if (start.starts_with("RIFF") && start.substr(0, 12).find("WEBP") == 8) return decode_webp(bytes);
  if (is_tiff(start)) return decode_tiff(bytes);
  if (is_pnm(bytes)) return decode_pnm(bytes);
  if (start.empty()) refuse("the file is empty");
  for (const Signature& other : kOtherFormats) {
    if (start.size() > other.offset && start.substr(other.offset).starts_with(other.bytes)) {
      refuse("the file holds {}; convert it to JPEG or PNG", other.format);
    }
  }
  refuse("the file is not a JPEG, PNG, TIFF, WebP, BMP, PNM, OpenEXR or Radiance image");
}

std::string encode_image(const Array& image, const std::string& extension, int quality) {
  if (extension == ".png") return encode_png(image, layout_of(image));
  if (extension == ".jpg" || extension == ".jpeg") {
    return encode_jpeg(image, layout_of(image), quality);
  }
  if (extension == ".exr") return encode_exr(image, layout_of(image));
  if (extension == ".tif" || extension == ".tiff") return encode_tiff(image, layout_of(image));
  if (extension == ".webp") return encode_webp(image, layout_of(image), quality);
  if (extension == ".bmp") return encode_bmp(image, layout_of(image));
  if (extension == ".pgm" || extension == ".ppm" || extension == ".pnm")
    return encode_pnm(image, layout_of(image));
  refuse("the name of an image file must end in .png, .jpg, .tif, .webp, .bmp, .pgm, .ppm or .exr");
}

}  // namespace pixweld::io
