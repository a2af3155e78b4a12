#include "tasks/metadata.hpp"

#include <charconv>

#include "base/check.hpp"

namespace pixweld::tasks {
namespace {

std::string_view entry(const Model& model, const std::string& key) {
  const auto found = model.metadata().find(key);
  return found == model.metadata().end() ? std::string_view() : found->second;
}

/// The two positive numbers of a text such as "[17, 3]", or nothing.
std::vector<std::int64_t> number_pair(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<std::int64_t> numbers;
  for (std::size_t at = text.find_first_of(kDigits); at != std::string_view::npos;
       at = text.find_first_of(kDigits, text.find_first_not_of(kDigits, at))) {
    std::int32_t number = 0;
    std::from_chars(text.data() + at, text.data() + text.size(), number);
    if (number < 1) return {};
    numbers.push_back(number);
  }
  if (numbers.size() != 2) return {};
  return numbers;
}

}  // namespace

KeypointShape keypoint_shape(const Model& model) {
  const std::vector<std::int64_t> shape = number_pair(entry(model, "kpt_shape"));
  if (shape.empty() || shape[1] < 2) return {};
  return {.points = shape[0], .values = shape[1]};
}

std::vector<std::int64_t> exported_size(const Model& model) {
  return number_pair(entry(model, "imgsz"));
}

std::vector<std::string> recorded_names(const Model& model) {
  // The strings in {0: 'person', 1: "potter's wheel"}, or in a list.
  const std::string_view text = entry(model, "names");
  std::vector<std::string> names;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quote == 0) {
      if (text[at] != '\'' && text[at] != '"') continue;
      quote = text[at];
      names.emplace_back();
    } else if (text[at] == quote) {
      quote = 0;
    } else {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      names.back() += text[at];
    }
  }
  return names;
}

void require_upright_raw_boxes(const Model& model) {
  if (entry(model, "task") == "obb") {
    refuse("the model finds rotated boxes, which no layout reads; run it with model()");
  }
  if (entry(model, "end2end") == "True" ||
      entry(model, "args").find("'nms': True") != std::string_view::npos) {
    refuse(
        "the model picks its final boxes itself; run it with model(), or export it with "
        "nms=False and end2end=False");
  }
}

}  // namespace pixweld::tasks
