// Video files as planes in host memory. Errors give the cause and leave the file's name to the
// caller.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/array.hpp"
#include "pixweld/video.hpp"

namespace pixweld::io {

struct Picture {
  /// Y, U and V; or else one RGB image.
  std::vector<Array> planes{};
  FromYuvOptions coding{};
  /// To be upright, it is first mirrored left to right, and then turned anticlockwise.
  bool mirrored = false;
  int degrees = 0;
  double time = 0;
};

class VideoDecoder {
 public:
  virtual ~VideoDecoder() = default;

  [[nodiscard]] virtual const VideoInfo& info() const = 0;
  virtual std::optional<Picture> next() = 0;
  /// What was wrong with the file, once next() has given nothing.
  [[nodiscard]] virtual std::vector<std::string> warnings() const = 0;
};

/// Refuses a file without one good frame.
std::unique_ptr<VideoDecoder> open_video_decoder(const std::string& path);

class VideoEncoder {
 public:
  virtual ~VideoEncoder() = default;

  /// Comes once, first. Gives the coding that the pictures must have.
  virtual ToYuvOptions start(std::int64_t width, std::int64_t height) = 0;
  /// Takes upright 8-bit planes, at increasing times.
  virtual void encode(const Picture& picture) = 0;
  virtual void finish() = 0;
};

/// Writes to `path`, in the container that `extension`, such as ".mp4", names.
std::unique_ptr<VideoEncoder> open_video_encoder(const std::string& path,
                                                 const std::string& extension,
                                                 const WriteVideoOptions& options);

}  // namespace pixweld::io
