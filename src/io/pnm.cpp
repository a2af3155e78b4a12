// The Netpbm formats: PBM, PGM and PPM as text or bytes, PAM, and PFM.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/check.hpp"
#include "io/codec.hpp"

namespace pixweld::io {
namespace {

constexpr std::string_view kBlanks = " \t\r\n\v\f";

struct PnmHeader {
  /// The letter after the P.
  char kind = 0;
  Layout layout{};
  std::int64_t white = 1;
  bool is_little_endian = false;

  [[nodiscard]] bool is_text() const { return kind >= '1' && kind <= '3'; }
  [[nodiscard]] bool is_float() const { return kind == 'f' || kind == 'F'; }
  [[nodiscard]] std::int64_t samples() const {
    return layout.height * layout.width * layout.channels;
  }
  /// Exact for the binary kinds.
  [[nodiscard]] std::int64_t least_bytes() const {
    if (kind == '4') return layout.height * ceil_div(layout.width, std::int64_t{8});
    if (is_text()) return samples();
    return samples() * (is_float() ? 4 : white > 255 ? 2 : 1);
  }
};

class PnmReader {
 public:
  explicit PnmReader(Bytes bytes) : unread_(as_text(bytes)) {}

  PnmHeader header() {
    PnmHeader header{.kind = word(2).back()};
    if (header.kind == '7') {
      read_named_fields(header);
    } else {
      header.layout.width = number("width", 1, kMaxElements);
      header.layout.height = number("height", 1, kMaxElements);
      header.layout.channels =
          header.kind == '3' || header.kind == '6' || header.kind == 'F' ? 3 : 1;
      if (header.is_float()) {
        header.is_little_endian = word().starts_with('-');
      } else if (header.kind != '1' && header.kind != '4') {
        header.white = number("largest value", 1, 65535);
      }
    }
    check_pixel_count(header.layout.height, header.layout.width);
    if (!header.is_text()) end_header(header.least_bytes());
    if (std::ssize(unread_) < header.least_bytes()) throw InputError(kCutOff);
    return header;
  }

  std::int64_t number(std::string_view role, std::int64_t least, std::int64_t most,
                      std::size_t most_digits = std::string_view::npos) {
    const std::string_view digits = word(most_digits);
    const char* const end = digits.data() + digits.size();
    std::int64_t value = -1;
    if (std::from_chars(digits.data(), end, value).ptr != end || value < least || value > most)
      refuse("cannot read the PNM data: a {} is not a number from {} to {}", role, least, most);
    return value;
  }

  /// The header has seen to it that there are enough.
  const unsigned char* take(std::int64_t count) {
    const char* const start = unread_.data();
    unread_.remove_prefix(static_cast<std::size_t>(count));
    return reinterpret_cast<const unsigned char*>(start);
  }

  void expect_no_more_images() {
    skip_blanks();
    if (is_pnm(as_bytes(unread_))) refuse("{}", kSeveralImages);
  }

 private:
  void skip_comment() {
    if (unread_.starts_with('#'))
      unread_.remove_prefix(std::min(unread_.find_first_of("\r\n"), unread_.size()));
  }

  void skip_blanks() {
    do {
      skip_comment();
      unread_.remove_prefix(std::min(unread_.find_first_not_of(kBlanks), unread_.size()));
    } while (unread_.starts_with('#'));
  }

  std::string_view word(std::size_t longest = std::string_view::npos) {
    skip_blanks();
    if (unread_.empty()) throw InputError(kCutOff);
    const std::string_view start = unread_.substr(0, longest);
    const std::string_view text = start.substr(0, start.find_first_of(" \t\r\n\v\f#"));
    unread_.remove_prefix(text.size());
    return text;
  }

  void read_named_fields(PnmHeader& header) {
    for (std::string_view name = word(); name != "ENDHDR"; name = word()) {
      if (name == "WIDTH") header.layout.width = number("width", 1, kMaxElements);
      if (name == "HEIGHT") header.layout.height = number("height", 1, kMaxElements);
      if (name == "DEPTH") header.layout.channels = number("depth", 1, 4);
      if (name == "MAXVAL") header.white = number("largest value", 1, 65535);
    }
    if (const auto [height, width, channels] = header.layout;
        std::min({height, width, channels}) == 0)
      refuse("cannot read the PNM data: its header gives no size");
  }

