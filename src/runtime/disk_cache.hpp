#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/hash.hpp"

namespace pixweld::runtime {

/// PIXWELD_CACHE_DIR, else XDG_CACHE_HOME/pixweld, else ~/.cache/pixweld, as set now; or empty.
std::filesystem::path cache_folder();

/// Program binaries in a folder that many processes may share. It only ever saves time: a damaged
/// entry counts as missing, and a failure to write is no error.
class DiskCache {
 public:
  static constexpr std::uintmax_t kDefaultMaxBytes = std::uintmax_t{512} << 20U;

  /// An empty path gives a cache that holds nothing.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t max_bytes = kDefaultMaxBytes);
  /// Under cache_folder().
  static DiskCache from_environment();

  [[nodiscard]] std::optional<std::vector<std::byte>> load(const Hash& key) const;
  /// Creates the folder, and says whether entries can be written there.
  [[nodiscard]] bool prepare() const;
  /// Needs prepare(). An entry appears whole or not at all.
  void store(const Hash& key, std::span<const std::byte> contents) const;
  /// Removes the entries used longest ago, until the rest fit the limit.
  void trim() const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const Hash& key) const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace pixweld::runtime
