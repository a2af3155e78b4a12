// Keeping outputs off the inputs, and making them appear whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "temporary_folder.hpp"

namespace pixweld::cli {

/// The files that a command reads, under whatever name or link.
class InputGuard {
 public:
  void protect(const std::vector<std::string>& paths);
  /// Refuses an output that is one of them.
  void check(const std::string& output) const;

 private:
  /// Device and inode.
  std::set<std::pair<std::uint64_t, std::uint64_t>> files_;
};

/// Makes the folder, and those above it, where they are missing.
void make_folder(const std::filesystem::path& folder);

/// Files that appear in a folder together: none is there until all are written.
class FileGroup {
 public:
  /// The folder is made, if need be, by commit().
  explicit FileGroup(const std::filesystem::path& folder);

  /// Where to write the file that will have this name.
  std::string add(const std::string& name);
  void commit();

 private:
  std::filesystem::path folder_;
  /// On the same file system.
  TemporaryFolder staging_;
  std::vector<std::string> names_;
};

}  // namespace pixweld::cli