  /// One blank ends it. Windows writes two, which only the file's size tells from a first sample.
  void end_header(std::int64_t raster_bytes) {
    skip_comment();
    const bool has_two = unread_.starts_with("\r\n") && std::ssize(unread_) >= raster_bytes + 2;
    unread_.remove_prefix(std::min<std::size_t>(has_two ? 2 : 1, unread_.size()));
  }

  std::string_view unread_;
};

/// In PBM, unlike all the others, 1 is black.
Array read_bits(PnmReader& reader, const PnmHeader& header) {
  const auto [height, width, channels] = header.layout;
  Array image = allocate_image(DType::kUint8, header.layout);
  for (std::int64_t y = 0; y < height; ++y) {
    unsigned char* const row = row_of(image, height, y);
    const unsigned char* const bits =
        header.is_text() ? nullptr : reader.take(header.least_bytes() / height);
    for (std::int64_t x = 0; x < width; ++x) {
      const std::int64_t ink =
          bits == nullptr ? reader.number("sample", 0, 1, 1) : (bits[x / 8] >> (7 - x % 8)) & 1;
      row[x] = ink == 0 ? 255 : 0;
    }
  }
  return image;
}

/// Scaled so that the file's white is the type's.
template <typename Sample>
Array read_integers(PnmReader& reader, const PnmHeader& header) {
  constexpr std::int64_t kWhite = std::numeric_limits<Sample>::max();
  Array image = allocate_image(kWhite == 255 ? DType::kUint8 : DType::kUint16, header.layout);
  auto* const samples = reinterpret_cast<Sample*>(image.data->data());
  const auto count = static_cast<std::size_t>(header.samples());
  const unsigned char* const raw = header.is_text() ? nullptr : reader.take(header.least_bytes());
  if (raw == nullptr) {
    std::generate_n(samples, count, [&] { return reader.number("sample", 0, header.white); });
  } else if (kWhite == 255) {
    std::memcpy(samples, raw, count);
  } else {
    for (std::size_t at = 0; at < count; ++at)
      samples[at] = static_cast<Sample>(raw[2 * at] * 256 + raw[2 * at + 1]);
  }
  if (header.white == kWhite) return image;
  for (Sample& sample : std::span(samples, count)) {
    if (sample > header.white) refuse("cannot read the PNM data: a sample is above its white");
    sample = static_cast<Sample>((sample * kWhite + header.white / 2) / header.white);
  }
  return image;
}

/// The rows start at the bottom.
Array read_floats(PnmReader& reader, const PnmHeader& header) {
  const std::int64_t height = header.layout.height;
  const std::int64_t row_bytes = header.least_bytes() / height;
  const bool swaps = header.is_little_endian != (std::endian::native == std::endian::little);
  Array image = allocate_image(DType::kFloat32, header.layout);
  for (std::int64_t y = height; y-- > 0;) {
    unsigned char* const row = row_of(image, height, y);
    std::copy_n(reader.take(row_bytes), row_bytes, row);
    for (std::int64_t at = 0; swaps && at < row_bytes; at += 4)
      std::reverse(row + at, row + at + 4);
  }
  return image;
}

}  // namespace

bool is_pnm(Bytes bytes) {
  const std::string_view start = as_text(bytes);
  return start.size() > 2 && start[0] == 'P' &&
         std::string_view("1234567fF").find(start[1]) != std::string_view::npos &&
         (kBlanks.find(start[2]) != std::string_view::npos || start[2] == '#');
}

Array decode_pnm(Bytes bytes) {
  PnmReader reader(bytes);
  const PnmHeader header = reader.header();
  Array image = header.is_float()                          ? read_floats(reader, header)
                : header.kind == '1' || header.kind == '4' ? read_bits(reader, header)
                : header.white > 255 ? read_integers<std::uint16_t>(reader, header)
                                     : read_integers<std::uint8_t>(reader, header);
  reader.expect_no_more_images();
  return image;
}

std::string encode_pnm(const Array& image, const Layout& layout) {
  require_samples("PNM", image, layout, {DType::kUint8, DType::kUint16}, {1, 3});
  const bool is_wide = image.dtype == DType::kUint16;
  std::string bytes = fmt::format("P{}\n{} {}\n{}\n", layout.channels == 1 ? 5 : 6, layout.width,
                                  layout.height, is_wide ? 65535 : 255);
  const std::size_t start = bytes.size();
  bytes += as_text({image.data->data(), image.data->size()});
  if (is_wide && std::endian::native == std::endian::little) {
    for (std::size_t at = start; at < bytes.size(); at += 2) std::swap(bytes[at], bytes[at + 1]);
  }
  return bytes;
}

}  // namespace pixweld::io
