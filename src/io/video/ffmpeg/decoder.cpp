// Reading a video file: its container, its main track, and the frames' times.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/check.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "io/video/ffmpeg/pictures.hpp"
#include "io/video/truncation.hpp"

namespace pixweld::io {
namespace {

/// Those that hold their own frames. Playlists, scripts and image patterns name other files.
constexpr const char* kReadContainers =
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,nut,ivf,dv,gif,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,obu,av1";

bool is_positive(AVRational number) { return number.num > 0 && number.den > 0; }

class FfmpegDecoder final : public VideoDecoder {
 public:
  explicit FfmpegDecoder(const std::string& path) : cut_off_(is_cut_off(path)) {
    open_container(path);
    open_track();
    describe_track();
    first_ = decode();
    if (!first_) {
      refuse("the video has no good frame{}", cut_off_ ? "; it may be a partial download" : "");
    }
    describe_first_frame();
  }

  [[nodiscard]] const VideoInfo& info() const override { return info_; }

  std::optional<Picture> next() override { return first_ ? std::exchange(first_, {}) : decode(); }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> found;
    if (cut_off_) {
      found.push_back(fmt::format(
          "the video is cut off after {} good frames (it may be a partial download)", count_));
    } else if (damaged_) {
      found.emplace_back("the video is damaged; some frames are missing or patched up");
    }
    if (info_.format.transfer == AVCOL_TRC_SMPTE2084 ||
        info_.format.transfer == AVCOL_TRC_ARIB_STD_B67) {
      found.emplace_back("the video is HDR; its frames have 8 bits, and are not tone mapped");
    }
    return found;
  }

 private:
  void open_container(const std::string& path) {
    AVIOContext* file = nullptr;
    if (const int code = av_.avio_open(&file, local_url(path).c_str(), AVIO_FLAG_READ); code < 0)
      refuse("cannot read the file: {}", ffmpeg_message(code));
    file_.reset(file);

    // With no name to go by, FFmpeg goes by the content.
    const AVInputFormat* format = nullptr;
    if (av_.av_probe_input_buffer2(file, &format, "", nullptr, 0, 0) < 0)
      refuse("the file is not a video");
    if (av_.av_match_list(format->name, kReadContainers, ',') <= 0) {
      refuse("the file's format is '{}', which is not a video of its own such as MP4 or Matroska",
             format->name);
    }
    AVFormatContext* container = own(av_.avformat_alloc_context()).release();
    container->pb = file;
    container->io_open = [](auto...) { return AVERROR(EPERM); };
    if (const int code = av_.avformat_open_input(&container, "", format, nullptr); code < 0) {
      if (cut_off_)
        refuse("the file ends before its index of frames (it may be a partial download)");
      refuse("the video's header is damaged or missing: {}", ffmpeg_message(code));
    }
    container_.reset(container);
    holds_back_last_ = cut_off_ && std::string_view(format->name) == "mpegts";
    // What it fails to find out, the first frame tells.
    av_.avformat_find_stream_info(container, nullptr);
  }

