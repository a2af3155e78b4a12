#include "outputs.hpp"

#include <sys/stat.h>

#include <optional>

#include "files.hpp"
#include "messages.hpp"

namespace pixweld::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<std::uint64_t, std::uint64_t>> identity_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

/// In the folder, or else in the nearest above it that exists.
TemporaryFolder staging_for(const fs::path& folder) {
  std::error_code error;
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing, error) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  try {
    return TemporaryFolder(existing);
  } catch (const std::system_error& failure) {
    fail_on_file(folder, "write in the folder", failure.code());
  }
}

}  // namespace

void InputGuard::protect(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (const auto identity = identity_of(path)) files_.insert(*identity);
  }
}

void InputGuard::check(const std::string& output) const {
  const auto identity = identity_of(output);
  if (identity && files_.contains(*identity)) {
    reject("{}: the output would overwrite an input; choose another name", output);
  }
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail_on_file(folder, "make the folder", error);
}

FileGroup::FileGroup(const fs::path& folder)
    : folder_(folder.empty() ? "." : folder), staging_(staging_for(folder_)) {}

std::string FileGroup::add(const std::string& name) {
  if (const std::string path = (folder_ / name).string(); is_folder(path)) {
    reject("{}: cannot write the file: a folder has that name", path);
  }
  names_.push_back(name);
  return (staging_.path() / name).string();
}

void FileGroup::commit() {
  const Uninterrupted renaming;
  make_folder(folder_);
  for (const std::string& name : names_) {
    std::error_code error;
    fs::rename(staging_.path() / name, folder_ / name, error);
    if (error) fail_on_file(folder_ / name, "write the file", error);
  }
}

}  // namespace pixweld::cli
