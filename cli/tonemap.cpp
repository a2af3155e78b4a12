// pixweld tonemap: one image as any number of frames, each timed from host memory to host memory.
#include <algorithm>
#include <cstring>
#include <map>

#include "commands.hpp"
#include "destination.hpp"
#include "json.hpp"
#include "messages.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/host_array.hpp"
#include "pixweld/registry.hpp"
#include "pixweld/stream.hpp"
#include "stopwatch.hpp"
#include "tensors.hpp"
#include "tonemap_devices.hpp"

namespace pixweld::cli {
namespace {

/// Enough for a split to settle, and for a time to mean something.
constexpr std::int64_t kFramesToMeasure = 20;

/// A number that the method doesn't read would change nothing.
void check_numbers(const TonemapRequest& own) {
  const std::map<std::string, std::string> methods{{"defog", "knee"},     {"knee_low", "knee"},
                                                   {"knee_high", "knee"}, {"key", "reinhard"},
                                                   {"offset", "duan"},    {"equalization", "duan"}};
  if (own.method == "srgb" && own.numbers.contains("gamma"))
    reject("--method srgb has a curve of its own; leave out --gamma");
  for (const auto& [name, method] : methods) {
    if (method == own.method || !own.numbers.contains(name)) continue;
    reject("{} is for --method {}, but the method is {}", flag_for(name), method, own.method);
  }
}

Pipeline compile_operator(const TonemapRequest& own, const CompileOptions& options) {
  std::vector<std::pair<std::string, Argument>> named{{"method", own.method}, {"bits", own.bits}};
  named.insert(named.end(), own.numbers.begin(), own.numbers.end());
  return compile([named](const Tensor& image) { return call("tonemap", {image}, named).front(); },
                 options);
}

/// The image in memory that the device reaches with no staging.
Tensor as_frame(const Tensor& image, const std::string& device, bool upside_down) {
  const HostArray array = empty(image.shape(), image.dtype(), device);
  auto* bytes = static_cast<std::byte*>(array.data.get());
  image.read({bytes, bytes_in(image)});
  const auto size = static_cast<std::int64_t>(bytes_in(image));
  const std::int64_t rows = image.shape().front();
  const std::int64_t length = size / rows;
  for (std::int64_t y = 0; upside_down && y < rows / 2; ++y)
    std::swap_ranges(bytes + y * length, bytes + (y + 1) * length, bytes + size - (y + 1) * length);
  return array.borrow();
}

template <typename Level>
int largest_difference(const Tensor& result, const Tensor& expected) {
  const std::vector<Level> ours = result.values<Level>();
  const std::vector<Level> theirs = expected.values<Level>();
  int largest = 0;
  for (std::size_t i = 0; i < ours.size(); ++i)
    largest = std::max(largest, std::abs(ours[i] - theirs[i]));
  return largest;
}

/// The frames' inputs, which take turns so that the last is the image itself, and their results.
class Frames {
 public:
  Frames(const Tensor& image, const TonemapRequest& own, const CompileOptions& options)
      : count_(own.frames.value_or(own.statistic || own.swapping ? kFramesToMeasure : 1)),
        inputs_{as_frame(image, options.device, false)} {
    if (own.swapping) inputs_.push_back(as_frame(image, options.device, true));
    if (!own.verify) return;
    const Pipeline reference = compile_operator(own, {.device = "host"});
    for (const Tensor& input : inputs_) expected_.push_back(reference(input));
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const Tensor& input(std::int64_t frame) const { return inputs_[turn(frame)]; }
  [[nodiscard]] const Tensor& last_result() const { return last_result_; }
  /// From the host executor's results, in levels.
  [[nodiscard]] int difference() const { return difference_; }

  void receive(const StreamResult& result) {
    last_result_ = result.results.front();
    if (expected_.empty()) return;
    const auto compare = last_result_.dtype() == DType::kUint8 ? largest_difference<std::uint8_t>
                                                               : largest_difference<std::uint16_t>;
    difference_ = std::max(difference_, compare(last_result_, expected_[turn(result.index)]));
    if (difference_ > 1) {
      throw DeviceError(fmt::format("frame {} differs from the host executor's by {} levels",
                                    result.index, difference_));
    }
  }

 private:
  [[nodiscard]] std::size_t turn(std::int64_t frame) const {
    return static_cast<std::size_t>(count_ - 1 - frame) % inputs_.size();
  }

  std::int64_t count_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
  Tensor last_result_;
  int difference_ = 0;
};

void print_frame(const Request& request, const Pipeline& pipeline, std::int64_t frame, double ms) {
  std::vector<DeviceShare> shares = pipeline.shares();
  if (shares.empty()) shares = {{.device = pipeline.device(), .share = 1, .ms = ms}};
  Json parts = Json::array();
  std::string text = fmt::format("frame {}: {:.3f} ms", frame, ms);
  for (const DeviceShare& each : shares) {
    parts.push_back({{"device", each.device}, {"share", each.share}, {"ms", each.ms}});
    text += fmt::format("; {}: {:.1f}% in {:.3f} ms", each.device, 100 * each.share, each.ms);
  }
  if (request.json) {
    print_json({{"file", request.operands[0]}, {"frame", frame}, {"ms", ms}, {"devices", parts}});
  } else {
    fmt::print("{}\n", text);
  }
}

/// In ms. The first frame also compiles, so `frame` is the mean of the others if there are any.
struct Times {
  double first = 0;
  double frame = 0;
};

Times run_synchronously(const Request& request, const Pipeline& pipeline, Frames& frames) {
  Stream stream(pipeline, {.depth = 1});
  Times times;
  for (std::int64_t frame = 0; frame < frames.count(); ++frame) {
    const Stopwatch stopwatch;
    stream.push(frames.input(frame));
    const std::optional<StreamResult> result = stream.pop();
    const double ms = stopwatch.milliseconds();
    if (frame == 0) times.first = ms;
    times.frame += (ms - times.frame) / static_cast<double>(std::max<std::int64_t>(frame, 1));
    if (request.tonemap.statistic) print_frame(request, pipeline, frame, ms);
    if (result) frames.receive(*result);
  }
  return times;
}

/// The ms for each frame. Only the last two are verified, since that would hold the others up.
double run_double_buffered(const Pipeline& pipeline, Frames& frames) {
  constexpr std::int64_t kDepth = 2;
  std::vector<StreamResult> last;
  const auto run = [&](std::int64_t count) {
    Stream stream(pipeline, {.depth = kDepth});
    for (std::int64_t frame = 0; frame < count; ++frame) {
      if (stream.full()) stream.pop();
      stream.push(frames.input(frame));
    }
    stream.close();
    while (auto result = stream.pop()) last.push_back(std::move(*result));
  };
  // A second frame in flight needs memory of its own, which the synchronous frames had no use for.
  run(std::min(frames.count(), 2 * kDepth));
  last.clear();
  const Stopwatch stopwatch;
  run(frames.count());
  const double ms = stopwatch.milliseconds();
  for (const StreamResult& result : last) frames.receive(result);
  return ms / static_cast<double>(frames.count());
}

void print_summary(const Json& summary) {
  const auto number = [&](const char* key) { return summary.at(key).get<double>(); };
  const auto text = [&](const char* key) { return summary.at(key).get<std::string>(); };
  fmt::print("device           {}\n", text("device"));
  fmt::print("first frame      {:.3f} ms, with compiling\n", number("first_ms"));
  if (number("frames") > 1) {
    fmt::print("synchronous      {:.3f} ms a frame, {:.1f} frames a second\n", number("ms"),
               1000 / number("ms"));
  }
  if (summary.contains("double_buffered_ms")) {
    const double ms = number("double_buffered_ms");
    fmt::print("double-buffered  {:.3f} ms a frame, {:.1f} frames a second\n", ms, 1000 / ms);
  }
  if (summary.contains("difference")) {
    fmt::print("verified         {} the host executor's result\n",
               number("difference") == 0 ? "equal to" : "within one level of");
  }
  if (summary.contains("output")) fmt::print("output           {}\n", text("output"));
}

}  // namespace

int tonemap(const Request& request) {
  const TonemapRequest& own = request.tonemap;
  const std::string& path = request.operands.front();
  check_numbers(own);
  const bool is_jpeg = names_jpeg(request.output.value_or(""));
  if (is_jpeg && own.bits != 8)
    reject("{}: JPEG holds uint8, but --bits 16 gives uint16; write a .png file", *request.output);
  CompileOptions options = request.compile;
  options.device = chosen_device(request);
  const Pipeline pipeline = compile_operator(own, options);
  Json summary{{"file", path}, {"device", pipeline.device()}};

  InputGuard guard;
  guard.protect(request.operands);
  std::optional<Destination> destination;
  if (request.output) {
    if (!has_extension(*request.output, {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy"}))
      reject("{}: the output's name must end in .png, .jpg, .tif or .npy", *request.output);
    destination.emplace(*request.output, request.operands, false, guard);
  }
  const Tensor image = read_input(path);
  about_input(path, [&] { return pipeline.explain({image}); });  // Checks the image and numbers.

  Frames frames(image, own, options);
  const Times times = run_synchronously(request, pipeline, frames);
  summary.update(Json{{"frames", frames.count()}, {"first_ms", times.first}, {"ms", times.frame}});
  if (own.swapping) summary["double_buffered_ms"] = run_double_buffered(pipeline, frames);
  if (own.verify) summary.update(Json{{"verified", true}, {"difference", frames.difference()}});
  if (destination) {
    Tensor result = frames.last_result();
    if (is_jpeg && has_alpha(result)) result = on_host(to_rgb(result));
    destination->put(path, result, false);
    summary["output"] = destination->path_for(path);
  }
  request.json ? print_json(summary) : print_summary(summary);
  return kSuccess;
}

}  // namespace pixweld::cli
