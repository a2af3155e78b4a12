#include "temporary_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace pixweld::cli {

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = (parent / ".pixweld-XXXXXX").string();
  const Uninterrupted creating;
  if (mkdtemp(name.data()) == nullptr) {
    const std::error_code error(errno, std::generic_category());
    throw std::system_error(error, "cannot make a temporary folder in " + parent.string());
  }
  path_ = name;
  cleanup_.emplace([this] { remove(); });
}

TemporaryFolder::~TemporaryFolder() {
  // After a signal this waits for the end, so an error that the signal caused is not reported.
  const Uninterrupted removing;
  remove();
}

void TemporaryFolder::remove() const {
  // After a signal, other threads and tools may still be adding files.
  constexpr int kMostTries = 100;
  std::error_code error;
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::filesystem::remove_all(path_, error);
    if (!error) return;
  }
}

}  // namespace pixweld::cli
