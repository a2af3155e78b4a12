#include "io/video/truncation.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <fstream>

namespace pixweld::io {
namespace {

class FileParts {
 public:
  explicit FileParts(const std::string& path)
      : file_(path, std::ios::binary | std::ios::ate),
        size_(static_cast<std::uint64_t>(std::max<std::streamoff>(file_.tellg(), 0))) {}

  /// Zeros beyond the end.
  std::string text(std::uint64_t at, std::size_t count) {
    std::string bytes(count, '\0');
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(at)).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }

  bool ends_in_box() {
    for (std::uint64_t at = 0; at + 8 <= size_;) {
      std::uint64_t length = big_endian(text(at, 4));
      if (length == 1) length = big_endian(text(at + 8, 8));
      // Phones append data of their own, which is no box.
      const std::string type = text(at + 4, 4);
      if (length > size_ - at) return type == "mdat" || type == "moov" || type == "moof";
      if (length < 8) break;
      at += length;
    }
    return false;
  }

  bool ends_in_element() {
    constexpr std::uint64_t kSegment = 0x18538067;
    for (std::uint64_t at = 0; at < size_;) {
      const std::size_t id_bytes = number_length(at);
      if (id_bytes > 4) break;
      const std::uint64_t id = big_endian(text(at, id_bytes));
      at += id_bytes;
      const std::size_t length_bytes = number_length(at);
      if (length_bytes > 8) return at >= size_;
      const std::uint64_t unknown = (std::uint64_t{1} << (7 * length_bytes)) - 1;
      const std::uint64_t length = big_endian(text(at, length_bytes)) & unknown;
      at += length_bytes;
      if (length == unknown) continue;  // A live recording's, whose children have lengths.
      at += length;
      if (at > size_ || id == kSegment) return at > size_;
    }
    return false;
  }

  bool ends_in_chunk() {
    for (std::uint64_t at = 0; text(at, 4) == "RIFF";) {
      std::string length = text(at + 4, 4);
      std::ranges::reverse(length);
      if (length == "\xff\xff\xff\xff") break;  // It was written to a pipe.
      at += 8 + big_endian(length);
      if (at > size_) return true;
    }
    return false;
  }

  bool ends_in_packet() {
    constexpr std::uint64_t kPayload = 188;
    // Camcorders put four bytes of time before each packet.
    for (const std::uint64_t length : {kPayload, kPayload + 4}) {
      const auto has_mark = [&](std::uint64_t packet) {
        return text((packet + 1) * length - kPayload, 1) == "G";
      };
      if (has_mark(0) && has_mark(1) && has_mark(2)) return size_ % length != 0;
    }
    return false;
  }

 private:
  static std::uint64_t big_endian(const std::string& bytes) {
    std::uint64_t value = 0;
    for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  /// The bytes in one of Matroska's numbers.
  std::size_t number_length(std::uint64_t at) {
    return static_cast<std::size_t>(std::countl_zero(static_cast<std::uint8_t>(text(at, 1)[0]))) +
           1;
  }

  std::ifstream file_;
  std::uint64_t size_;
};

}  // namespace

bool is_cut_off(const std::string& path) {
  FileParts file(path);
  const std::string first = file.text(0, 4);
  const std::string second = file.text(4, 4);
  if (first == "\x1a\x45\xdf\xa3") return file.ends_in_element();
  if (first == "RIFF") return file.ends_in_chunk();
  if (second == "ftyp" || second == "moov" || second == "wide") return file.ends_in_box();
  return file.ends_in_packet();
}

}  // namespace pixweld::io
