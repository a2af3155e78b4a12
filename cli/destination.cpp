#include "destination.hpp"

#include <algorithm>
#include <map>

#include "messages.hpp"
#include "pixweld/io.hpp"

namespace pixweld::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStem = "{stem}";
constexpr std::string_view kFrame = "{frame}";

bool mentions(const std::string& pattern, std::string_view field) {
  return pattern.find(field) != std::string::npos;
}

VideoWriter open_video(const std::string& path, VideoFormat format, const Encoding& encoding) {
  format.fps = encoding.fps.value_or(format.fps);
  make_folder(fs::path(path).parent_path());
  return VideoWriter(path, {.format = format,
                            .codec = encoding.codec,
                            .quality = encoding.quality.value_or(WriteVideoOptions{}.quality),
                            .device = encoding.device});
}

}  // namespace

VideoFile::VideoFile(const std::string& path, const VideoFormat& format, const Encoding& encoding)
    : writer_(open_video(path, format, encoding)) {}

Destination::Destination(std::string pattern, const std::vector<std::string>& inputs, bool many,
                         InputGuard guard, Encoding encoding)
    : pattern_(std::move(pattern)), guard_(std::move(guard)), encoding_(std::move(encoding)) {
  std::vector<std::string> videos;
  std::ranges::copy_if(inputs, std::back_inserter(videos), holds_video);
  check_pattern(videos);
  const bool stacks = has_extension(pattern_, {".npy"});
  shared_ = many && !mentions(pattern_, kStem) && !names_each_frame() &&
            (stacks || (is_video() && videos.empty()));
  if (!shared_) {
    check_each_output(inputs);
    return;
  }
  guard_.check(pattern_);
  if (stacks) {
    guard_.check(ArrayStack::list_path(pattern_));
    stack_.emplace(pattern_, true);
  } else {
    video_.emplace(pattern_, VideoFormat{}, encoding_);
  }
}

void Destination::check_pattern(const std::vector<std::string>& videos) const {
  if (pattern_.ends_with('/') || is_folder(pattern_)) {
    reject("{}: the output is a folder; name the files in it, as in -o '{}'", pattern_,
           (fs::path(pattern_) / (videos.empty() ? "{stem}.png" : "{frame}.png")).string());
  }
  const bool is_image = names_image_output(pattern_);
  if (!is_image && !is_video() && !has_extension(pattern_, {".npy"})) {
    reject("{}: the output's name must end in {}, or for a video in {}", pattern_,
           ".png, .jpg, .tif, .webp, .bmp, .pgm, .ppm, .exr or .npy",
           ".mp4, .m4v, .mov, .mkv, .webm or .avi");
  }
  if (is_image && !videos.empty() && !names_each_frame()) {
    reject("{} is a video; write a video, or number the images as in -o 'frames/{{frame}}.png'",
           videos.front());
  }
  if (is_video() && names_each_frame())
    reject("{}: a video holds all the frames; leave out {}", pattern_, kFrame);
  if (const std::string folder = fs::path(pattern_).parent_path().string();
      !mentions(pattern_, kStem) && !names_each_frame() && !folder.empty() && !is_folder(folder)) {
    reject("{}: cannot write the file: its folder does not exist", pattern_);
  }
}

void Destination::check_each_output(const std::vector<std::string>& inputs) const {
  std::map<fs::path, const std::string*> writers;
  for (const std::string& input : inputs) {
    const std::string output = path_for(input);
    guard_.check(output);
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(output, error);
    const auto [writer, first] = writers.emplace(error ? fs::path(output) : resolved, &input);
    if (first) continue;
    reject("{} and {} would both be written to {}; {}", *writer->second, input, output,
           mentions(pattern_, kStem) ? "rename one, or run them apart"
                                     : fmt::format("name the outputs as in -o 'out/{{stem}}{}{}'",
                                                   names_each_frame() ? "-{frame}" : "",
                                                   fs::path(pattern_).extension().string()));
  }
}

std::string Destination::path_for(const std::string& input, std::int64_t frame) const {
  std::string path;
  for (std::string_view rest = pattern_; !rest.empty();) {
    if (rest.starts_with(kStem)) {
      path += fs::path(input).stem().string();
      rest.remove_prefix(kStem.size());
    } else if (rest.starts_with(kFrame)) {
      path += fmt::format("{:06}", frame);
      rest.remove_prefix(kFrame.size());
    } else {
      path += rest.front();
      rest.remove_prefix(1);
    }
  }
  return path;
}

bool Destination::exists_for(const std::string& input, std::int64_t frame) const {
  std::error_code error;
  return fs::is_regular_file(path_for(input, frame), error);
}

bool Destination::names_each_frame() const { return mentions(pattern_, kFrame); }

void Destination::put(const std::string& input, const Tensor& result, bool batched,
                      std::int64_t frame) {
  if (stack_) return stack_->add(input, result, batched);
  if (video_) {
    video_->write(result);
    video_has_frames_ = true;
    return;
  }
  const std::string path = path_for(input, frame);
  if (is_video()) {
    VideoFile video(path, {}, encoding_);
    video.write(result);
    return video.close();
  }
  guard_.check(path);
  result.wait();
  const Uninterrupted writing;
  make_folder(fs::path(path).parent_path());
  if (has_extension(path, {".npy"})) return write_tensor(path, result);
  write_image(path, result, {.quality = encoding_.quality.value_or(WriteImageOptions{}.quality)});
}

void Destination::finish() {
  if (stack_) stack_->finish();
  if (video_has_frames_) video_->close();
}

}  // namespace pixweld::cli