  void open_track() {
    const std::span tracks(container_->streams, container_->nb_streams);
    const int best =
        av_.av_find_best_stream(container_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
    const auto is_video = [](const AVStream* track) {
      return track->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
             (track->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    };
    const auto found = best >= 0 && is_video(*(tracks.begin() + best))
                           ? tracks.begin() + best
                           : std::ranges::find_if(tracks, is_video);
    if (found == tracks.end()) refuse("the file has no video track");
    track_ = *found;
    for (AVStream* track : tracks) {
      info_.has_audio |= track->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
      if (track != track_) track->discard = AVDISCARD_ALL;
    }

    info_.codec = av_.avcodec_get_name(track_->codecpar->codec_id);
    const AVCodec* codec = av_.avcodec_find_decoder(track_->codecpar->codec_id);
    if (codec == nullptr) refuse("this system's FFmpeg cannot decode the codec '{}'", info_.codec);
    codec_ = own(av_.avcodec_alloc_context3(codec));
    int code = av_.avcodec_parameters_to_context(codec_.get(), track_->codecpar);
    codec_->pkt_timebase = track_->time_base;
    codec_->max_pixels = kMaxPixels;
    codec_->thread_count = 0;  // As many as suit the cores.
    // Frames are copied anyway, so a left margin is cropped even where that misaligns them.
    codec_->flags |= AV_CODEC_FLAG_UNALIGNED;
    if (code >= 0) code = av_.avcodec_open2(codec_.get(), codec, nullptr);
    if (code < 0) refuse("cannot decode the {} video: {}", info_.codec, ffmpeg_message(code));
  }

  void describe_track() {
    const bool counts_frames = track_->nb_frames > 0;
    info_.seconds = track_->duration > 0
                        ? static_cast<double>(track_->duration) * av_q2d(track_->time_base)
                        : std::max(static_cast<double>(container_->duration) / AV_TIME_BASE, 0.0);
    // The mean rate is off where an AVI file has empty frames, or is a bare stream's default.
    const AVRational guess = av_.av_guess_frame_rate(container_.get(), track_, nullptr);
    const bool has_mean = is_positive(track_->avg_frame_rate) && counts_frames &&
                          std::string_view(container_->iformat->name) != "avi";
    if (is_positive(guess)) info_.format.fps = av_q2d(guess);
    if (has_mean) info_.format.fps = av_q2d(track_->avg_frame_rate);
    info_.frame_count =
        has_mean ? track_->nb_frames : std::llround(info_.seconds * info_.format.fps);

#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
    const AVPacketSideData* side_data = av_.av_packet_side_data_get(
        track_->codecpar->coded_side_data, track_->codecpar->nb_coded_side_data,
        AV_PKT_DATA_DISPLAYMATRIX);
    const std::uint8_t* matrix = side_data != nullptr ? side_data->data : nullptr;
#else
    const std::uint8_t* matrix =
        av_.av_stream_get_side_data(track_, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
    if (matrix != nullptr) set_orientation(orientation_, matrix);
  }

  void describe_first_frame() {
    const double fps = info_.format.fps;
    info_.format = colors_of(*frame_);
    info_.format.fps = fps;
    const bool sideways = orientation_.degrees % 180 != 0;
    info_.width = sideways ? frame_->height : frame_->width;
    info_.height = sideways ? frame_->width : frame_->height;
    const AVRational aspect =
        av_.av_guess_sample_aspect_ratio(container_.get(), track_, frame_.get());
    if (is_positive(aspect))
      info_.format.pixel_aspect = av_q2d(sideways ? av_inv_q(aspect) : aspect);
  }

  std::optional<Picture> decode() {
    // A decoder that is draining may fail for ever.
    constexpr int kMostFailures = 256;
    for (int failures = 0; failures < kMostFailures;) {
      const int code = av_.avcodec_receive_frame(codec_.get(), frame_.get());
      if (code == AVERROR_EOF || (code == AVERROR(EAGAIN) && drained_)) break;
      if (code < 0) {
        if (code != AVERROR(EAGAIN)) note_damage(code);
        if (drained_) ++failures;
        feed();
        continue;
      }
      if (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0) {
        damaged_ = true;
        if (cut_off_) continue;
      }
      return make_picture();
    }
    return std::nullopt;
  }

  void note_damage(int code) {
    if (code == AVERROR(ENOMEM)) throw std::bad_alloc();
    damaged_ = true;
  }

  /// Gives the decoder its next packet, or says that there are no more.
  void feed() {
    if (drained_) return;
    if (!holds_packet_ && !read_whole_packet()) {
      const int code = av_.avcodec_send_packet(codec_.get(), nullptr);
      drained_ = code != AVERROR(EAGAIN);
      if (drained_ && code < 0) note_damage(code);
      return;
    }
    const int code = av_.avcodec_send_packet(codec_.get(), packet_.get());
    holds_packet_ = code == AVERROR(EAGAIN);
    if (!holds_packet_ && code < 0) note_damage(code);
  }

  /// In MPEG-TS a frame ends where the next starts, so nothing marks one that is cut short.
  bool read_whole_packet() {
    if (!holds_back_last_) return read_packet();
    if (ahead_->size == 0 && read_packet()) std::swap(packet_, ahead_);
    if (!read_packet()) return false;
    std::swap(packet_, ahead_);
    return true;
  }

  bool read_packet() {
    while (true) {
      av_.av_packet_unref(packet_.get());
      if (const int code = av_.av_read_frame(container_.get(), packet_.get()); code < 0) {
        if (code == AVERROR(EAGAIN) && file_->eof_reached == 0) continue;
        if (file_->error < 0 && file_->error != AVERROR_EOF)
          throw DeviceError("cannot read the file: " + ffmpeg_message(file_->error));
        if (code != AVERROR_EOF) (file_->eof_reached != 0 ? cut_off_ : damaged_) = true;
        // Y4M has nothing after its frames, and FFmpeg passes over part of one in silence.
        if (std::string_view(container_->iformat->name) == "yuv4mpegpipe")
          cut_off_ |= read_to_ < av_.avio_size(file_.get());
        return false;
      }
      read_to_ = packet_->pos + packet_->size;
      if (packet_->stream_index != track_->index || packet_->size == 0) continue;
      if ((packet_->flags & AV_PKT_FLAG_CORRUPT) == 0) return true;
      // Part of a frame would be decoded with the rest made up.
      cut_off_ |= read_to_ >= av_.avio_size(file_.get());
      if (cut_off_) continue;
      damaged_ = true;
      return true;
    }
  }

  Picture make_picture() {
    if (const auto* matrix = av_.av_frame_get_side_data(frame_.get(), AV_FRAME_DATA_DISPLAYMATRIX))
      set_orientation(orientation_, matrix->data);
    Picture picture = make_planes_(*frame_);
    picture.mirrored = orientation_.mirrored;
    picture.degrees = orientation_.degrees;
    picture.time = last_time_ = next_time();
    ++count_;
    return picture;
  }

  /// A bare stream has no times, and in recordings that were joined they start again.
  double next_time() {
    const double regular = count_ == 0 ? 0 : last_time_ + 1 / info_.format.fps;
    if (frame_->best_effort_timestamp == AV_NOPTS_VALUE) return regular;
    const double stamp =
        static_cast<double>(frame_->best_effort_timestamp) * av_q2d(track_->time_base);
    if (origin_ && stamp - *origin_ > last_time_) return stamp - *origin_;
    // A repeated stamp is one frame's fault, and moves no other.
    if (origin_ && stamp - *origin_ > last_time_ - 1 / info_.format.fps)
      return last_time_ + 0.01 / info_.format.fps;
    origin_ = stamp - regular;
    return regular;
  }

  const Ffmpeg& av_ = ffmpeg();
  Owned<AVIOContext> file_;
  Owned<AVFormatContext> container_;
  AVStream* track_ = nullptr;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_.av_packet_alloc());
  Owned<AVPacket> ahead_ = own(av_.av_packet_alloc());
  Owned<AVFrame> frame_ = own(av_.av_frame_alloc());
  PictureMaker make_planes_;

  VideoInfo info_;
  Picture orientation_;
  std::optional<Picture> first_;
  std::int64_t count_ = 0;
  /// Where the latest packet ends in the file.
  std::int64_t read_to_ = 0;
  std::optional<double> origin_;
  double last_time_ = 0;
  bool holds_packet_ = false;
  bool holds_back_last_ = false;
  bool drained_ = false;
  bool cut_off_;
  bool damaged_ = false;
};

}  // namespace

std::unique_ptr<VideoDecoder> open_video_decoder(const std::string& path) {
  require_regular_file(path);
  return std::make_unique<FfmpegDecoder>(path);
}

}  // namespace pixweld::io
