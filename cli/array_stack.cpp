#include "array_stack.hpp"

#include <cerrno>

#include "messages.hpp"
#include "tensors.hpp"

namespace pixweld::cli {

ArrayStack::ArrayStack(const std::filesystem::path& path, bool lists)
    : path_(path), files_(path.parent_path()) {
  // The array appears last, since it is what --skip-existing looks for.
  if (lists) list_.open(files_.add(list_path(path).filename()), std::ios::binary);
  array_.open(files_.add(path.filename()), std::ios::binary);
  check(list_);
  check(array_);
}

std::filesystem::path ArrayStack::list_path(std::filesystem::path path) {
  return path.replace_extension(".files.txt");
}

void ArrayStack::add(const std::string& input, const Tensor& result, bool batched) {
  if (list_.is_open() && input.find_first_of("\r\n") != std::string::npos)
    reject("a name with a line break cannot go in {}; rename the file", list_path(path_).string());
  Shape shape = result.shape();
  if (batched && !shape.empty() && shape.front() == 1) shape.erase(shape.begin());
  if (rows_ > 0 && (result.dtype() != dtype_ || shape != row_shape_)) {
    reject("its result is {} and cannot be stacked on the {} of {}; resize, or use {} in -o",
           type_text(result.dtype(), shape), type_text(dtype_, row_shape_), first_input_,
           input == first_input_ ? "{frame}" : "{stem}");
  }
  row_.resize(bytes_in(result));
  result.read(row_);
  if (rows_++ == 0) {
    first_input_ = input;
    dtype_ = result.dtype();
    row_shape_ = shape;
    array_ << header();
  }
  array_.write(reinterpret_cast<const char*>(row_.data()), std::ssize(row_));
  check(array_);
  if (list_.is_open()) list_ << input << '\n';
}

void ArrayStack::finish() {
  if (rows_ == 0) return;
  array_.seekp(0) << header();
  array_.close();
  check(array_);
  if (list_.is_open()) list_.close();
  check(list_);
  files_.commit();
}

/// Its length doesn't depend on the number of rows.
std::string ArrayStack::header() const {
  constexpr std::size_t kLength = 256;
  constexpr std::string_view kStart("\x93NUMPY\x01\x00\xf6\x00", 10);
  std::string sizes = fmt::format("{},", rows_);
  for (const std::int64_t size : row_shape_) sizes += fmt::format(" {},", size);
  // NumPy's code for a kind of number is the first letter of its name.
  std::string text = fmt::format("{}{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 kStart, dtype_size(dtype_) == 1 ? '|' : '<',
                                 dtype_name(dtype_).front(), dtype_size(dtype_), sizes);
  text.resize(kLength - 1, ' ');
  return text + '\n';
}

void ArrayStack::check(const std::ofstream& file) const {
  if (file) return;
  throw DeviceError(fmt::format("{}: cannot write the file: {}", path_.string(),
                                std::generic_category().message(errno)));
}

}  // namespace pixweld::cli
