// Between a pipeline's operator graph and the nodes of a saved file.
#pragma once

#include <string>
#include <vector>

#include "api/tracing.hpp"
#include "graph/operator.hpp"
#include "pixweld/saving.hpp"

namespace pixweld::api {

/// A trace's shapes, with -1 for each size that its graph doesn't depend on, or that follows one.
struct OpenShapes {
  std::vector<Shape> inputs;
  std::vector<Shape> outputs;
};

/// A function may compute with its inputs' sizes, which its graph then holds as plain constants.
/// So it is traced again with other sizes, and one is open if the graph stays the same.
OpenShapes find_open_shapes(const Pipeline::Function& function, const Traced& traced);

/// Whether a file may hold an argument for it. Free text could name another file.
bool is_storable(const ParameterInfo& parameter);

/// The contents of the file for a call with such inputs.
std::string saved_contents(const Pipeline::Function& function, Precision precision,
                           const std::vector<Tensor>& inputs, const SaveOptions& options);

}  // namespace pixweld::api
