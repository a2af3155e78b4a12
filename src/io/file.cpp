#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "base/address_space.hpp"
#include "base/check.hpp"

namespace pixweld::io {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Close>;

/// Throws for `errno`: an InputError when another path would mend it, else a DeviceError.
[[noreturn]] void fail(std::string_view action) {
  const int code = errno;
  const std::string message =
      fmt::format("cannot {} the file: {}", action, std::generic_category().message(code));
  for (const int wrong_path :
       {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, EROFS, ENAMETOOLONG, ELOOP}) {
    if (code == wrong_path) throw InputError(message);
  }
  throw DeviceError(message);
}

void check_path(const std::string& path) {
  if (path.empty()) refuse("the file name is empty");
  if (path.find('\0') != std::string::npos) refuse("a file name cannot hold a NUL character");
}

void write_in_place(const std::string& path, std::initializer_list<Bytes> parts) {
  File file(std::fopen(path.c_str(), "wbe"));
  if (!file) fail("write");
  for (const Bytes part : parts) {
    if (part.empty()) continue;
    if (std::fwrite(part.data(), 1, part.size(), file.get()) != part.size()) fail("write");
  }
  if (std::fclose(file.release()) != 0) fail("write");
}

/// Through a symbolic link, not over it.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::canonical(path, error);
  if (error) target = fs::absolute(path, error);
  return target;
}

fs::path partial_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".pixweld-{:08x}{:08x}.part", random(), random());
}

[[noreturn]] void fail_to_create() {
  if (errno == ENOENT) refuse("cannot write the file: its folder does not exist");
  fail("write");
}

}  // namespace

std::string read_file(const std::string& path, std::size_t limit) {
  check_path(path);
  const File file(std::fopen(path.c_str(), "rbe"));
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail("read");
  if (S_ISDIR(status.st_mode)) refuse("cannot read the file: it is a folder");

  // A byte more than the stated size, so that a regular file's end is seen in the first read.
  std::size_t step = addressable_part(static_cast<std::uint64_t>(status.st_size)) + 1;
  std::string bytes;
  limit = std::min(limit, bytes.max_size() - 1);
  while (std::feof(file.get()) == 0) {
    const std::size_t used = bytes.size();
    if (used + step > limit + 1) refuse("the file is larger than the limit of {} bytes", limit);
    bytes.resize(used + step);
    bytes.resize(used + std::fread(&bytes[used], 1, step, file.get()));
    if (std::ferror(file.get()) != 0) fail("read");
    step = std::size_t{1} << 16;
  }
  return bytes;
}

void write_file(const std::string& path, std::initializer_list<Bytes> parts) {
  check_path(path);
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    // A rename would replace the pipe or device itself.
    write_in_place(path, parts);
    return;
  }
  PendingFile file(path);
  write_in_place(file.working_path(), parts);
  file.commit();
}

void require_regular_file(const std::string& path) {
  check_path(path);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) fail("read");
  if (S_ISDIR(status.st_mode)) refuse("cannot read the file: it is a folder");
  if (!S_ISREG(status.st_mode)) refuse("it is a pipe or a device; save it as a file first");
  if (status.st_size == 0) refuse("the file is empty");
}

PendingFile::PendingFile(const std::string& path) {
  check_path(path);
  const fs::path target = target_of(path);
  struct stat existing {};
  const bool exists = stat(target.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode))
    refuse("cannot write the file: a folder, a pipe or a device has that name");
  if (!exists && errno != ENOENT) fail("write");
  target_ = target;
  partial_ = partial_beside(target);

  constexpr mode_t kMode = 0666;
  descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kMode);
  working_path_ = fmt::format("/proc/self/fd/{}", descriptor_);
  if (descriptor_ < 0 || access(working_path_.c_str(), W_OK) != 0) {
    if (descriptor_ >= 0) close(descriptor_);
    working_path_ = partial_;
    descriptor_ = open(partial_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kMode);
    if (descriptor_ < 0) fail_to_create();
  }
}

PendingFile::~PendingFile() {
  discard();
  close(descriptor_);
}

void PendingFile::commit() {
  const std::lock_guard lock(mutex_);
  if (settled_) refuse("the file was discarded");
  if (struct stat existing{}; stat(target_.c_str(), &existing) == 0)
    fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
  // A link cannot replace a file, but a rename can.
  if (working_path_ != partial_ &&
      linkat(AT_FDCWD, working_path_.c_str(), AT_FDCWD, partial_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail_to_create();
  }
  if (std::rename(partial_.c_str(), target_.c_str()) != 0) fail("write");
  settled_ = true;
}

void PendingFile::discard() noexcept {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(settled_, true)) unlink(partial_.c_str());
}

std::string lowercase_extension(const std::string& path) {
  std::string extension = fs::path(path).extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return extension;
}

}  // namespace pixweld::io
