#include <algorithm>

#include "base/check.hpp"
#include "graph/requirements.hpp"
#include "io/labels.hpp"
#include "ops/image/geometry/resize.hpp"
#include "ops/image/image.hpp"
#include "ops/parameters.hpp"
#include "ops/tensor/suppression.hpp"
#include "pixweld/color_ops.hpp"
#include "pixweld/tensor_ops.hpp"
#include "tasks/image_model.hpp"
#include "tasks/layouts.hpp"
#include "tasks/metadata.hpp"
#include "tasks/registry.hpp"

namespace pixweld {
namespace tasks {
namespace {

using ir::Expr;
using ir::Indices;

constexpr std::array kFits{"letterbox", "stretch"};

/// The model's input, with a size where it leaves that open.
ImagePort sized_port(const Model& model) {
  constexpr std::int64_t kUsualSide = 640;
  ImagePort port = image_port(model);
  const std::vector<std::int64_t> exported = exported_size(model);
  if (!port.height) port.height = exported.empty() ? port.width.value_or(kUsualSide) : exported[0];
  if (!port.width) port.width = exported.empty() ? *port.height : exported[1];
  return port;
}

/// The model's outputs for [N, H, W, C] images. A fixed batch size may add some images at the end.
Predictions predict(const Model& model, const ImagePort& port, const Tensor& images) {
  Predictions predictions{
      .model = model, .outputs = {}, .height = port.height.value(), .width = port.width.value()};
  for (const std::vector<Tensor>& runs : run_in_batches(model, port, images)) {
    const bool joins = runs.size() > 1 && runs.front().rank() > 0;
    predictions.outputs.push_back(joins ? concat(runs) : runs.front());
    predictions.images = std::ssize(runs) * port.batch.value_or(images.shape().front());
  }
  return predictions;
}

/// A name for each class. Those given may leave out the background.
std::vector<std::string> name_each_class(std::vector<std::string> names, const Reading& reading,
                                         std::string_view source) {
  if (reading.first_class == 1 && std::ssize(names) == reading.classes - 1) {
    names.insert(names.begin(), "background");
  }
  if (std::ssize(names) != reading.classes) {
    refuse("{} has {} labels, but the model has {} classes{}", source, names.size(),
           reading.classes - reading.first_class,
           reading.first_class == 1 ? " and the background" : "");
  }
  return names;
}

/// The arguments, with the layout's defaults for those left out.
class Settings {
 public:
  Settings(const graph::Arguments& arguments, const ops::Image& image, const ImagePort& port)
      : arguments_(arguments),
        defaults_(layout_defaults(arguments.choice<DetectionLayout>("layout"))),
        level_(ops::white_of(image.dtype()) / 255) {
    check_statistics_given(arguments, port);
    if (port.dtype == DType::kUint8) {
      // A model that takes bytes has its normalisation inside.
      defaults_.mean = 0;
      defaults_.std = 1;
    }
  }

  [[nodiscard]] Fit fit() const { return choice("fit", defaults_.fit); }
  [[nodiscard]] ChannelOrder order() const { return choice("model_order", defaults_.order); }
  [[nodiscard]] Tensor fill() const { return 114 * level_; }
  [[nodiscard]] NormalizeOptions statistics() const {
    return {.mean = tensor("mean", defaults_.mean * level_),
            .std = tensor("std", defaults_.std * level_)};
  }
  [[nodiscard]] Tensor min_score() const { return fraction("min_score", defaults_.min_score); }
  [[nodiscard]] Tensor iou() const { return fraction("iou", defaults_.iou); }

 private:
  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view name, Enum otherwise) const {
    return arguments_.has(name) ? arguments_.choice<Enum>(name) : otherwise;
  }
  [[nodiscard]] Tensor tensor(std::string_view name, double otherwise) const {
    return arguments_.has(name) ? arguments_.tensor(name) : Tensor(otherwise);
  }
  [[nodiscard]] Tensor fraction(std::string_view name, double otherwise) const {
    Tensor given = tensor(name, otherwise);
    const Expr value = ops::one_number(name, given);
    graph::require({.condition = (value >= 0.0) & (value <= 1.0),
                    .message = fmt::format("{} must be from 0 to 1", name),
                    .value = value});
    return given;
  }

  const graph::Arguments& arguments_;
  LayoutDefaults defaults_;
  /// One level of a uint8 image, in this image's units.
  double level_;
};

/// Where the source lies in the model's input.
struct Placement {
  ops::Size source;
  ops::Size picture;
  ops::Size whole;

