// A video's frames as arguments. A frame is from_yuv's pending result, perhaps turned or mirrored.
// A call takes its planes instead, and converts them as the first step of its own graph.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/lru_cache.hpp"
#include "graph/state.hpp"
#include "pixweld/pipeline.hpp"

namespace pixweld::api {

/// How a frame is made from its planes.
class FrameRecipe {
 public:
  /// Nothing for a tensor that is no frame. Otherwise it appends the planes.
  static std::optional<FrameRecipe> of(const Tensor& tensor, std::vector<Tensor>& planes);

  /// The same frame, of other planes.
  [[nodiscard]] Tensor operator()(std::span<const Tensor, 3> planes) const;
  /// Equal for equal recipes.
  [[nodiscard]] Hash identity() const;

 private:
  /// From the planes on, without their tensors.
  std::vector<graph::Call> steps_;
};

/// The pipelines that take a function's frames as planes.
class PlanePipelines {
 public:
  struct Call {
    Pipeline pipeline;
    std::vector<Tensor> inputs;
  };

  /// Nothing if no input is a frame. `function` must outlive the calls.
  std::optional<Call> call_for(const Pipeline::Function& function, const CompileOptions& options,
                               const std::vector<Tensor>& inputs);

 private:
  LruCache<Pipeline> pipelines_{64};
};

}  // namespace pixweld::api
