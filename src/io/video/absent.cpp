// What a build without FFmpeg has in place of the folder ffmpeg.
#include "io/video/codecs.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::io {
namespace {

[[noreturn]] void report_no_ffmpeg() {
  throw DeviceError(
      "video needs FFmpeg, and pixweld was built without it; install libavformat-dev and "
      "libswscale-dev, and build again");
}

}  // namespace

std::unique_ptr<VideoDecoder> open_video_decoder(const std::string& /*path*/) {
  report_no_ffmpeg();
}

std::unique_ptr<VideoEncoder> open_video_encoder(const std::string& /*path*/,
                                                 const std::string& /*extension*/,
                                                 const WriteVideoOptions& /*options*/) {
  report_no_ffmpeg();
}

}  // namespace pixweld::io
