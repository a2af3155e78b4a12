// Windows and OS/2 bitmaps: with a palette, in runs, or with a mask for each channel.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/check.hpp"
#include "io/codec.hpp"

namespace pixweld::io {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kOs2HeaderBytes = 12;
constexpr std::uint32_t kInfoHeaderBytes = 40;

enum Compression : std::uint8_t { kNone, kRuns8, kRuns4, kMasks, kJpeg, kPng, kAlphaMasks };

using Color = std::array<unsigned char, 3>;

struct BmpHeader {
  Layout layout{};
  bool is_top_down = false;
  std::uint32_t bits = 0;
  std::uint32_t compression = kNone;
  /// Red, green, blue, and alpha or 0.
  std::array<std::uint32_t, 4> masks{};
  /// It has an entry for every index.
  std::vector<Color> palette{};
  Bytes pixels{};

  [[nodiscard]] std::int64_t row_bytes() const {
    return ceil_div(layout.width * bits, std::int64_t{32}) * 4;
  }
  [[nodiscard]] unsigned char* row(const Array& image, std::int64_t stored) const {
    return row_of(image, layout.height, is_top_down ? stored : layout.height - 1 - stored);
  }
};

std::uint32_t little_endian(Bytes bytes, std::size_t at, std::size_t size) {
  if (at > bytes.size() || size > bytes.size() - at) throw InputError(kCutOff);
  std::uint32_t value = 0;
  for (std::size_t i = size; i-- > 0;)
    value = (value << 8U) | std::to_integer<std::uint32_t>(bytes[at + i]);
  return value;
}

void append_little_endian(std::string& bytes, std::initializer_list<std::int64_t> words) {
  for (const std::int64_t word : words) {
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<char>(word >> shift));
  }
}

/// The entries that are missing are black.
void read_palette(BmpHeader& header, Bytes entries, std::size_t entry_bytes) {
  header.palette.resize(std::size_t{1} << header.bits);
  for (std::size_t i = 0; i < std::min(header.palette.size(), entries.size() / entry_bytes); ++i) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      header.palette[i][channel] =
          static_cast<unsigned char>(entries[i * entry_bytes + 2 - channel]);
    }
  }
  const auto is_grey = [](const Color& color) {
    return color[0] == color[1] && color[1] == color[2];
  };
  header.layout.channels = std::ranges::all_of(header.palette, is_grey) ? 1 : 3;
}

void read_masks(BmpHeader& header, Bytes info, std::uint32_t size) {
  header.masks = header.bits == 16 ? std::array{0x7c00U, 0x3e0U, 0x1fU, 0U}
                                   : std::array{0xff0000U, 0xff00U, 0xffU, 0U};
  if (header.compression != kNone) {
    const bool has_alpha = header.compression == kAlphaMasks || size >= kInfoHeaderBytes + 16;
    for (std::size_t channel = 0; channel < (has_alpha ? 4U : 3U); ++channel)
      header.masks[channel] = little_endian(info, kInfoHeaderBytes + 4 * channel, 4);
  }
  header.layout.channels = header.masks[3] == 0 ? 3 : 4;
}

bool is_known(std::uint32_t bits, std::uint32_t compression) {
  if (compression == kRuns8 || compression == kRuns4)
    return bits == (compression == kRuns8 ? 8 : 4);
  if (compression == kMasks || compression == kAlphaMasks) return bits == 16 || bits == 32;
  return compression == kNone && (bits == 24 || (std::has_single_bit(bits) && bits <= 32));
}

