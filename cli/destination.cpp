#include "destination.hpp"

#include <fstream>
#include <map>

#include "messages.hpp"
#include "pixweld/io.hpp"

namespace pixweld::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStem = "{stem}";

bool names_each_input(const std::string& pattern) {
  return pattern.find(kStem) != std::string::npos;
}

}  // namespace

Destination::Destination(std::string pattern, const std::vector<std::string>& inputs, bool many,
                         const InputGuard& guard)
    : pattern_(std::move(pattern)),
      stacks_(many && !names_each_input(pattern_) && has_extension(pattern_, {".npy"})) {
  if (pattern_.ends_with('/') || is_folder(pattern_)) {
    reject("{}: the output is a folder; name the files in it, as in -o '{}'", pattern_,
           (fs::path(pattern_) / "{stem}.png").string());
  }
  if (!has_extension(pattern_, {".png", ".jpg", ".jpeg", ".exr", ".npy"})) {
    reject("{}: the output's name must end in .png, .jpg, .jpeg, .exr or .npy", pattern_);
  }
  if (const std::string folder = fs::path(pattern_).parent_path().string();
      !names_each_input(pattern_) && !folder.empty() && !is_folder(folder)) {
    reject("{}: cannot write the file: its folder does not exist", pattern_);
  }
  if (stacks_) {
    guard.check(pattern_);
    guard.check(list_path().string());
    return;
  }

  std::map<fs::path, const std::string*> writers;
  for (const std::string& input : inputs) {
    const std::string output = path_for(input);
    guard.check(output);
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(output, error);
    const auto [writer, first] = writers.emplace(error ? fs::path(output) : resolved, &input);
    if (!first) {
      reject("{} and {} would both be written to {}; {}", *writer->second, input, output,
             names_each_input(pattern_) ? "rename one, or run them apart"
                                        : "name the outputs as in -o 'out/{stem}.png'");
    }
  }
}

std::string Destination::path_for(const std::string& input) const {
  const std::string stem = fs::path(input).stem().string();
  std::string path = pattern_;
  for (std::size_t at = path.find(kStem); at != std::string::npos;
       at = path.find(kStem, at + stem.size())) {
    path.replace(at, kStem.size(), stem);
  }
  return path;
}

bool Destination::exists_for(const std::string& input) const {
  std::error_code error;
  return fs::is_regular_file(path_for(input), error);
}

void Destination::put(const std::string& input, const Tensor& result, bool batched) {
  if (!stacks_) {
    const std::string path = path_for(input);
    make_folder(fs::path(path).parent_path());
    if (has_extension(path, {".npy"})) {
      write_tensor(path, result);
    } else {
      write_image(path, result);
    }
    return;
  }

  if (input.find_first_of("\r\n") != std::string::npos) {
    reject("a name with a line break cannot go in {}; rename the file", list_path().string());
  }
  Shape shape = result.shape();
  if (batched && !shape.empty() && shape.front() == 1) shape.erase(shape.begin());
  if (stacked_inputs_.empty()) {
    dtype_ = result.dtype();
    row_shape_ = shape;
  } else if (result.dtype() != dtype_ || shape != row_shape_) {
    reject("its result is {} and cannot be stacked on the {} of {}; resize, or use {} in -o",
           type_text(result.dtype(), shape), type_text(dtype_, row_shape_), stacked_inputs_.front(),
           kStem);
  }
  const std::size_t row_size = static_cast<std::size_t>(result.size()) * dtype_size(dtype_);
  rows_.resize((stacked_inputs_.size() + 1) * row_size);
  result.read(std::span(rows_).last(row_size));
  stacked_inputs_.push_back(input);
}

void Destination::finish() const {
  if (stacked_inputs_.empty()) return;
  const fs::path path(pattern_);
  FileGroup files(path.parent_path());

  // The array appears last, since it is what --skip-existing looks for.
  std::ofstream list(files.add(list_path().filename().string()), std::ios::binary);
  for (const std::string& input : stacked_inputs_) list << input << '\n';
  list.close();
  if (!list) throw DeviceError(list_path().string() + ": cannot write the file");

  Shape shape = row_shape_;
  shape.insert(shape.begin(), std::ssize(stacked_inputs_));
  write_tensor(files.add(path.filename().string()),
               borrow({.data = rows_.data(), .shape = shape, .dtype = dtype_}));
  files.commit();
}

fs::path Destination::list_path() const {
  return fs::path(pattern_).replace_extension(".files.txt");
}

}  // namespace pixweld::cli
