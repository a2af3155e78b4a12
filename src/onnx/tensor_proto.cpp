#include "onnx/tensor_proto.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <limits>
#include <system_error>

#include "base/check.hpp"
#include "base/types.hpp"
#include "ir/graph.hpp"

namespace pixweld::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX stores values little-endian");

// Small enough to stay in the processor's cache between the read and the parser's copy.
constexpr int kBlockBytes = 1 << 17;

class File {
 public:
  explicit File(const fs::path& path) : file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) refuse("cannot open the file: {}", std::generic_category().message(errno));
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) refuse("it is a folder, not a file");
  }

  explicit File(std::span<const std::byte> bytes)
      // Only read.
      : file_(fmemopen(const_cast<std::byte*>(bytes.data()), bytes.size(), "rb")) {
    if (!file_) throw std::bad_alloc();
  }

  int read(void* buffer, int size) {
    const std::size_t count = std::fread(buffer, 1, static_cast<std::size_t>(size), file_.get());
    consumed_ += count;
    return failed() ? -1 : static_cast<int>(count);
  }

  bool read_at(std::uint64_t offset, std::byte* destination, std::size_t size) {
    return fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0 &&
           std::fread(destination, 1, size, file_.get()) == size;
  }

  [[nodiscard]] bool failed() const { return std::ferror(file_.get()) != 0; }
  [[nodiscard]] std::size_t consumed() const { return consumed_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::unique_ptr<std::FILE, Close> file_;
  std::size_t consumed_ = 0;
};

// No exception may pass through the parser, so a failed check ends the stream and is kept.
class CheckedStream final : public google::protobuf::io::CopyingInputStream {
 public:
  CheckedStream(File& file, const std::function<void()>& check) : file_(file), check_(check) {}

  int Read(void* buffer, int size) override {
    try {
      if (check_) check_();
    } catch (const InputError&) {
      refusal_ = std::current_exception();
      return -1;
    }
    return file_.read(buffer, size);
  }

  void rethrow() const {
    if (refusal_) std::rethrow_exception(refusal_);
  }

 private:
  File& file_;
  const std::function<void()>& check_;
  std::exception_ptr refusal_;
};

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

// A model is a stranger's file, and must not make us read other files of the user's.
fs::path external_path(const std::string& location, const fs::path& model) {
  if (model.empty()) refuse("it has no folder to be found in; load the model by its path");
  const fs::path relative = fs::path(location).lexically_normal();
  const bool escapes = relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
                       location.find('\0') != std::string::npos;
  std::error_code error;
  const fs::path folder = fs::absolute(model, error).parent_path();
  fs::path real = escapes ? fs::path() : fs::canonical(folder / relative, error);
  if (error) refuse("{}; it belongs beside the model", error.message());
  // Download caches link both the model and its data into one folder elsewhere.
  if (escapes || !(is_inside(real, fs::canonical(folder, error)) ||
                   real.parent_path() == fs::canonical(model, error).parent_path())) {
    refuse("it is outside the model's folder");
  }
  if (!fs::is_regular_file(real, error)) refuse("it is not a file");
  return real;
}

std::uint64_t parse_count(const proto::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    refuse("its external data has the {} '{}', which is not a byte count", entry.key(), text);
  }
  return value;
}

void check_length(std::uint64_t found, std::size_t needed, const char* unit) {
  if (found != needed) refuse("its data has {} {}, but its shape needs {}", found, unit, needed);
}

std::shared_ptr<HostData> read_external(const proto::TensorProto& tensor, std::size_t bytes,
                                        const fs::path& model) {
  std::string location;
  std::uint64_t offset = 0;
  for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_count(entry);
    if (entry.key() == "length") check_length(parse_count(entry), bytes, "bytes");
  }
  return in_context(fmt::format("external data '{}'", location), [&] {
    const fs::path path = external_path(location, model);
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (error || offset > size || bytes > size - offset) {
      refuse("the file ends inside the tensor (it may be a partial download)");
    }
    auto data = HostData::allocate(bytes);
    if (!File(path).read_at(offset, data->data(), bytes)) refuse("cannot read the file");
    return data;
  });
}

std::shared_ptr<HostData> take_raw(proto::TensorProto& tensor, std::size_t bytes) {
  check_length(tensor.raw_data().size(), bytes, "bytes");
  const std::shared_ptr<std::string> raw(tensor.release_raw_data());
  // Weights are reordered before a device sees them, so they can stay where the parser put them.
  // Small tensors are used as they are, and get an allocation that suits devices.
  if (bytes < kBlockBytes) return HostData::copy_of(raw->data(), bytes);
  return std::make_shared<HostData>(raw->data(), bytes, raw);
}

