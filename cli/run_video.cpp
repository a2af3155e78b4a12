#include "run_video.hpp"

#include <cmath>
#include <deque>

#include "backlog.hpp"
#include "messages.hpp"
#include "pixweld/filter_ops.hpp"
#include "pixweld/stream.hpp"
#include "progress.hpp"

namespace pixweld::cli {
namespace {

ToYuvOptions coding_of(const VideoFormat& format) {
  return {.matrix = format.matrix.value_or(YuvMatrix::kBt601), .range = format.range};
}

/// The usual encoder's planes; or the result itself, which is then left to the writer.
std::vector<Tensor> for_encoder(Tensor result, const ToYuvOptions& coding) {
  const Shape shape = result.shape();
  const bool is_image = shape.size() == 2 || (shape.size() == 3 && shape[2] <= 4);
  if (!is_image || shape[0] % 2 != 0 || shape[1] % 2 != 0) return {result};
  if (result.dtype() != DType::kUint8) result = to_u8(result);
  const YuvPlanes planes = to_yuv(to_rgb(result), coding);
  return {planes.y, planes.u, planes.v};
}

/// One video on its way through.
class Frames {
 public:
  Frames(Run& run, const std::string& input, VideoReader reader, const Pipeline& pipeline)
      : run_(run),
        input_(input),
        reader_(std::move(reader)),
        progress_("frame", reader_.info().frame_count),
        stream_(pipeline, {.depth = kFramesInFlight}) {}

  /// Gives the number of frames.
  std::int64_t process() {
    const bool resumes = run_.request.skip_existing && run_.destination->names_each_frame();
    while (const std::optional<VideoFrame> frame = reader_.next()) {
      if (resumes && run_.destination->exists_for(input_, frame->index)) {
        progress_.advance();
        continue;
      }
      if (stream_.full()) take_result();
      stream_.push(frame->image);
      waiting_.push_back({.index = frame->index, .time = frame->time});
    }
    stream_.close();
    while (!waiting_.empty()) take_result();
    backlog_.drain();
    if (video_) video_->close();
    if (stack_) stack_->finish();
    return count_;
  }

 private:
  struct Waiting {
    std::int64_t index = 0;
    double time = 0;
    Stopwatch stopwatch{};
  };

  void take_result() {
    const Waiting frame = waiting_.front();
    waiting_.pop_front();
    std::vector<Tensor> results;
    Tensor output;
    about_input(input_, [&] {
      results = run_.without_padding(stream_.pop().value().results, input_);
      if (run_.destination) output = output_of(results);
    });
    Json record{{"file", input_},
                {"frame", frame.index},
                {"time", frame.time},
                {"device", run_.device},
                {"ms", frame.stopwatch.milliseconds()}};
    if (run_.destination) record["output"] = run_.destination->path_for(input_, frame.index);

    const auto write_output = [this, frame, output] {
      if (!output.has_value()) return;
      about_input(fmt::format("{}: frame {}", input_, frame.index), [&] { write(frame, output); });
    };
    backlog_.add(write_output, run_.destination && run_.destination->names_each_frame(),
                 [this, frame, results, record](std::future<void>& written) {
                   written.get();
                   report(frame, results, record);
                 });
  }

  Tensor output_of(const std::vector<Tensor>& results) {
    if (run_.report.detects()) return draw_findings(results.back(), run_.report.findings(results));
    if (results.size() == 1) return results.front();
    // The writer takes the planes back out of this.
    const ToYuvOptions coding = coding_of(reader_.info().format);
    return from_yuv(results[0], results[1], results[2],
                    {.matrix = coding.matrix, .range = coding.range});
  }

  void write(const Waiting& frame, const Tensor& output) {
    Destination& destination = *run_.destination;
    if (destination.names_each_frame() || destination.is_shared())
      return run_.put(input_, frame.index, output);
    if (destination.is_video()) {
      if (!video_)
        video_.emplace(destination.path_for(input_), format_for(output), destination.encoding());
      return video_->write(output, run_.request.fps ? std::nullopt : std::optional(frame.time));
    }
    if (!stack_) stack_.emplace(destination.path_for(input_), false);
    stack_->add(input_, output, run_.is_batched(output));
  }

  /// The source's. Its pixels keep their shape, unless the chain turns or stretches them.
  [[nodiscard]] VideoFormat format_for(const Tensor& output) const {
    const VideoInfo& source = reader_.info();
    VideoFormat format = source.format;
    const std::size_t axis = output.rank() == 4 ? 1 : 0;
    if (output.rank() < 2) return format;
    const auto proportion = [](std::int64_t width, std::int64_t height) {
      return static_cast<double>(width) / static_cast<double>(height);
    };
    const double now = proportion(output.shape()[axis + 1], output.shape()[axis]);
    const auto was = [&](double before) { return std::abs(now / before - 1) < 0.01; };
    if (was(proportion(source.width, source.height))) return format;
    if (was(proportion(source.height, source.width))) {
      format.pixel_aspect = 1 / format.pixel_aspect;
    } else if (run_.chain.has_operator("resize")) {
      format.pixel_aspect = 1;
    }
    return format;
  }

  void report(const Waiting& frame, const std::vector<Tensor>& results, const Json& record) {
    const bool has_planes = video_ && !run_.report.detects();
    if (run_.request.json && has_planes) {
      run_.report.print_line("", record);
    } else if (run_.request.json || !run_.destination) {
      run_.report.print(results, fmt::format("{}, frame {}", input_, frame.index), record);
    }
    ++count_;
    progress_.advance();
  }

  Run& run_;
  const std::string& input_;
  VideoReader reader_;
  Progress progress_;
  Stream stream_;
  std::deque<Waiting> waiting_;
  std::optional<VideoFile> video_;
  std::optional<ArrayStack> stack_;
  std::int64_t count_ = 0;
  /// Last, since its threads use the rest.
  Backlog backlog_;
};

}  // namespace

void VideoRun::process(const std::string& input) {
  const VideoReader reader = read_video(input);
  const std::int64_t count =
      Frames(run_, input, reader, pipeline_for(reader.info().format)).process();
  for (const std::string& warning : reader.warnings()) print_error("warning: " + warning);
  if (!run_.destination) return;
  if (run_.destination->is_video() && reader.info().has_audio)
    print_error(fmt::format("note: {}: the sound is left out", input));
  if (run_.request.json) return;
  const std::string written = run_.destination->names_each_frame()
                                  ? run_.request.output.value_or("")
                                  : run_.destination->path_for(input);
  run_.report.print_line(fmt::format("{} -> {}: {}", input, written,
                                     counted(static_cast<std::size_t>(count), "frame")),
                         {});
}

const Pipeline& VideoRun::pipeline_for(const VideoFormat& format) {
  const ToYuvOptions coding = coding_of(format);
  const auto function = [&run = run_, coding](const std::vector<Tensor>& inputs) {
    if (!run.destination) return run.chain(inputs);
    if (!run.report.detects()) {
      const Tensor result = run.only_result(run.chain(inputs));
      return run.destination->is_video() ? for_encoder(result, coding) : std::vector{result};
    }
    // The detections, and then the image that they are drawn on.
    const std::vector<Tensor> images = run.chain.before_last(inputs);
    std::vector<Tensor> results = run.chain.last(images);
    results.push_back(images.front());
    return results;
  };
  return pipelines_.try_emplace({coding.matrix, coding.range}, function, run_.options)
      .first->second;
}

}  // namespace pixweld::cli
