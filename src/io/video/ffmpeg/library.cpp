#include "io/video/ffmpeg/library.hpp"

#include <dlfcn.h>

#include <array>
#include <vector>

#include "base/check.hpp"

namespace pixweld::io {
namespace {

/// Structures are laid out differently in each major version.
constexpr std::array kFfmpegLibraries{"libavutil.so." AV_STRINGIFY(LIBAVUTIL_VERSION_MAJOR),
                                      "libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR),
                                      "libavcodec.so." AV_STRINGIFY(LIBAVCODEC_VERSION_MAJOR),
                                      "libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR)};

Ffmpeg load_ffmpeg() {
  const bool program_uses_it = dlopen(kFfmpegLibraries[0], RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  std::vector<void*> libraries;
  for (const char* name : kFfmpegLibraries) {
    libraries.push_back(dlopen(name, RTLD_LAZY | RTLD_LOCAL));
    if (libraries.back() != nullptr) continue;
    throw DeviceError(fmt::format(
        "video needs FFmpeg's libraries ({}); install libavformat{} and libswscale{}, or build "
        "pixweld on this system",
        dlerror(), LIBAVFORMAT_VERSION_MAJOR, LIBSWSCALE_VERSION_MAJOR));
  }
  const auto find = [&](const char* name) {
    for (void* library : libraries) {
      if (void* function = dlsym(library, name)) return function;
    }
    throw DeviceError(fmt::format("this system's FFmpeg lacks {}; build pixweld on it", name));
  };
  Ffmpeg functions;
#define PIXWELD_FIND(name) functions.name = reinterpret_cast<decltype(functions.name)>(find(#name));
  PIXWELD_FFMPEG_FUNCTIONS(PIXWELD_FIND)
#undef PIXWELD_FIND
  // Errors and warnings reach the caller in our own words.
  if (!program_uses_it) functions.av_log_set_level(AV_LOG_QUIET);
  return functions;
}

}  // namespace

const Ffmpeg& ffmpeg() {
  static const Ffmpeg functions = load_ffmpeg();
  return functions;
}

std::string ffmpeg_message(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  ffmpeg().av_strerror(code, text.data(), text.size());
  return text.data();
}

void FfmpegRelease::operator()(AVFormatContext* container) const {
  if (container->iformat != nullptr) {
    ffmpeg().avformat_close_input(&container);
  } else {
    ffmpeg().avformat_free_context(container);
  }
}

}  // namespace pixweld::io