// A field may be wider than the elements, which are then its values' low bytes.
template <typename Field>
std::shared_ptr<HostData> take_field(Field& field, const StoredTensor& tensor) {
  const auto count = static_cast<std::size_t>(element_count(tensor.shape));
  check_length(static_cast<std::uint64_t>(field.size()), count, "values");
  const std::size_t width = dtype_size(tensor.dtype);
  auto data = HostData::allocate(count * width);
  if (count > 0 && width == sizeof *field.data()) {
    std::memcpy(data->data(), field.data(), count * width);
  } else {
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(data->data() + i * width, field.data() + i, width);
  }
  Field().Swap(&field);
  return data;
}

std::shared_ptr<HostData> take_values(proto::TensorProto& tensor, const StoredTensor& layout,
                                      const fs::path& model) {
  const std::size_t bytes = byte_count(layout.shape, layout.dtype);
  if (tensor.has_segment()) refuse("tensors stored in segments are not supported");
  if (tensor.data_location() == proto::TensorProto::EXTERNAL)
    return read_external(tensor, bytes, model);
  if (tensor.has_raw_data()) return take_raw(tensor, bytes);
  switch (layout.dtype) {
    case DType::kFloat32:
      return take_field(*tensor.mutable_float_data(), layout);
    case DType::kFloat64:
      return take_field(*tensor.mutable_double_data(), layout);
    case DType::kInt64:
      return take_field(*tensor.mutable_int64_data(), layout);
    case DType::kUint32:
    case DType::kUint64:
      return take_field(*tensor.mutable_uint64_data(), layout);
    default:
      return take_field(*tensor.mutable_int32_data(), layout);
  }
}

}  // namespace

DType element_type(std::int64_t code) {
  // By TensorProto's numbering, in NumPy's spelling.
  constexpr std::array<std::string_view, 27> kNames{
      "undefined",      "float32",  "uint8",        "int8",           "uint16",
      "int16",          "int32",    "int64",        "string",         "bool",
      "float16",        "float64",  "uint32",       "uint64",         "complex64",
      "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
      "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
      "uint2",          "int2"};
  if (code < 0 || code >= std::ssize(kNames)) refuse("element type {} is not supported", code);
  const std::string_view name = kNames.at(static_cast<std::size_t>(code));
  if (code == proto::TensorProto::UNDEFINED || code == proto::TensorProto::STRING ||
      code > proto::TensorProto::UINT64) {
    refuse("element type {} is not supported", name);
  }
  return parse_dtype(name);
}

void parse_message(const MessageSource& source, google::protobuf::MessageLite& message,
                   const char* what, const std::function<void()>& check) {
  const auto* path = std::get_if<std::string>(&source);
  if (path == nullptr && std::get<1>(source).empty()) refuse("the file is empty");
  File file = path != nullptr ? File(*path) : File(std::get<1>(source));
  std::error_code error;
  const std::uintmax_t size =
      path != nullptr ? fs::file_size(*path, error) : std::get<1>(source).size();
  if (!error && size > std::numeric_limits<int>::max()) {
    refuse("the file is not {}: those are smaller than 2 GiB, with larger weights beside them",
           what);
  }
  CheckedStream checked(file, check);
  google::protobuf::io::CopyingInputStreamAdaptor stream(&checked, kBlockBytes);
  const bool parsed = message.ParseFromZeroCopyStream(&stream);
  checked.rethrow();
  if (file.failed()) refuse("cannot read the file");
  if (file.consumed() == 0) refuse("the file is empty");
  if (!parsed) refuse("the file is not {}, or is cut off (it may be a partial download)", what);
}

StoredTensor take_tensor(proto::TensorProto& tensor, const fs::path& model) {
  StoredTensor stored{.dtype = element_type(tensor.data_type()),
                      .shape = {tensor.dims().begin(), tensor.dims().end()},
                      .data = nullptr};
  if (stored.shape.size() > ir::kMaxRank)
    refuse("a tensor has at most {} axes, got {}", ir::kMaxRank, stored.shape.size());
  const std::shared_ptr<HostData> data = take_values(tensor, stored, model);
  if (stored.dtype == DType::kBool) {
    // Kernels rely on true being 1.
    for (std::byte& flag : std::span(data->data(), data->size())) {
      flag = static_cast<std::byte>(flag != std::byte{0});
    }
  }
  stored.data = data;
  return stored;
}

StoredTensor load_tensor(const std::string& path) {
  return in_context(path, [&] {
    proto::TensorProto tensor;
    parse_message(path, tensor, "an ONNX tensor");
    if (!tensor.has_data_type()) refuse("the file is not an ONNX tensor");
    return take_tensor(tensor, path);
  });
}

}  // namespace pixweld::onnx
