// Whole files. Errors give the cause and leave the file's name to the caller.
#pragma once

#include <initializer_list>
#include <mutex>
#include <string>

#include "io/array.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::io {

/// Also reads a pipe. Refuses more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);

/// Writes the parts in turn to a new file beside `path`, and renames that into place.
void write_file(const std::string& path, std::initializer_list<Bytes> parts);

/// Refuses what is missing, empty, unreadable or no regular file.
void require_regular_file(const std::string& path);

/// A file that takes long to write. It appears at commit(), and otherwise not at all. Where the
/// file system allows, it has no name until then, so that even a killed process leaves nothing.
class PendingFile {
 public:
  explicit PendingFile(const std::string& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// What to open, as often as need be.
  [[nodiscard]] const std::string& working_path() const { return working_path_; }
  void commit();
  /// Any thread may call this.
  void discard() noexcept;

 private:
  std::string target_;
  std::string partial_;
  std::string working_path_;
  int descriptor_ = -1;
  std::mutex mutex_;
  bool settled_ = false;
};

/// Such as ".jpg" for "Cat.JPG".
std::string lowercase_extension(const std::string& path);

/// Runs `work`, and puts the file's name in front of any error.
template <typename Work>
auto about_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(path + ": " + error.what());
  } catch (const DeviceError& error) {
    throw DeviceError(path + ": " + error.what());
  }
}

}  // namespace pixweld::io
