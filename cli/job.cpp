#include "job.hpp"

#include <algorithm>
#include <random>

#include "chain.hpp"
#include "files.hpp"
#include "messages.hpp"
#include "pixweld/tensor_ops.hpp"
#include "pixweld/video.hpp"
#include "saved.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

/// Bytes are pixels. Other values lie in 0..1, which also suits indices and masks.
Tensor random_input(const Model& model, const ModelPort& port, std::mt19937& generator) {
  const Shape shape = example_shape(model, port);
  // The library's own limit on sizes applies before anything is allocated.
  std::vector<float> values(static_cast<std::size_t>(full(shape, 0).size()));
  std::uniform_real_distribution<float> distribution(0, port.dtype == DType::kUint8 ? 255 : 1);
  for (float& value : values) value = distribution(generator);
  return as_saved(model, port, on_host(cast(asarray(values, shape), port.dtype)));
}

}  // namespace

Job model_job(const std::string& path, const Model& model, std::span<const std::string> files,
              const Request& request) {
  if (files.size() != model.inputs().size()) {
    std::vector<std::string> ports;
    for (const ModelPort& port : model.inputs()) {
      ports.push_back(fmt::format("'{}' {}", port.name, type_text(port.dtype, port.shape)));
    }
    reject("{}: the model takes {} ({}), but got {}", path, counted(ports.size(), "input"),
           joined(ports), counted(files.size(), "file"));
  }
  Job job{Pipeline(model, options_for(request, {model})), {}};
  for (std::size_t i = 0; i < files.size(); ++i)
    job.inputs.push_back(as_saved(model, model.inputs()[i], read_input(files[i])));
  return job;
}

Job requested_job(const Request& request) {
  const std::string& path = request.operands.front();
  if (request.chain) {
    if (request.operands.size() > 1)
      reject("give one input with -e, not {}", request.operands.size());
    const Chain chain(*request.chain);
    return {Pipeline(chain, options_for(request, chain.models())),
            {holds_video(path) ? read_video(path).next().value().image : read_input(path)}};
  }
  if (names_still(path) || holds_video(path)) {
    reject("{}: give the operators to run on it, as in -e 'gray'", path);
  }
  const Model model(path);
  if (request.operands.size() > 1) {
    return model_job(path, model, std::span(request.operands).subspan(1), request);
  }
  Job job{Pipeline(model, options_for(request, {model})), {}};
  std::mt19937 generator;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run gets the same values.
  for (const ModelPort& port : model.inputs())
    job.inputs.push_back(random_input(model, port, generator));
  return job;
}

}  // namespace pixweld::cli
