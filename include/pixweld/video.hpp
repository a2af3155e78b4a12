// Video files, through FFmpeg's libraries, which are loaded at first use. Without them, opening a
// video throws DeviceError. A path always names a local file, never a URL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pixweld/color_ops.hpp"
#include "pixweld/tensor.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

/// How a video's frames are to be shown. A writer that gets a reader's keeps all of it.
struct VideoFormat {
  /// Frames a second; the mean, where the rate varies.
  double fps = 25;
  /// A pixel's width over its height.
  double pixel_aspect = 1;
  /// Nothing for a video that names none, which then counts as BT.601.
  std::optional<YuvMatrix> matrix = YuvMatrix::kBt601;
  YuvRange range = YuvRange::kLimited;
  /// What the RGB values mean, as code points of ITU-T H.273, where 2 is unspecified. They are
  /// passed on, and never converted.
  int primaries = 2;
  int transfer = 2;
};

struct VideoInfo {
  /// Of the first frame, upright.
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// What the file claims, which the frames that it gives may fall short of; 0 if it doesn't say.
  std::int64_t frame_count = 0;
  double seconds = 0;
  std::string codec{};
  bool has_audio = false;
  VideoFormat format{};
};

struct VideoFrame {
  /// uint8 [H, W, 3], upright. It is lazy: whatever uses it, be that an operator, a pipeline or a
  /// stream, reads the decoder's planes.
  Tensor image;
  std::int64_t index = 0;
  /// Seconds since the first frame. It increases from frame to frame.
  double time = 0;
};

/// Decodes on other threads, a few frames ahead. Copies share one position.
class VideoReader {
 public:
  [[nodiscard]] const VideoInfo& info() const;
  /// Nothing after the last frame. A damaged or cut-off file gives its good frames.
  std::optional<VideoFrame> next();
  /// What was wrong with the file, each starting with its path. Complete after the last frame.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  friend VideoReader read_video(const std::string& path);
  class State;
  explicit VideoReader(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Opens a file's main video track. Refuses a file without one good frame.
VideoReader read_video(const std::string& path);

struct WriteVideoOptions {
  VideoFormat format{};
  /// FFmpeg's name of an encoder. Empty means H.264, but VP9 for .webm and MPEG-4 for .avi.
  std::string codec{};
  /// 1 to 100. At 100, H.264 and VP9 keep the YUV planes exactly.
  int quality = 60;
  /// Where images become YUV. Empty means where they are, or else the default device.
  std::string device{};
};

/// Encodes on other threads. The file appears, whole, at close(), and otherwise not at all.
class VideoWriter {
 public:
  /// The path ends in .mp4, .m4v, .mov, .mkv, .webm or .avi.
  explicit VideoWriter(const std::string& path, const WriteVideoOptions& options = {});

  /// Adds an image of any type, with 1 to 4 channels, as to_u8 and to_rgb convert it. One of
  /// another size than the first is scaled. Planes that from_yuv was called on, in the video's own
  /// format, are encoded as they are. `time` is in seconds, and must increase; left out, it is one
  /// frame after the last.
  void write(const Tensor& image, std::optional<double> time = {});
  /// Refuses a video with no frames.
  void close();
  /// Gives the file up, unless it is closed already. Any thread may call this, at any time.
  void discard() noexcept;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Writes the images as a video of a constant rate.
void write_video(const std::string& path, const std::vector<Tensor>& frames,
                 const WriteVideoOptions& options = {});

}  // namespace pixweld
#pragma GCC visibility pop
