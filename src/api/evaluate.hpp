// Lazy evaluation.
#pragma once

#include <vector>

#include "pixweld/tensor.hpp"
#include "runtime/device.hpp"

namespace pixweld::api {

/// Gives each tensor its storage. The device is that of `options`, else of a model in the graph,
/// else `preferred` (which may be null), else where the inputs are, else the default.
void evaluate(const std::vector<Tensor>& tensors, const CompileOptions& options,
              runtime::Device* preferred);

/// Evaluates a tensor for a caller who wants its values.
std::shared_ptr<const Storage> storage_to_read(const Tensor& tensor);

/// While it lives, this thread is running a compiled function on stand-ins.
class TraceScope {
 public:
  TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

  static bool active();
};

}  // namespace pixweld::api
