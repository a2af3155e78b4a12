// What `run` prints about a chain's results.
#pragma once

#include <optional>

#include "chain.hpp"
#include "detections.hpp"
#include "json.hpp"

namespace pixweld::cli {

class Report {
 public:
  Report(const Chain& chain, bool json);

  [[nodiscard]] bool classifies() const { return task_ == "classify"; }
  [[nodiscard]] bool detects() const { return task_ == "detect"; }

  /// For a chain that detects.
  [[nodiscard]] Findings findings(const std::vector<Tensor>& results);
  /// JSON lines, which add to `record`; or text, after `heading`. A few values are printed too,
  /// unless the record has an "output".
  void print(const std::vector<Tensor>& results, const std::string& heading, Json record);
  /// One JSON line, or one line of text.
  void print_line(const std::string& text, const Json& record) const;

 private:
  void print_classes(const Classification& classification, const std::string& heading,
                     Json record) const;
  void print_types(const std::vector<Tensor>& results, const std::string& heading,
                   Json record) const;

  const Chain& chain_;
  bool json_;
  std::string task_;
  std::vector<std::string> class_names_;
  std::optional<DetectionReport> detections_;
};

}  // namespace pixweld::cli
