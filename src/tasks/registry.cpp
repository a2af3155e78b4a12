#include "tasks/registry.hpp"

#include "onnx/model_operator.hpp"

namespace pixweld::tasks {

std::vector<const graph::Operator*> all_operators() {
  return {&classify_operator(), &detect_operator(), &onnx::model_operator()};
}

}  // namespace pixweld::tasks
