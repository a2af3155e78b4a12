// Finds the sizes that a traced graph doesn't depend on.
#include <algorithm>
#include <array>

#include "api/saving.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::api {
namespace {

struct Axis {
  std::size_t input = 0;
  std::size_t axis = 0;
};

/// A size becomes size * times / over + plus.
struct Change {
  std::int64_t times = 1;
  std::int64_t over = 1;
  std::int64_t plus = 0;
};

// Neighbours show rounding to a multiple, and far sizes show a branch on a threshold. The far ones
// come last, since a function that depends on a size may allocate by it.
constexpr std::array<Change, 8> kChanges{{{.plus = 1},
                                          {.plus = -1},
                                          {.times = 2},
                                          {.over = 2},
                                          {.times = 3},
                                          {.over = 16},
                                          {.times = 16},
                                          {.plus = 16384}}};

enum class Finding : std::uint8_t {
  kSameGraph,
  kOtherGraph,
  /// No other graph, but the function refused some of the sizes, or all.
  kDoubtful,
};

class Prober {
 public:
  Prober(const Pipeline::Function& function, const Traced& traced)
      : function_(function),
        traced_(traced),
        identity_(graph::fingerprint(traced.graph, graph::Sizes::kFixed)) {
    for (const graph::TensorType& type : traced.graph.inputs) open_.inputs.push_back(type.shape);
    for (const graph::TensorType& type : traced.results) open_.outputs.push_back(type.shape);
  }

  OpenShapes find() {
    std::vector<Axis> doubtful;
    for (std::size_t input = 0; input < open_.inputs.size(); ++input) {
      for (std::size_t axis = 0; axis < open_.inputs[input].size(); ++axis) {
        if (probe({{input, axis}}) == Finding::kDoubtful) doubtful.push_back({input, axis});
      }
    }
    // Some sizes only change together: those of images that are added, or of a frame's planes.
    probe_groups(doubtful, [&](Axis a, Axis b) { return a.axis == b.axis && size(a) == size(b); });
    probe_groups(doubtful, [&](Axis a, Axis b) { return size(a) == size(b); });
    probe_groups(doubtful, [&](Axis a, Axis b) { return a.axis == b.axis; });
    return open_;
  }

 private:
  [[nodiscard]] std::int64_t size(Axis at) const {
    return traced_.graph.inputs[at.input].shape[at.axis];
  }

  /// Leaves in `axes` those that are still doubtful.
  void probe_groups(std::vector<Axis>& axes, const std::function<bool(Axis, Axis)>& together) {
    std::vector<Axis> doubtful;
    while (!axes.empty()) {
      const Axis first = axes.front();
      const auto others = std::stable_partition(axes.begin(), axes.end(),
                                                [&](Axis each) { return together(first, each); });
      const std::vector<Axis> group(axes.begin(), others);
      axes.erase(axes.begin(), others);
      if (group.size() == 1 || probe(group) == Finding::kDoubtful)
        doubtful.insert(doubtful.end(), group.begin(), group.end());
    }
    axes = std::move(doubtful);
  }

  /// Nothing if the sizes stay as they are, or the function refuses them.
  [[nodiscard]] std::optional<Traced> trace_with(const std::vector<Axis>& axes,
                                                 const Change& change) const {
    std::vector<graph::TensorType> types = traced_.graph.inputs;
    for (const Axis& at : axes) {
      const std::int64_t changed = size(at) * change.times / change.over + change.plus;
      if (changed < 1 || changed == size(at)) return std::nullopt;
      types[at.input].shape[at.axis] = changed;
    }
    std::vector<Tensor> inputs(types.size());
    std::ranges::transform(types, inputs.begin(), graph::placeholder);
    try {
      return trace_whole(function_, inputs);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Opens the outputs' sizes that differ in `other`. False if it is another graph.
  bool compare(Traced other, std::vector<Shape>& outputs) const {
    other.graph.inputs = traced_.graph.inputs;
    if (graph::fingerprint(other.graph, graph::Sizes::kFixed) != identity_) return false;
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      const Shape& shape = other.results[output].shape;
      if (shape.size() != outputs[output].size()) return false;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != outputs[output][axis]) outputs[output][axis] = -1;
      }
    }
    return true;
  }

  /// Opens the axes if some other sizes give the same graph, and fixes them if any gives another.
  Finding probe(const std::vector<Axis>& axes) {
    std::vector<Shape> outputs = open_.outputs;
    std::size_t accepted = 0;
    for (const Change& change : kChanges) {
      std::optional<Traced> other = trace_with(axes, change);
      if (!other) continue;
      if (!compare(*std::move(other), outputs)) {
        for (const Axis& at : axes) open_.inputs[at.input][at.axis] = size(at);
        return Finding::kOtherGraph;
      }
      ++accepted;
    }
    if (accepted > 0) {
      for (const Axis& at : axes) open_.inputs[at.input][at.axis] = -1;
      open_.outputs = std::move(outputs);
    }
    return accepted == kChanges.size() ? Finding::kSameGraph : Finding::kDoubtful;
  }

  const Pipeline::Function& function_;
  const Traced& traced_;
  Hash identity_;
  OpenShapes open_;
};

}  // namespace

OpenShapes find_open_shapes(const Pipeline::Function& function, const Traced& traced) {
  return Prober(function, traced).find();
}

}  // namespace pixweld::api