BmpHeader read_bmp_header(Bytes bytes) {
  const std::uint32_t size = little_endian(bytes, kFileHeaderBytes, 4);
  const std::uint32_t start = little_endian(bytes, 10, 4);
  const Bytes info = bytes.subspan(kFileHeaderBytes);
  if (start > bytes.size()) throw InputError(kCutOff);
  if ((size != kOs2HeaderBytes && size < 16) || start < std::uint64_t{size} + kFileHeaderBytes)
    refuse("cannot read the BMP data: its header is damaged");

  BmpHeader header{.pixels = bytes.subspan(start)};
  const std::size_t field = size == kOs2HeaderBytes ? 2 : 4;
  const std::int64_t height = static_cast<std::int32_t>(little_endian(info, 4 + field, field));
  header.layout = {std::abs(height), static_cast<std::int32_t>(little_endian(info, 4, field))};
  header.is_top_down = height < 0;
  header.bits = little_endian(info, 6 + 2 * field, 2);
  if (size >= 20) header.compression = little_endian(info, 16, 4);
  if (!is_known(header.bits, header.compression)) {
    refuse("a BMP image of {} bits a pixel with compression {} cannot be read; convert it to PNG",
           header.bits, header.compression);
  }
  if (height == 0 || header.layout.width <= 0) refuse("cannot read the BMP data: it has no pixels");
  check_pixel_count(header.layout.height, header.layout.width);

  if (header.bits > 8) {
    read_masks(header, info, size);
  } else {
    const Bytes entries = info.first(start - kFileHeaderBytes).subspan(size);
    if (entries.empty()) refuse("cannot read the BMP data: its palette is missing");
    read_palette(header, entries, size == kOs2HeaderBytes ? 3 : 4);
  }
  return header;
}

void put_color(const BmpHeader& header, unsigned char* row, std::int64_t x, unsigned index) {
  std::copy_n(header.palette[index].begin(), header.layout.channels,
              row + x * header.layout.channels);
}

/// Pixel `x` of those that are packed in bytes, from the high bits down.
unsigned packed_index(const std::byte* packed, std::int64_t x, std::uint32_t bits) {
  const std::int64_t bit = x * bits;
  return (std::to_integer<unsigned>(packed[bit / 8]) >> (8 - bits - bit % 8)) & ((1U << bits) - 1);
}

void read_masked_row(const BmpHeader& header, Bytes stored, unsigned char* row) {
  const std::size_t step = header.bits / 8;
  const auto channels = static_cast<std::size_t>(header.layout.channels);
  const auto width = static_cast<std::size_t>(header.layout.width);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const std::uint32_t mask = header.masks[channel];
    const int shift = mask == 0 ? 0 : std::countr_zero(mask);
    const std::uint64_t white = std::max(mask >> shift, 1U);
    const bool is_byte = white == 255 && shift % 8 == 0 && shift < static_cast<int>(header.bits);
    for (std::size_t x = 0; x < width; ++x) {
      const std::uint64_t value = is_byte
                                      ? std::to_integer<std::uint32_t>(stored[x * step + shift / 8])
                                      : (little_endian(stored, x * step, step) & mask) >> shift;
      row[x * channels + channel] =
          static_cast<unsigned char>(is_byte ? value : (value * 255 + white / 2) / white);
    }
  }
}

Array read_rows(const BmpHeader& header) {
  const auto [height, width, channels] = header.layout;
  // Some programs don't pad the last row.
  const std::int64_t last_row = ceil_div(width * header.bits, std::int64_t{8});
  if (std::ssize(header.pixels) < (height - 1) * header.row_bytes() + last_row)
    throw InputError(kCutOff);
  Array image = allocate_image(DType::kUint8, header.layout);
  for (std::int64_t y = 0; y < height; ++y) {
    const Bytes stored = header.pixels.subspan(static_cast<std::size_t>(y * header.row_bytes()));
    unsigned char* const row = header.row(image, y);
    if (header.bits > 8) {
      read_masked_row(header, stored, row);
      continue;
    }
    for (std::int64_t x = 0; x < width; ++x)
      put_color(header, row, x, packed_index(stored.data(), x, header.bits));
  }
  return image;
}

