// What `run` does with the results of a chain that ends in detect.
#pragma once

#include "chain.hpp"
#include "json.hpp"
#include "pixweld/tasks.hpp"

namespace pixweld::cli {

/// What was found in each image of a batch, or in the one image.
using Findings = std::vector<std::vector<Detection>>;

class DetectionReport {
 public:
  DetectionReport(const Chain& chain, bool json);

  /// `results` starts with detect's.
  [[nodiscard]] Findings read(const std::vector<Tensor>& results) const;
  /// One JSON line for each image, which adds to `record`; or text, after `heading`.
  void print(const Findings& findings, const std::string& heading, Json record) const;

 private:
  std::vector<std::string> class_names_;
  bool json_;
};

/// The image, or the batch, with its detections drawn on it.
Tensor draw_findings(const Tensor& images, const Findings& findings);

}  // namespace pixweld::cli
