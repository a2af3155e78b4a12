// A video's frames as lazy tensors, decoded on a thread of their own.
#include <thread>

#include "api/evaluate.hpp"
#include "api/hand_over.hpp"
#include "api/process_bound.hpp"
#include "base/check.hpp"
#include "graph/state.hpp"
#include "io/file.hpp"
#include "io/video/codecs.hpp"
#include "pixweld/image_ops.hpp"
#include "pixweld/video.hpp"

namespace pixweld {
namespace {

Tensor upright_image(const io::Picture& picture) {
  std::vector<Tensor> planes;
  for (const io::Array& plane : picture.planes)
    planes.push_back(graph::stored_tensor(plane.dtype, plane.shape, plane.data));
  Tensor image =
      planes.size() == 1 ? planes[0] : from_yuv(planes[0], planes[1], planes[2], picture.coding);
  if (picture.mirrored) image = flip(image, {.direction = FlipDirection::kHorizontal});
  return picture.degrees == 0 ? image : rotate(image, {.degrees = picture.degrees});
}

}  // namespace

class VideoReader::State : public api::ProcessBound {
 public:
  explicit State(std::string path)
      : path_(std::move(path)),
        decoder_(io::about_file(path_, [&] { return io::open_video_decoder(path_); })),
        info_(decoder_->info()),
        thread_([this] { decode(); }) {}

  ~State() {
    frames_.end();
    thread_.join();
  }

  [[nodiscard]] const VideoInfo& info() const { return info_; }

  std::optional<VideoFrame> next() {
    return io::about_file(path_, [&] {
      refuse_fork();
      if (api::TraceScope::active())
        refuse("frames cannot be read while a compiled function is traced; pass one to it");
      return frames_.take();
    });
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }

 private:
  void decode() {
    try {
      for (std::int64_t index = 0; const auto picture = decoder_->next(); ++index) {
        if (!frames_.give({upright_image(*picture), index, picture->time})) return;
      }
      const std::lock_guard lock(mutex_);
      for (const std::string& warning : decoder_->warnings())
        warnings_.push_back(path_ + ": " + warning);
      decoder_.reset();
      frames_.end();
    } catch (...) {
      frames_.end(std::current_exception());
    }
  }

  std::string path_;
  std::unique_ptr<io::VideoDecoder> decoder_;
  VideoInfo info_;
  api::HandOver<VideoFrame> frames_{3};
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::thread thread_;
};

const VideoInfo& VideoReader::info() const { return state_->info(); }
std::optional<VideoFrame> VideoReader::next() { return state_->next(); }
std::vector<std::string> VideoReader::warnings() const { return state_->warnings(); }

VideoReader read_video(const std::string& path) {
  return VideoReader(api::ProcessBound::make<VideoReader::State>(path));
}

}  // namespace pixweld
