#include "detections.hpp"

#include <algorithm>

#include "messages.hpp"
#include "pixweld/tensor_ops.hpp"
#include "saved.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

DetectionLayout layout_of(const Chain& chain) {
  const Argument* layout = chain.last_argument("layout");
  if (layout == nullptr) return DetectOptions{}.layout;
  const std::vector<std::string>& names =
      std::ranges::find(chain.last_operator().parameters, "layout", &ParameterInfo::name)->choices;
  return static_cast<DetectionLayout>(std::ranges::find(names, std::get<std::string>(*layout)) -
                                      names.begin());
}

}  // namespace

DetectionReport::DetectionReport(const Chain& chain, bool json)
    : class_names_(final_labels(chain)), json_(json) {
  if (chain.last_operator().name != "detect") return;  // A saved pipeline's labels are complete.
  class_names_ = detail::detection_labels(std::get<Model>(*chain.last_argument("model")),
                                          layout_of(chain), class_names_);
}

Findings DetectionReport::read(const std::vector<Tensor>& results) const {
  const Detections detections{results[0], results[1], results[2],
                              results[3], results[4], class_names_};
  Findings findings;
  for (std::int64_t image = 0; image < detections.count.size(); ++image) {
    findings.push_back(detections.objects(image));
  }
  return findings;
}

void DetectionReport::print(const Findings& findings, const std::string& heading,
                            Json record) const {
  const bool is_frame = record.contains("frame");
  for (std::size_t image = 0; image < findings.size(); ++image) {
    if (json_) {
      if (!is_frame || findings.size() > 1) record[is_frame ? "image" : "frame"] = image;
      record["detections"] = Json::array();
      for (const auto& [box, score, index, label, keypoints] : findings[image]) {
        record["detections"].push_back({{"box", box},
                                        {"score", score},
                                        {"index", index},
                                        {"label", label},
                                        {"keypoints", keypoints}});
      }
      print_json(record);
      continue;
    }
    fmt::print("{}{}: {}\n", heading, findings.size() > 1 ? fmt::format(", image {}", image) : "",
               counted(findings[image].size(), "detection"));
    for (const auto& [box, score, index, label, keypoints] : findings[image]) {
      fmt::print("  {:6.2f}%  ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})  {}\n", score * 100, box[0],
                 box[1], box[2], box[3], label);
    }
  }
}

Tensor draw_findings(const Tensor& images, const Findings& findings) {
  if (images.rank() != 4) return draw_detections(images, findings.front());
  std::vector<Tensor> drawn;
  for (const std::vector<Detection>& detections : findings) {
    drawn.push_back(draw_detections(on_host(take(images, std::ssize(drawn), 0)), detections));
  }
  return on_host(stack(drawn));
}

}  // namespace pixweld::cli
