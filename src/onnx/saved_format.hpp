// The names in a saved pipeline's file, and its writer. docs/saving.md has the format's rules.
#pragma once

#include <map>
#include <string>

#include "onnx/network.hpp"

namespace pixweld::onnx::saved {

/// The domain of pixweld's operators. Its version in the file's opsets is the format's.
inline constexpr const char* kDomain = "pixweld";
inline constexpr int kFormatVersion = 1;

/// Attributes of every operator: its version, and each input's parameter, joined by commas.
inline constexpr const char* kVersion = "_version";
inline constexpr const char* kParameters = "_inputs";
/// A node that gives the plain number in its attribute "value".
inline constexpr const char* kNumberNode = "Number";

/// Keys of the metadata.
inline constexpr const char* kPrefix = "pixweld.";
inline constexpr const char* kChecksum = "pixweld.checksum";
inline constexpr const char* kPrecision = "pixweld.precision";
inline constexpr const char* kLabels = "pixweld.labels";
/// "classify" or "detect", where the outputs are that task's results.
inline constexpr const char* kTask = "pixweld.task";
/// With an input's name after it: kNumberInput, or the sizes that the pipeline was saved with.
inline constexpr const char* kInput = "pixweld.input.";
inline constexpr const char* kNumberInput = "number";

/// Covers the ports, nodes and weights and pixweld's metadata, whatever their order in the file.
std::string checksum(const Network& pipeline);

/// The file's contents. Each of `models` becomes a weight that holds a whole ONNX file.
/// Refuses what would not fit in one file, before it copies any weights.
std::string serialize(Network pipeline, const std::map<std::string, Model>& models);

}  // namespace pixweld::onnx::saved
