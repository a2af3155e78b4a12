#pragma once

#include "commands.hpp"
#include "pixweld/model.hpp"
#include "pixweld/pipeline.hpp"

namespace pixweld::cli {

/// One call: a pipeline and its inputs.
struct Job {
  Pipeline pipeline;
  std::vector<Tensor> inputs;
};

/// The model on the tensors in `files`, which must be one for each of its inputs.
Job model_job(const std::string& path, const Model& model, std::span<const std::string> files,
              const Request& request);

/// From `INPUT -e CHAIN`, or `MODEL.onnx [TENSOR...]`. A model without tensors gets seeded random
/// ones, of the sizes that example_shape() gives.
/// A video gives its first frame, which waiting for would turn into RGB.
Job requested_job(const Request& request);

}  // namespace pixweld::cli