/// Pairs of a count and an index. After a count of 0, the second byte ends the row, ends the image,
/// announces a jump, or counts the packed pixels that follow.
Array read_runs(const BmpHeader& header) {
  constexpr std::uint32_t kEndOfRow = 0;
  constexpr std::uint32_t kEndOfImage = 1;
  constexpr std::uint32_t kJump = 2;
  const auto [height, width, channels] = header.layout;
  Array image = allocate_image(DType::kUint8, header.layout);
  // What is jumped over has the first colour.
  for (std::int64_t x = 0; x < width; ++x) put_color(header, header.row(image, 0), x, 0);
  for (std::int64_t y = 1; y < height; ++y)
    std::copy_n(header.row(image, 0), width * channels, header.row(image, y));

  Bytes unread = header.pixels;
  const auto take = [&](std::size_t count) {
    if (count > unread.size()) throw InputError(kCutOff);
    return std::exchange(unread, unread.subspan(count)).data();
  };
  const auto next = [&] { return std::to_integer<std::uint32_t>(*take(1)); };
  for (std::int64_t x = 0, y = 0; y < height && (y < height - 1 || x < width);) {
    const std::uint32_t repeats = next();
    const std::byte* packed = take(1);
    const auto code = std::to_integer<std::uint32_t>(*packed);
    if (repeats == 0 && code == kEndOfImage) break;
    if (repeats == 0 && code <= kJump) {
      x = code == kEndOfRow ? 0 : x + next();
      y += code == kEndOfRow ? 1 : next();
      continue;
    }
    if (repeats == 0) packed = take((code * header.bits + 15) / 16 * std::size_t{2});
    // A run may go on into the row's padding.
    for (std::int64_t i = 0; i < (repeats == 0 ? code : repeats) && x < width; ++i, ++x) {
      const std::int64_t place = repeats == 0 ? i : i % (8 / header.bits);
      put_color(header, header.row(image, y), x, packed_index(packed, place, header.bits));
    }
  }
  return image;
}

}  // namespace

Array decode_bmp(Bytes bytes) {
  const BmpHeader header = read_bmp_header(bytes);
  return header.compression == kRuns8 || header.compression == kRuns4 ? read_runs(header)
                                                                      : read_rows(header);
}

std::string encode_bmp(const Array& image, const Layout& layout) {
  require_samples("BMP", image, layout, {DType::kUint8}, {1, 3, 4});
  const auto [height, width, channels] = layout;
  const std::int64_t row_bytes = round_up(width * channels, std::int64_t{4});
  // Only the fourth version of the header has a mask for alpha.
  const std::int64_t header_bytes = channels == 4 ? 108 : kInfoHeaderBytes;
  const std::int64_t colors = channels == 1 ? 256 : 0;
  const std::int64_t start = std::int64_t{kFileHeaderBytes} + header_bytes + 4 * colors;
  const std::int64_t size = start + height * row_bytes;
  if (size > std::numeric_limits<std::uint32_t>::max()) refuse("a BMP file holds at most 4 GiB");

  constexpr std::int64_t kOnePlane = 1;
  constexpr std::int64_t kSrgb = 0x73524742;
  std::string bytes = "BM";
  append_little_endian(
      bytes, {size, 0, start, header_bytes, width, height, kOnePlane + (8 * channels << 16),
              channels == 4 ? kMasks : kNone, size - start, 0, 0, colors, 0});
  if (channels == 4) append_little_endian(bytes, {0xff0000, 0xff00, 0xff, 0xff000000, kSrgb});
  for (std::int64_t grey = 0; grey < colors; ++grey) append_little_endian(bytes, {grey * 0x010101});
  bytes.resize(static_cast<std::size_t>(size));
  for (std::int64_t y = 0; y < height; ++y) {
    char* const row = bytes.data() + start + y * row_bytes;
    std::memcpy(row, row_of(image, height, height - 1 - y),
                static_cast<std::size_t>(width * channels));
    for (std::int64_t x = 0; channels > 1 && x < width; ++x)
      std::swap(row[x * channels], row[x * channels + 2]);
  }
  return bytes;
}

}  // namespace pixweld::io
