#pragma once

#include <optional>
#include <string>
#include <vector>

#include "array_stack.hpp"
#include "files.hpp"
#include "interruption.hpp"
#include "outputs.hpp"
#include "pixweld/video.hpp"

namespace pixweld::cli {

/// How outputs are encoded, where that is not as usual.
struct Encoding {
  std::optional<double> fps{};
  std::string codec{};
  std::optional<int> quality{};
  std::string device{};
};

/// A video that a signal leaves no trace of.
class VideoFile {
 public:
  VideoFile(const std::string& path, const VideoFormat& format, const Encoding& encoding);

  void write(const Tensor& image, std::optional<double> time = {}) { writer_.write(image, time); }
  void close() { writer_.close(); }

 private:
  VideoWriter writer_;
  SignalCleanup cleanup_{[this] { writer_.discard(); }};
};

/// Where `run` puts its results: a file for each input or frame, or one for them all.
class Destination {
 public:
  /// `pattern` is the -o argument, and `many` says that the call named a folder or several files.
  /// Refuses, before anything is written, outputs that would replace an input or each other.
  Destination(std::string pattern, const std::vector<std::string>& inputs, bool many,
              InputGuard guard, Encoding encoding = {});

  [[nodiscard]] const Encoding& encoding() const { return encoding_; }
  [[nodiscard]] std::string path_for(const std::string& input, std::int64_t frame = 0) const;
  [[nodiscard]] bool exists_for(const std::string& input, std::int64_t frame = 0) const;
  [[nodiscard]] bool is_video() const { return names_video_output(pattern_); }
  [[nodiscard]] bool names_each_frame() const;
  /// Whether all inputs go into one array or video.
  [[nodiscard]] bool is_shared() const { return shared_; }

  /// Writes the result, or adds it to the shared file. Without one, any thread may call this.
  /// `batched` is as for ArrayStack.
  void put(const std::string& input, const Tensor& result, bool batched, std::int64_t frame = 0);
  /// Completes the shared file.
  void finish();

 private:
  void check_pattern(const std::vector<std::string>& videos) const;
  void check_each_output(const std::vector<std::string>& inputs) const;

  std::string pattern_;
  InputGuard guard_;
  Encoding encoding_;
  bool shared_ = false;
  std::optional<ArrayStack> stack_;
  std::optional<VideoFile> video_;
  bool video_has_frames_ = false;
};

}  // namespace pixweld::cli
