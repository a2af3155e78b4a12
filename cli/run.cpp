// pixweld run: one chain, compiled once, over any number of files.
#include <algorithm>
#include <cstdio>

#include "chain.hpp"
#include "commands.hpp"
#include "destination.hpp"
#include "detections.hpp"
#include "json.hpp"
#include "messages.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/file_results.hpp"
#include "pixweld/io.hpp"
#include "pixweld/pipeline.hpp"
#include "pixweld/tasks.hpp"
#include "pixweld/tensor_ops.hpp"
#include "saved.hpp"
#include "stopwatch.hpp"

namespace pixweld::cli {
namespace {

/// Results this small, such as statistics, are printed unless they go to a file.
constexpr std::int64_t kMaxPrintedValues = 16;

template <typename T>
Json values_as(const Tensor& tensor, DType dtype) {
  const Tensor wide = cast(tensor, dtype);
  eval({wide}, {.device = "host"});  // Spares compiling a kernel.
  return wide.values<T>();
}

Json flat_values(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::kFloat16:
    case DType::kFloat32:
    case DType::kFloat64:
      return values_as<double>(tensor, DType::kFloat64);
    case DType::kUint64:
      return values_as<std::uint64_t>(tensor, DType::kUint64);
    default:
      return values_as<std::int64_t>(tensor, DType::kInt64);
  }
}

bool has_alpha(const Tensor& image) { return image.rank() > 2 && image.shape().back() % 2 == 0; }

bool takes_one_image(const Model& model) {
  return std::ranges::any_of(model.inputs(), [](const ModelPort& input) {
    return input.shape.size() == 4 && input.shape[0] == 1;
  });
}

class Run {
 public:
  explicit Run(const Request& request)
      : request_(request),
        chain_(request.chain.value_or("")),
        classifies_(final_operator(chain_) == "classify"),
        inputs_(list_inputs(request.operands)),
        many_(request.operands.size() > 1 || is_folder(request.operands.front())),
        pipeline_(chain_, options_for(request, chain_.models())),
        device_(pipeline_.device()) {
    class_names_ = final_labels(chain_);
    if (request.skip_existing && !request.output) reject("--skip-existing needs -o");
    if (!request.output) return;
    if (classifies_) reject("classify prints its classes; leave out -o, and redirect --json");
    InputGuard guard;
    guard.protect(inputs_);
    guard.protect(chain_.paths());
    destination_.emplace(*request.output, inputs_, many_, guard);
  }

  int process_all() {
    const Stopwatch stopwatch;
    plan_files();
    std::size_t done = 0;
    std::size_t failed = 0;
    for (const std::string& input : inputs_) {
      try {
        if (process(input)) ++done;
      } catch (const InputError& error) {
        if (!many_) throw;
        ++failed;
        print_error(error.what());
        if (request_.json) print_json({{"file", input}, {"error", error.what()}});
      }
      // Whoever reads a pipe gets each result as it comes.
      static_cast<void>(std::fflush(stdout));
    }
    if (destination_) destination_->finish();
    if (!request_.json && done > 0) {
      fmt::print("{} on {} in {:.1f} ms, compiling included\n", counted(done, "file"), device_,
                 stopwatch.milliseconds());
    }
    if (failed == 0) return kSuccess;
    print_error(fmt::format("{} of {} failed", failed, counted(inputs_.size(), "file")));
    return kBadInput;
  }

 private:
  void plan_files() {
    std::vector<std::string> wanted;
    for (const std::string& input : inputs_) {
      if (destination_ && request_.skip_existing && destination_->exists_for(input)) {
        skipped_.insert(input);
      } else {
        wanted.push_back(input);
      }
    }
    if (request_.batch == 0) return;
    const std::vector<Model> models = chain_.models();
    if (request_.batch > 1 && !models.empty() && takes_one_image(models.front())) {
      print_error(
          "note: the model's batch size is fixed at 1, so it runs on one file at a time; export it "
          "with an open batch size");
    }
    batches_ = pipeline_.map(std::move(wanted), {.batch = request_.batch, .read = read_input});
  }