  /// From the input's pixels to the source's, along x (axis 0) or y (axis 1).
  [[nodiscard]] Expr to_source(const Expr& axis, const Expr& position) const {
    const auto along = [&](Expr ops::Size::*side) {
      const Expr margin = real((whole.*side - picture.*side) / 2);
      return (position - margin) * (real(source.*side) / real(picture.*side));
    };
    return ir::select(ir::equal(axis, 0), along(&ops::Size::width), along(&ops::Size::height));
  }
  [[nodiscard]] Expr clipped(const Expr& axis, const Expr& position) const {
    return ir::clamp(position, 0.0,
                     ir::select(ir::equal(axis, 0), real(source.width), real(source.height)));
  }
  static Expr real(const Expr& count) { return ir::cast(DType::kFloat32, count); }
};

Tensor model_input(const ops::Image& image, const ImagePort& port, const Settings& settings) {
  const std::int64_t width = port.width.value();
  const std::int64_t height = port.height.value();
  Tensor pixels = port.channels == 1 ? gray(image.tensor()) : image.tensor();
  pixels = settings.fit() == Fit::kStretch
               ? resize(pixels, {.width = width, .height = height})
               : letterbox(pixels, {.width = width, .height = height, .fill = settings.fill()});
  return normalize(with_model_channels(pixels, port, settings.order()), settings.statistics());
}

/// The operator's results, from the boxes that survive.
std::vector<Tensor> collect(const ops::Image& image, const Placement& placement,
                            const Reading& reading, const Proposals& proposals,
                            const ops::Survivors& survivors) {
  const Expr capacity = survivors.positions.shape().back();
  const Expr last = proposals.scores.shape().back() - 1;
  // A result with `shape` for each image. `value` always gets the image's number first.
  const auto for_each_image = [&](ir::Extents shape, const graph::ElementFunction& value) {
    if (image.is_batch()) shape.insert(shape.begin(), image.count());
    return graph::map(shape, [&](Indices at) {
      if (!image.is_batch()) at.insert(at.begin(), 0);
      return value(at);
    });
  };
  // The same for each detection. `value` gets its place among the proposals.
  const auto for_each_box = [&](ir::Extents shape, int padding,
                                const graph::ElementFunction& value) {
    shape.insert(shape.begin(), capacity);
    return for_each_image(shape, [&](Indices at) {
      const Expr position = graph::element(survivors.positions, {at[0], 0, at[1]});
      at[1] = ir::clamp(position, 0, last);
      const Expr found = value(at);
      return ir::select(position >= 0, found, ir::cast(found->dtype, padding));
    });
  };

  const auto corner = [&](const Indices& at) {
    const Expr axis = at[2] % 2;
    return placement.clipped(axis,
                             placement.to_source(axis, graph::element(proposals.corners, at)));
  };
  const auto score = [&](const Indices& at) { return graph::element(proposals.scores, at); };
  const auto index = [&](const Indices& at) {
    const Expr counted =
        proposals.classes.has_value() ? graph::element_as(DType::kInt32, proposals.classes, at) : 0;
    return ir::cast(DType::kInt64, counted + reading.first_class);
  };
  const bool has_points = proposals.keypoints.has_value();
  const auto point = [&](const Indices& at) {
    if (!has_points) return ir::real(DType::kFloat32, 0);
    return placement.to_source(at[3], graph::element(proposals.keypoints, at));
  };
  const auto count = [&](const Indices& at) {
    return graph::element_as(DType::kInt64, survivors.counts, {at[0], 0});
  };
  return {for_each_box({4}, 0, corner), for_each_box({}, 0, score), for_each_box({}, -1, index),
          for_each_box({has_points ? proposals.keypoints.shape()[2] : 0, 2}, 0, point),
          for_each_image({}, count)};
}

std::vector<Tensor> lower_detect(const graph::Arguments& arguments) {
  const ops::Image image = ops::checked_image(arguments.tensor("image"));
  const Model& model = arguments.model("model");
  const ImagePort port = sized_port(model);
  const Settings settings(arguments, image, port);
  const std::int64_t capacity = arguments.integer("max_detections");
  if (capacity < 1) refuse("max_detections must be at least 1, got {}", capacity);

  const Predictions predictions = predict(model, port, model_input(image, port, settings));
  const Reading reading = read_as(arguments.choice<DetectionLayout>("layout"), predictions);
  if (arguments.has("labels")) {
    name_each_class(io::read_labels(arguments.text("labels")), reading, arguments.text("labels"));
  }

  const graph::OriginScope origin({.op = "detect"});
  const Proposals proposals = reading.decode();
  const ops::Survivors survivors =
      ops::suppress(proposals.corners, expand_dims(proposals.scores, {1}),
                    {.capacity = capacity,
                     .iou = settings.iou(),
                     .min_score = settings.min_score(),
                     .labels = proposals.classes});
  const ops::Size whole{.height = predictions.height, .width = predictions.width};
  const Placement placement{
      .source = image.size(),
      .picture = settings.fit() == Fit::kStretch ? whole : ops::fitting_size(image.size(), whole),
      .whole = whole};
  return collect(image, placement, reading, proposals, survivors);
}

}  // namespace

const graph::Operator& detect_operator() {
  static const graph::Operator op{
      {.name = "detect",
       .help = "The objects in an image, best first: `boxes` (x1, y1, x2, y2) clipped to the "
               "image, `scores`, the classes' `indices` and `keypoints` (x, y), all padded to "
               "`max_detections`, and their `count`. The image is fitted to the size, layout and "
               "type that the model takes. `layout` says how its outputs are read, and sets the "
               "defaults; `decoded` is class scores, background first, and corners in 0..1. A box "
               "has its best class, and needs a score above `min_score`. It goes if its "
               "intersection over union with a better box of its class exceeds `iou`. Both are "
               "data, so new values compile nothing. `mean` and `std` are in the model's channel "
               "order and the image's own units. `labels` is a text file that names one class on "
               "each line.",
       .parameters = {{"image"},
                      {"model", ParameterKind::kModel},
                      ops::choice_parameter("layout", kLayoutNames),
                      {"labels", ParameterKind::kText, Argument()},
                      {"min_score", ParameterKind::kTensor, Argument()},
                      {"iou", ParameterKind::kTensor, Argument()},
                      {"max_detections", ParameterKind::kInteger, DetectOptions{}.max_detections},
                      ops::choice_parameter("fit", kFits, Argument()),
                      ops::choice_parameter("model_order", kOrderNames, Argument()),
                      {"mean", ParameterKind::kTensor, Argument()},
                      {"std", ParameterKind::kTensor, Argument()}},
       .results = {"boxes", "scores", "indices", "keypoints", "count"}},
      lower_detect};
  return op;
}

}  // namespace tasks

