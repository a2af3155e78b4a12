#pragma once

#include <fstream>
#include <string>

#include "outputs.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::cli {

/// A .npy file that grows by a row at a time, on disk. It appears at finish(), if it has a row.
class ArrayStack {
 public:
  /// With `lists`, NAME.files.txt beside it gets each row's input.
  ArrayStack(const std::filesystem::path& path, bool lists);

  static std::filesystem::path list_path(std::filesystem::path path);

  /// `batched` says that the first axis counts images, so that one image's needs no new axis.
  void add(const std::string& input, const Tensor& result, bool batched);
  void finish();

 private:
  [[nodiscard]] std::string header() const;
  void check(const std::ofstream& file) const;

  std::filesystem::path path_;
  FileGroup files_;
  std::ofstream list_;
  std::ofstream array_;
  std::string first_input_;
  DType dtype_ = DType::kUint8;
  Shape row_shape_;
  std::int64_t rows_ = 0;
  std::vector<std::byte> row_;
};

}  // namespace pixweld::cli