  /// False if the input is skipped.
  bool process(const std::string& input) {
    if (destination_ && skipped_.contains(input)) {
      const std::string output = destination_->path_for(input);
      if (request_.json) {
        print_json({{"file", input}, {"output", output}, {"skipped", true}});
      } else {
        fmt::print("{}: skipped, since {} exists\n", input, output);
      }
      return false;
    }
    const Tensor tensor = batches_ ? Tensor() : read_input(input);
    const Stopwatch stopwatch;
    const std::optional<FileResult> batched = batches_ ? batches_->next() : std::nullopt;
    if (batched && !batched->error.empty()) throw InputError(batched->error);
    try {
      const std::vector<Tensor> results =
          batched ? batched->results : pipeline_(std::vector{tensor});
      for (const Tensor& result : results) result.wait();
      const Json record{{"file", input}, {"device", device_}, {"ms", stopwatch.milliseconds()}};
      if (classifies_) {
        report_classes(input, {results[0], results[1], class_names_}, record);
      } else if (final_operator(chain_) == "detect") {
        report_detections(input, tensor, results, record);
      } else {
        deliver(input, results, record);
      }
    } catch (const InputError& error) {
      reject("{}: {}", input, error.what());
    }
    return true;
  }

  void report_classes(const std::string& input, const Classification& classification,
                      Json record) const {
    const bool batched = classification.scores.rank() == 2;
    for (std::int64_t image = 0; image < (batched ? classification.scores.shape()[0] : 1);
         ++image) {
      const std::vector<ClassScore> classes = classification.classes(image);
      if (request_.json) {
        if (batched) record["frame"] = image;
        record["classes"] = Json::array();
        for (const auto& [index, label, score] : classes) {
          record["classes"].push_back({{"index", index}, {"label", label}, {"score", score}});
        }
        print_json(record);
        continue;
      }
      fmt::print("{}{}\n", input, batched ? fmt::format(", image {}", image) : "");
      for (const auto& [index, label, score] : classes) {
        fmt::print("  {:6.2f}% {:5}{}\n", score * 100, index,
                   class_names_.empty() ? "" : "  " + label);
      }
    }
  }

  /// `source` is the input's contents, or left out where they have to be read again.
  void report_detections(const std::string& input, const Tensor& source,
                         const std::vector<Tensor>& results, Json record) {
    // Made after the first call, whose errors about the model and labels say more.
    if (!detection_report_) detection_report_.emplace(chain_, request_.json);
    const Findings findings = detection_report_->read(results);
    std::string heading = input;
    if (destination_) {
      Tensor image = chain_.before_last({source.has_value() ? source : read_input(input)})[0];
      if (has_extension(destination_->path_for(input), {".jpg", ".jpeg"}) && has_alpha(image))
        image = to_rgb(image);
      eval({image}, request_.compile);
      destination_->put(input, draw_findings(image, findings), image.rank() == 4);
      record["output"] = destination_->path_for(input);
      heading += " -> " + destination_->path_for(input);
    }
    detection_report_->print(findings, heading, std::move(record));
  }

  void deliver(const std::string& input, const std::vector<Tensor>& results, Json record) {
    std::string written;
    if (destination_) {
      if (results.size() != 1) {
        reject("-o holds one result, but {} gives {}; 'pixweld infer' writes all of a model's",
               chain_.last_operator().name, results.size());
      }
      destination_->put(input, results[0], chain_.has_model() || results[0].rank() == 4);
      record["output"] = destination_->path_for(input);
      written = " -> " + destination_->path_for(input);
    }
    std::vector<std::string> types;
    for (const Tensor& result : results) {
      types.push_back(type_text(result.dtype(), result.shape()));
      record["results"].push_back(
          {{"dtype", dtype_name(result.dtype())}, {"shape", result.shape()}});
      if (destination_ || result.size() > kMaxPrintedValues) continue;
      const Json values = flat_values(result);
      record["results"].back()["values"] = values;
      types.back() += " = " + values.dump();
    }
    if (request_.json) {
      print_json(record);
    } else {
      fmt::print("{}{}: {}\n", input, written, joined(types));
    }
  }

  const Request& request_;
  Chain chain_;
  bool classifies_;
  std::vector<std::string> inputs_;
  bool many_;
  Pipeline pipeline_;
  std::string device_;
  std::vector<std::string> class_names_;
  std::optional<DetectionReport> detection_report_;
  std::optional<Destination> destination_;
  std::set<std::string> skipped_;
  std::optional<FileResults> batches_;
};

}  // namespace

int run(const Request& request) { return Run(request).process_all(); }

}  // namespace pixweld::cli
