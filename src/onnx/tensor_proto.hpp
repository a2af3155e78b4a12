// Protobuf messages from files, and tensors from messages.
#pragma once

#include <onnx_schema.pb.h>

#include <filesystem>
#include <functional>
#include <string>

#include "onnx/network.hpp"

namespace pixweld::onnx {

/// A file's path, or its bytes.
using MessageSource = std::variant<std::string, std::span<const std::byte>>;

/// Parses a whole file. `what` names the expected contents, such as "an ONNX model". `check` is
/// called now and then on the way, and may refuse what the message has become.
void parse_message(const MessageSource& source, google::protobuf::MessageLite& message,
                   const char* what, const std::function<void()>& check = {});

/// Moves the values out of `tensor`. External data is read from the folder of the file `model`, and
/// from nowhere else; an empty `model` has no folder.
StoredTensor take_tensor(proto::TensorProto& tensor, const std::filesystem::path& model);

}  // namespace pixweld::onnx
