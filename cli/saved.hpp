// What a saved pipeline's metadata tells the command line.
#pragma once

#include "chain.hpp"
#include "commands.hpp"
#include "pixweld/model.hpp"

namespace pixweld::cli {

/// The request's options. Without --precision, a pipeline that was saved as fp16 asks for that.
CompileOptions options_for(const Request& request, const std::vector<Model>& models);

/// The name of the operator whose results the chain gives, which may be a saved pipeline's task.
std::string final_operator(const Chain& chain);

/// The labels of the chain's last step, from their file or from a saved pipeline.
std::vector<std::string> final_labels(const Chain& chain);

/// The tensor as a plain number, if the pipeline was saved with one for this input.
Tensor as_saved(const Model& model, const ModelPort& port, const Tensor& input);

/// The input's shape when the pipeline was saved. For another model an open size is 1, or 224 for
/// the sides of an image.
Shape example_shape(const Model& model, const ModelPort& port);

}  // namespace pixweld::cli
