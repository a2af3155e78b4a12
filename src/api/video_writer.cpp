// Images become planes on their device, and are encoded on a thread of their own.
#include <array>
#include <atomic>
#include <cmath>
#include <future>

#include "api/hand_over.hpp"
#include "api/lazy_frames.hpp"
#include "api/process_bound.hpp"
#include "base/check.hpp"
#include "graph/operator.hpp"
#include "io/file.hpp"
#include "io/video/codecs.hpp"
#include "pixweld/filter_ops.hpp"
#include "pixweld/image_ops.hpp"
#include "pixweld/tensor_ops.hpp"
#include "pixweld/video.hpp"

namespace pixweld {
namespace {

void check_video_options(const WriteVideoOptions& options) {
  const auto check = [](const char* name, double value, double least, double most) {
    if (!(value >= least && value <= most))
      refuse("{} must be from {} to {}, got {}", name, least, most, value);
  };
  check("fps", options.format.fps, 0.001, 60000);
  check("pixel_aspect", options.format.pixel_aspect, 0.01, 100);
  check("primaries", options.format.primaries, 0, 255);
  check("transfer", options.format.transfer, 0, 255);
  check("quality", options.quality, 1, 100);
}

/// As uint8 RGB or RGBA.
Tensor displayable(const Tensor& given) {
  Shape shape = given.shape();
  if (shape.size() == 4 && shape[0] == 1) shape.erase(shape.begin());
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  if (shape.size() < 2 || shape.size() > 3 || channels > 4 || given.size() == 0) {
    refuse("a frame is [H, W] or [H, W, C] with 1 to 4 channels, got the shape {}",
           shape_text(given.shape()));
  }
  Tensor image = given.rank() == 4 ? reshape(given, shape) : given;
  if (image.dtype() != DType::kUint8) image = to_u8(image);
  return channels < 3 ? to_rgb(image) : image;
}

}  // namespace

class VideoWriter::State : public api::ProcessBound {
 public:
  State(std::string given_path, const WriteVideoOptions& options)
      : path(std::move(given_path)),
        options_(options),
        file_(path),
        encoder_(
            io::open_video_encoder(file_.working_path(), io::lowercase_extension(path), options)) {}

  ~State() { discard(); }

  void write(const Tensor& given, std::optional<double> given_time) {
    refuse_fork();
    const std::lock_guard lock(mutex_);
    if (closed_ || discarded_) refuse("the video is closed");
    const Tensor image = displayable(given);
    const double time = given_time.value_or(last_time_ ? *last_time_ + 1 / options_.format.fps : 0);
    constexpr double kLatest = 1e9;
    if (!(time >= 0 && time < kLatest)) refuse("time must be from 0 to {}, got {}", kLatest, time);
    if (last_time_ && time <= *last_time_)
      refuse("times must increase, but {} follows {}", time, *last_time_);
    if (!encoding_.valid()) start(image.shape()[1], image.shape()[0]);

    const std::vector<Tensor> planes = planes_of(image);
    eval(planes, {.device = options_.device});
    io::Picture picture{.time = time};
    for (const Tensor& plane : planes) {
      const auto& array =
          picture.planes.emplace_back(io::Array::allocate(plane.dtype(), plane.shape()));
      plane.read({array.data->data(), array.data->size()});
    }
    if (!pictures_.give(std::move(picture))) refuse("the video is closed");
    last_time_ = time;
  }

  void close() {
    refuse_fork();
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    try {
      if (discarded_) refuse("the video was discarded");
      if (!last_time_) refuse("a video needs at least one frame");
      pictures_.end();
      encoding_.get();
      file_.commit();
      closed_ = true;
      encoder_.reset();
    } catch (...) {
      discard();
      throw;
    }
  }

  void discard() noexcept {
    if (is_forked()) return;
    discarded_ = true;
    file_.discard();
    pictures_.end();
  }

  const std::string path;

 private:
  void start(std::int64_t width, std::int64_t height) {
    coding_ = encoder_->start(width, height);
    size_ = {height, width};
    encoding_ = std::async(std::launch::async, [this] {
      try {
        while (const std::optional<io::Picture> picture = pictures_.take()) {
          if (!discarded_) encoder_->encode(*picture);
        }
        if (!discarded_) encoder_->finish();
      } catch (...) {
        pictures_.end(std::current_exception());
        throw;
      }
    });
  }

  [[nodiscard]] std::vector<Tensor> planes_of(Tensor image) const {
    if (image.shape()[0] != size_[0] || image.shape()[1] != size_[1]) {
      image = resize(image, {.width = size_[1], .height = size_[0], .antialias = true});
    }
    if (std::vector<Tensor> own; api::FrameRecipe::of(image, own) && is_own_coding(image, own))
      return own;
    const YuvPlanes planes = to_yuv(image, coding_);
    return {planes.y, planes.u, planes.v};
  }

  /// Whether the frame is just these planes, coded as the video is.
  [[nodiscard]] bool is_own_coding(const Tensor& frame, const std::vector<Tensor>& planes) const {
    const graph::Source source = detail::Access::state(frame).source();
    if (source.call == nullptr || source.call->op->info.name != "from_yuv") return false;
    const graph::Arguments arguments(source.call->op->info, source.call->arguments);
    return planes[0].dtype() == DType::kUint8 &&
           arguments.choice<YuvMatrix>("matrix") == coding_.matrix &&
           arguments.choice<YuvRange>("range") == coding_.range &&
           arguments.choice<Subsampling>("subsampling") == coding_.subsampling;
  }

  WriteVideoOptions options_;
  ToYuvOptions coding_;
  io::PendingFile file_;
  std::unique_ptr<io::VideoEncoder> encoder_;
  std::array<std::int64_t, 2> size_{};
  std::optional<double> last_time_;
  std::mutex mutex_;
  bool closed_ = false;
  std::atomic<bool> discarded_ = false;
  api::HandOver<io::Picture> pictures_{3};
  /// Last, since its end waits for the thread that uses the rest.
  std::future<void> encoding_;
};

VideoWriter::VideoWriter(const std::string& path, const WriteVideoOptions& options)
    : state_(io::about_file(path, [&] {
        check_video_options(options);
        return api::ProcessBound::make<State>(path, options);
      })) {}

void VideoWriter::write(const Tensor& image, std::optional<double> time) {
  io::about_file(state_->path, [&] { state_->write(image, time); });
}

void VideoWriter::close() {
  io::about_file(state_->path, [&] { state_->close(); });
}

void VideoWriter::discard() noexcept { state_->discard(); }

void write_video(const std::string& path, const std::vector<Tensor>& frames,
                 const WriteVideoOptions& options) {
  VideoWriter writer(path, options);
  for (const Tensor& frame : frames) writer.write(frame);
  writer.close();
}

}  // namespace pixweld
