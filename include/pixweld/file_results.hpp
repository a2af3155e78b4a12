// What Pipeline::map takes and gives.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pixweld/pipeline.hpp"

namespace pixweld::api {
class Mapping;
}

#pragma GCC visibility push(default)
namespace pixweld {

struct MapOptions {
  /// How many files a model runs on at a time. The last batch is padded, so that nothing
  /// recompiles.
  std::int64_t batch = 32;
  /// Reads one file, on any thread. Empty means read_image.
  std::function<Tensor(const std::string&)> read{};
};

struct FileResult {
  std::string path;
  /// What the file holds.
  DType dtype = DType::kUint8;
  Shape shape{};
  /// What a call of the pipeline on this file alone gives.
  std::vector<Tensor> results{};
  /// Why the file could not be used, starting with its path; or empty.
  std::string error{};
};

/// The results for a list of files, in its order. Only a few files are in memory at a time.
class FileResults {
 public:
  /// Nothing after the last file. A failure that is no fault of a file, such as the device's, is
  /// thrown, and ends the results.
  std::optional<FileResult> next();

 private:
  friend class Pipeline;
  explicit FileResults(std::shared_ptr<api::Mapping> mapping) : mapping_(std::move(mapping)) {}

  std::shared_ptr<api::Mapping> mapping_;
};

}  // namespace pixweld
#pragma GCC visibility pop
