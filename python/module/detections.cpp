// What detect needs besides its operator: labels and drawing.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "pixweld/tasks.hpp"

namespace pixweld::python {

void bind_detections(nb::module_& module) {
  module.def(
      "detection_labels", [](const Model& model, int layout, const std::vector<nb::bytes>& labels) {
        const std::vector<std::string> names = texts_of(labels);
        return decode_all(without_gil([&] {
          return detail::detection_labels(model, static_cast<DetectionLayout>(layout), names);
        }));
      });

  const auto make = [](Detection* detection, const std::array<float, 4>& box, float score,
                       std::int64_t index, const nb::bytes& label,
                       std::vector<std::array<float, 2>> keypoints) {
    new (detection) Detection{box, score, index, text_of(label), std::move(keypoints)};
  };
  nb::class_<Detection>(module, "Detection").def("__init__", make);
  module.def("draw_detections", &draw_detections, ReleaseGil());
}

}  // namespace pixweld::python
