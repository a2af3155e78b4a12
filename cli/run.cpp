// pixweld run: one chain, compiled once, over any number of files.
#include "run.hpp"

#include <algorithm>
#include <set>

#include "backlog.hpp"
#include "messages.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/file_results.hpp"
#include "pixweld/rows.hpp"
#include "progress.hpp"
#include "run_video.hpp"
#include "saved.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

bool takes_one_image(const Model& model) {
  return std::ranges::any_of(model.inputs(), [](const ModelPort& input) {
    return input.shape.size() == 4 && input.shape[0] == 1;
  });
}

class Files {
 public:
  explicit Files(const Request& request)
      : request_(request),
        run_(request),
        inputs_(list_inputs(request.operands, writes_videos(request))),
        many_(request.operands.size() > 1 || is_folder(request.operands.front())),
        pipeline_(run_.chain, run_.options),
        progress_("file", std::ssize(inputs_)) {
    run_.device = pipeline_.device();
    std::ranges::copy_if(inputs_, std::inserter(videos_, videos_.end()), holds_video);
    if (request.skip_existing && !request.output) reject("--skip-existing needs -o");
    if (request.quality && !request.output) reject("--quality needs -o");
    if ((request.fps || !request.codec.empty()) && !names_video_output(request.output.value_or("")))
      reject("--fps and --codec need -o with the name of a video");
    if (!request.output) return;
    if (run_.report.classifies())
      reject("classify prints its classes; leave out -o, and redirect --json");
    InputGuard guard;
    guard.protect(inputs_);
    guard.protect(run_.chain.paths());
    run_.destination.emplace(
        *request.output, inputs_, many_, std::move(guard),
        Encoding{request.fps, request.codec, request.quality, request.compile.device});
  }

  int process_all() {
    const Stopwatch stopwatch;
    plan_files();
    for (const std::string& input : inputs_) {
      try {
        process(input);
      } catch (const InputError&) {
        if (!many_) throw;
        // It is reported in its turn.
        defer(input, [error = std::current_exception()] { std::rethrow_exception(error); }, false,
              {});
      }
    }
    backlog_.drain();
    if (run_.destination) run_.destination->finish();
    hide_progress();
    if (!request_.json && done_ > 0) {
      fmt::print("{} on {} in {:.1f} ms, compiling included\n", counted(done_, "file"), run_.device,
                 stopwatch.milliseconds());
    }
    if (failed_ == 0) return kSuccess;
    print_error(fmt::format("{} of {} failed", failed_, counted(inputs_.size(), "file")));
    return kBadInput;
  }

 private:
  static bool writes_videos(const Request& request) {
    const std::string output = request.output.value_or("");
    return output.find("{frame}") != std::string::npos ||
           (names_video_output(output) && output.find("{stem}") != std::string::npos);
  }

  void plan_files() {
    std::vector<std::string> stills;
    for (const std::string& input : inputs_) {
      const bool is_video = videos_.contains(input);
      // A video with a file for each frame resumes at the first that is missing.
      if (request_.skip_existing && run_.destination->exists_for(input) &&
          !(is_video && run_.destination->names_each_frame())) {
        skipped_.insert(input);
      } else if (!is_video) {
        stills.push_back(input);
      }
    }
    const std::vector<Model> models = run_.chain.models();
    if (request_.batch > 1 && !videos_.empty()) {
      print_error("note: --batch is for images; a video runs a frame at a time");
    } else if (request_.batch > 1 && !models.empty() && takes_one_image(models.front())) {
      print_error(
          "note: the model's batch size is fixed at 1, so it runs on one file at a time; export it "
          "with an open batch size");
    }
    if (stills.size() < 2) return;
    read_ahead_ =
        pipeline_.map(std::move(stills),
                      {.batch = std::max<std::int64_t>(request_.batch, 1), .read = read_input});
  }

  void process(const std::string& input) {
    if (skipped_.contains(input)) return skip(input);
    if (!videos_.contains(input)) return process_still(input);
    backlog_.drain();
    if (!video_run_) video_run_.emplace(run_);
    video_run_->process(input);
    ++done_;
    progress_.advance();
  }

  void skip(const std::string& input) {
    const auto report = [this, &input](std::future<void>& /*nothing*/) {
      const std::string output = run_.destination->path_for(input);
      run_.report.print_line(fmt::format("{}: skipped, since {} exists", input, output),
                             {{"file", input}, {"output", output}, {"skipped", true}});
      progress_.advance();
    };
    backlog_.add([] {}, false, report);
  }

