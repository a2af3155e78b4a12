// An entry is the file KEY.bin: a checksum of the key and the contents, then the contents.
#include "runtime/disk_cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>

#include "base/environment.hpp"

namespace pixweld::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".bin";
constexpr std::size_t kKeyDigits = 32;
/// A temporary file this old was left by a process that died.
constexpr std::chrono::hours kAbandonedAfter{1};

Hash checksum(const Hash& key, std::span<const std::byte> contents) {
  return Hasher().add(key).add(hash_bytes(contents.data(), contents.size())).finish();
}

/// Whether it is an entry or its temporary file. Nothing else in the folder is ever removed.
bool is_ours(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kKeyDigits &&
         name.substr(kKeyDigits).starts_with(kExtension);
}

}  // namespace

DiskCache::DiskCache(fs::path folder, std::uintmax_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {}

fs::path cache_folder() {
  if (fs::path named = environment("PIXWELD_CACHE_DIR"); !named.empty()) return named;
  // The XDG specification says to ignore a relative path.
  fs::path caches = environment("XDG_CACHE_HOME");
  if (!caches.is_absolute()) caches = fs::path(environment("HOME")) / ".cache";
  return caches.is_absolute() ? caches / "pixweld" : fs::path();
}

DiskCache DiskCache::from_environment() {
  const fs::path root = cache_folder();
  return DiskCache(root.empty() ? root : root / "kernels");
}

fs::path DiskCache::path_of(const Hash& key) const {
  return folder_ / key.hex().append(kExtension);
}

std::optional<std::vector<std::byte>> DiskCache::load(const Hash& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size <= sizeof(Hash) || size > max_bytes_) return std::nullopt;

  Hash stored;
  std::vector<std::byte> contents(size - sizeof stored);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&stored), sizeof stored);
  file.read(reinterpret_cast<char*>(contents.data()), std::ssize(contents));
  if (!file || stored != checksum(key, contents)) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);  // For trim().
  return contents;
}

bool DiskCache::prepare() const {
  if (folder_.empty()) return false;
  std::error_code error;
  // The entries are code that this user will run, so nobody else may replace them.
  if (fs::create_directories(folder_, error)) {
    fs::permissions(folder_, fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove, error);
  }
  return fs::is_directory(folder_, error) && access(folder_.c_str(), W_OK | X_OK) == 0;
}

void DiskCache::store(const Hash& key, std::span<const std::byte> contents) const {
  const fs::path path = path_of(key);
  std::string temporary = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  close(descriptor);

  const Hash sum = checksum(key, contents);
  std::ofstream file(temporary, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&sum), sizeof sum);
  file.write(reinterpret_cast<const char*>(contents.data()), std::ssize(contents));
  file.close();
  std::error_code error;
  // A cache that is filled while an image is built may be read by another user.
  fs::permissions(temporary, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add,
                  error);
  if (file) fs::rename(temporary, path, error);
  if (!file || error) fs::remove(temporary, error);
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t size = 0;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::uintmax_t total = 0;
  std::error_code listing;
  std::error_code error;  // Other processes remove files too.
  for (fs::directory_iterator file(folder_, listing); !listing && file != fs::directory_iterator();
       file.increment(listing)) {
    if (!is_ours(file->path().filename().string())) continue;
    const fs::file_time_type used = file->last_write_time(error);
    if (error) continue;
    const std::uintmax_t size = file->file_size(error);
    if (error) continue;
    if (file->path().extension() == kExtension) {
      entries.push_back({.used = used, .size = size, .path = file->path()});
      total += size;
    } else if (fs::file_time_type::clock::now() - used > kAbandonedAfter) {
      fs::remove(file->path(), error);
    }
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= max_bytes_) break;
    fs::remove(entry.path, error);
    total -= entry.size;
  }
}

}  // namespace pixweld::runtime