std::vector<std::string> detail::detection_labels(const Model& model, DetectionLayout layout,
                                                  const std::vector<std::string>& labels) {
  const std::vector<std::string> recorded = tasks::recorded_names(model);
  if (labels.empty() && layout == DetectionLayout::kYunet) return {"face"};
  if (labels.empty() && recorded.empty()) return {};

  // Calls are lazy, so these only find shapes.
  const tasks::ImagePort port = tasks::sized_port(model);
  const Shape shape{port.batch.value_or(1), port.height.value(), port.width.value(), port.channels};
  const tasks::Predictions predictions = tasks::predict(model, port, full(shape, 0, DType::kUint8));
  const tasks::Reading reading = tasks::read_as(layout, predictions);
  if (!labels.empty()) return tasks::name_each_class(labels, reading, "detect: the list given");
  return std::ssize(recorded) == reading.classes ? recorded : std::vector<std::string>();
}

Detections detect(const Tensor& image, const Model& model, const DetectOptions& options) {
  const bool labelled = !options.labels.empty();
  const auto name_if_given = [](const auto& names, const auto& value) {
    return value ? Argument(ops::choice_name(names, *value)) : Argument();
  };
  const std::vector<Tensor> results = graph::invoke(
      tasks::detect_operator(),
      {image, model, ops::choice_name(tasks::kLayoutNames, options.layout),
       labelled ? Argument(options.labels) : Argument(), options.min_score, options.iou,
       options.max_detections, name_if_given(tasks::kFits, options.fit),
       name_if_given(tasks::kOrderNames, options.model_order), options.mean, options.std});
  const auto names = labelled ? io::read_labels(options.labels) : std::vector<std::string>();
  return {results[0], results[1], results[2],
          results[3], results[4], detail::detection_labels(model, options.layout, names)};
}

}  // namespace pixweld
