// pixweld profile.
#include "pixweld/profile.hpp"

#include "chain.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "job.hpp"
#include "messages.hpp"
#include "outputs.hpp"
#include "pixweld/stream.hpp"
#include "pixweld/video.hpp"
#include "stopwatch.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

constexpr std::int64_t kFramesByDefault = 100;

/// Streams the video's first frames as `run` does, decoding included.
Profile profile_video(const Job& job, const std::string& path, std::int64_t most) {
  const auto milliseconds_of_call = [&] {
    const Stopwatch stopwatch;
    wait_for(job.pipeline(job.inputs));
    return stopwatch.milliseconds();
  };
  const double first_ms = milliseconds_of_call();
  const double compile_s = std::max(first_ms - milliseconds_of_call(), 0.0) / 1000;

  VideoReader reader = read_video(path);
  Stream stream(job.pipeline, {.depth = kFramesInFlight});
  Profiler profiler;
  for (std::int64_t count = 0; count < most; ++count) {
    const std::optional<VideoFrame> frame = reader.next();
    if (!frame) break;
    if (stream.full()) stream.pop();
    stream.push(frame->image);
  }
  stream.close();
  while (stream.pending() > 0) stream.pop();
  Profile result = profiler.stop();
  result.compile_s += compile_s;
  return result;
}

void check_reports(const Request& request) {
  InputGuard guard;
  guard.protect(request.operands);
  if (request.chain) guard.protect(Chain(*request.chain).paths());
  for (const std::optional<std::string>& path : {request.trace, request.html}) {
    if (!path) continue;
    if (path->empty() || is_folder(*path))
      reject("--trace and --html take a file, got '{}'", *path);
    guard.check(*path);
  }
  const auto whole = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (request.trace && request.html && whole(*request.trace) == whole(*request.html))
    reject("{}: --trace and --html need a file each", *request.html);
}

}  // namespace

int profile(const Request& request) {
  check_reports(request);
  const Job job = requested_job(request);
  const std::string& input = request.operands.front();
  const Profile result =
      request.chain && holds_video(input)
          ? profile_video(job, input, request.calls > 0 ? request.calls : kFramesByDefault)
          : pixweld::profile(job.pipeline, job.inputs, {.calls = request.calls});

  const auto write = [&](const std::optional<std::string>& path, const auto& writer) {
    if (!path) return;
    make_folder(std::filesystem::path(*path).parent_path());
    writer(*path, result);
  };
  write(request.trace, write_trace);
  write(request.html, write_html);
  fmt::print("{}", request.json ? to_json(result) + "\n" : to_string(result));
  return kSuccess;
}

}  // namespace pixweld::cli
