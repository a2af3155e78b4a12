#include "report.hpp"

#include <unistd.h>

#include <cstdio>

#include "messages.hpp"
#include "progress.hpp"
#include "saved.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

/// Results this small, such as statistics, are printed unless they go to a file.
constexpr std::int64_t kMaxPrintedValues = 16;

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

/// Makes room on a terminal. Whoever reads a pipe gets each result as it comes.
struct Printing {
  Printing() {
    static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    if (is_terminal) hide_progress();
  }
  Printing(const Printing&) = delete;
  Printing& operator=(const Printing&) = delete;
  ~Printing() { static_cast<void>(std::fflush(stdout)); }
};

}  // namespace

Report::Report(const Chain& chain, bool json)
    : chain_(chain), json_(json), task_(final_operator(chain)), class_names_(final_labels(chain)) {}

Findings Report::findings(const std::vector<Tensor>& results) {
  // Made after the first call, whose errors about the model and labels say more.
  if (!detections_) detections_.emplace(chain_, json_);
  return detections_->read(results);
}

void Report::print(const std::vector<Tensor>& results, const std::string& heading, Json record) {
  const Printing printing;
  if (classifies()) {
    print_classes({results[0], results[1], class_names_}, heading, std::move(record));
  } else if (detects()) {
    const Findings found = findings(results);
    detections_->print(found, heading, std::move(record));
  } else {
    print_types(results, heading, std::move(record));
  }
}

void Report::print_line(const std::string& text, const Json& record) const {
  const Printing printing;
  if (json_) {
    print_json(record);
  } else {
    fmt::print("{}\n", text);
  }
}

void Report::print_classes(const Classification& classification, const std::string& heading,
                           Json record) const {
  const bool batched = classification.scores.rank() == 2;
  const bool is_frame = record.contains("frame");
  for (std::int64_t image = 0; image < (batched ? classification.scores.shape()[0] : 1); ++image) {
    const std::vector<ClassScore> classes = classification.classes(image);
    if (json_) {
      if (batched) record[is_frame ? "image" : "frame"] = image;
      record["classes"] = Json::array();
      for (const auto& [index, label, score] : classes) {
        record["classes"].push_back({{"index", index}, {"label", label}, {"score", score}});
      }
      print_json(record);
      continue;
    }
    fmt::print("{}{}\n", heading, batched ? fmt::format(", image {}", image) : "");
    for (const auto& [index, label, score] : classes) {
      fmt::print("  {:6.2f}% {:5}{}\n", score * 100, index,
                 class_names_.empty() ? "" : "  " + label);
    }
  }
}

void Report::print_types(const std::vector<Tensor>& results, const std::string& heading,
                         Json record) const {
  std::vector<std::string> types;
  for (const Tensor& result : results) {
    types.push_back(type_text(result.dtype(), result.shape()));
    record["results"].push_back({{"dtype", dtype_name(result.dtype())}, {"shape", result.shape()}});
    const bool is_listed = result.size() <= kMaxPrintedValues || (json_ && chain_.gives_rows());
    if (record.contains("output") || !is_listed) continue;
    const Json values = flat_values(result);
    record["results"].back()["values"] = values;
    types.back() += " = " + values.dump();
  }
  print_line(fmt::format("{}: {}", heading, joined(types)), record);
}

}  // namespace pixweld::cli
