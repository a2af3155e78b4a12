// FFmpeg's functions. Linking to them would load over a hundred libraries at every start, and tie
// the build to a system that has them; so they are looked up at first use.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <memory>
#include <new>
#include <string>

// From FFmpeg 6.1 on, a track's rotation is among its codec's parameters.
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
#define PIXWELD_FFMPEG_SIDE_DATA(X) X(av_packet_side_data_get)
#else
#define PIXWELD_FFMPEG_SIDE_DATA(X) X(av_stream_get_side_data)
#endif

// clang-format off
#define PIXWELD_FFMPEG_FUNCTIONS(X)                                                              \
  PIXWELD_FFMPEG_SIDE_DATA(X)                                                                    \
  X(av_d2q) X(av_dict_free) X(av_dict_set) X(av_find_best_stream) X(av_frame_alloc)              \
  X(av_frame_free) X(av_frame_get_buffer) X(av_frame_get_side_data) X(av_frame_make_writable)    \
  X(av_guess_frame_rate) X(av_guess_sample_aspect_ratio) X(av_interleaved_write_frame)           \
  X(av_log_set_level) X(av_match_list) X(av_packet_alloc) X(av_packet_free)                      \
  X(av_packet_rescale_ts) X(av_packet_unref) X(av_pix_fmt_desc_get) X(av_probe_input_buffer2)    \
  X(av_read_frame) X(av_strerror) X(av_write_trailer)                                            \
  X(avcodec_alloc_context3) X(avcodec_find_decoder) X(avcodec_find_encoder_by_name)              \
  X(avcodec_free_context) X(avcodec_get_name) X(avcodec_open2)                                   \
  X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) X(avcodec_receive_frame)   \
  X(avcodec_receive_packet) X(avcodec_send_frame) X(avcodec_send_packet)                         \
  X(avformat_alloc_context) X(avformat_alloc_output_context2) X(avformat_close_input)            \
  X(avformat_find_stream_info) X(avformat_free_context) X(avformat_new_stream)                   \
  X(avformat_open_input) X(avformat_query_codec) X(avformat_write_header)                        \
  X(avio_closep) X(avio_open) X(avio_size)                                                       \
  X(sws_freeContext) X(sws_getCachedContext) X(sws_getCoefficients) X(sws_scale)                 \
  X(sws_setColorspaceDetails)
// clang-format on

namespace pixweld::io {

struct Ffmpeg {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define PIXWELD_DECLARE(name) decltype(&::name) name = nullptr;
  PIXWELD_FFMPEG_FUNCTIONS(PIXWELD_DECLARE)
#undef PIXWELD_DECLARE
};

/// Throws DeviceError on a system without the version that pixweld was built for.
const Ffmpeg& ffmpeg();

/// What one of FFmpeg's negative results means.
std::string ffmpeg_message(int code);

struct FfmpegRelease {
  void operator()(AVCodecContext* codec) const { ffmpeg().avcodec_free_context(&codec); }
  void operator()(AVFrame* frame) const { ffmpeg().av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { ffmpeg().av_packet_free(&packet); }
  void operator()(AVIOContext* file) const { ffmpeg().avio_closep(&file); }
  void operator()(SwsContext* scaler) const { ffmpeg().sws_freeContext(scaler); }
  void operator()(AVFormatContext* container) const;
};

template <typename T>
using Owned = std::unique_ptr<T, FfmpegRelease>;

template <typename T>
Owned<T> own(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<T>(allocated);
}

/// FFmpeg's name for the local file, whatever else the path looks like.
inline std::string local_url(const std::string& path) { return "file:" + path; }

}  // namespace pixweld::io
