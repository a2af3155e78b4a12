#pragma once

#include <filesystem>
#include <optional>

#include "interruption.hpp"

namespace pixweld::cli {

/// A hidden folder that goes with all that it holds, also when a signal ends the program.
class TemporaryFolder {
 public:
  /// Throws a std::system_error if it cannot be made.
  explicit TemporaryFolder(const std::filesystem::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void remove() const;

  std::filesystem::path path_;
  std::optional<SignalCleanup> cleanup_;
};

}  // namespace pixweld::cli