  void process_still(const std::string& input) {
    const Tensor source = read_ahead_ ? Tensor() : read_input(input);
    const Stopwatch stopwatch;
    const std::optional<FileResult> read = read_ahead_ ? read_ahead_->next() : std::nullopt;
    if (read && !read->error.empty()) throw InputError(read->error);
    const std::vector<Tensor> results = run_.without_padding(
        read ? read->results : about_input(input, [&] { return pipeline_(std::vector{source}); }),
        input);
    wait_for(results);

    Json record{{"file", input}, {"device", run_.device}, {"ms", stopwatch.milliseconds()}};
    std::string heading = input;
    Backlog::Work write = [] {};
    if (run_.destination) {
      record["output"] = run_.destination->path_for(input);
      heading += " -> " + run_.destination->path_for(input);
      write = about_input(input, [&] { return writing(input, source, results); });
    }
    defer(
        input, [&input, write] { about_input(input, write); },
        read_ahead_ && run_.destination && !run_.destination->is_shared(),
        [this, results, heading, record] { run_.report.print(results, heading, record); });
  }

  /// `source` is the input's contents, or left out where they have to be read again.
  Backlog::Work writing(const std::string& input, const Tensor& source,
                        const std::vector<Tensor>& results) {
    if (!run_.report.detects())
      return [this, &input, result = run_.only_result(results)] { run_.put(input, 0, result); };
    return [this, &input, source, findings = run_.report.findings(results)] {
      Tensor image = run_.chain.before_last({source.has_value() ? source : read_input(input)})[0];
      if (names_jpeg(run_.destination->path_for(input)) && has_alpha(image)) image = to_rgb(image);
      eval({image}, request_.compile);
      run_.put(input, 0, draw_findings(image, findings));
    };
  }

  /// Reports the input after those before it, once `work` is done.
  void defer(const std::string& input, Backlog::Work work, bool parallel,
             std::function<void()> report) {
    backlog_.add(std::move(work), parallel,
                 [this, &input, report = std::move(report)](std::future<void>& outcome) {
                   try {
                     outcome.get();
                     about_input(input, report);
                     ++done_;
                   } catch (const InputError& error) {
                     if (!many_) throw;
                     ++failed_;
                     print_error(error.what());
                     if (request_.json)
                       run_.report.print_line("", {{"file", input}, {"error", error.what()}});
                   }
                   progress_.advance();
                 });
  }

  const Request& request_;
  Run run_;
  std::vector<std::string> inputs_;
  bool many_;
  Pipeline pipeline_;
  std::set<std::string> videos_;
  std::set<std::string> skipped_;
  std::optional<FileResults> read_ahead_;
  std::optional<VideoRun> video_run_;
  Progress progress_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  /// Last, since its threads use the rest.
  Backlog backlog_;
};

}  // namespace

Run::Run(const Request& given)
    : request(given),
      chain(given.chain.value_or("")),
      options(options_for(given, chain.models())),
      report(chain, given.json) {}

std::vector<Tensor> Run::without_padding(std::vector<Tensor> results,
                                         const std::string& input) const {
  if (!chain.gives_rows()) return results;
  const OperatorInfo& op = chain.last_operator();
  const Tensor total = results.back();
  results.pop_back();
  for (Tensor& result : results) result = Rows(result, total).trimmed();
  const std::int64_t kept = results.front().shape()[0];
  if (const std::int32_t found = total.values<std::int32_t>()[0]; found > kept)
    print_error(fmt::format("note: {}: {}'s limit keeps {} of {}", input, op.name, kept, found));
  return results;
}

const Tensor& Run::only_result(const std::vector<Tensor>& results) const {
  if (results.size() != 1) {
    reject("-o holds one result, but {} gives {}; {}", chain.last_operator().name, results.size(),
           chain.gives_rows() ? "leave out -o, and redirect --json"
                              : "'pixweld infer' writes all of a model's");
  }
  return results.front();
}

void Run::put(const std::string& input, std::int64_t frame, const Tensor& result) {
  destination->put(input, result, is_batched(result), frame);
}

bool Run::is_batched(const Tensor& result) const {
  return result.rank() == 4 || (chain.has_model() && !report.detects());
}

int run(const Request& request) { return Files(request).process_all(); }

}  // namespace pixweld::cli
