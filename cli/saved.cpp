#include "saved.hpp"

#include <algorithm>
#include <sstream>

#include "pixweld/io.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

std::string entry(const Model& model, const std::string& key) {
  const auto found = model.metadata().find("pixweld." + key);
  return found == model.metadata().end() ? "" : found->second;
}

}  // namespace

CompileOptions options_for(const Request& request, const std::vector<Model>& models) {
  CompileOptions options = request.compile;
  const auto is_half = [](const Model& model) { return entry(model, "precision") == "fp16"; };
  if (!request.names_precision && std::ranges::any_of(models, is_half))
    options.precision = Precision::kFp16;
  return options;
}

std::string final_operator(const Chain& chain) {
  const std::string& name = chain.last_operator().name;
  if (name != "model") return name;
  const Model model = chain.models().back();
  const std::string task = entry(model, "task");
  const bool fits = (task == "classify" || task == "detect") &&
                    model.outputs().size() == find_operator(task).results.size();
  return fits ? task : name;
}

std::vector<std::string> final_labels(const Chain& chain) {
  if (const Argument* file = chain.last_argument("labels"))
    return read_labels(std::get<std::string>(*file));
  std::vector<std::string> labels;
  if (chain.last_operator().name != "model") return labels;
  const std::string text = entry(chain.models().back(), "labels");
  std::istringstream lines(text.empty() ? text : text + "\n");
  for (std::string line; std::getline(lines, line);) labels.push_back(line);
  return labels;
}

Tensor as_saved(const Model& model, const ModelPort& port, const Tensor& input) {
  if (entry(model, "input." + port.name) != "number" || input.size() != 1) return input;
  if (port.dtype == DType::kFloat32) return values_as<double>(input, DType::kFloat64).front();
  const std::int64_t number = values_as<std::int64_t>(input, DType::kInt64).front();
  return port.dtype == DType::kBool ? Tensor(number != 0) : Tensor(number);
}

Shape example_shape(const Model& model, const ModelPort& port) {
  std::istringstream sizes(entry(model, "input." + port.name));
  Shape shape = port.shape;
  // A network of convolutions cannot take a single pixel.
  constexpr std::int64_t kUsualSide = 224;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t saved = 0;
    sizes >> saved;
    if (saved < 1) saved = shape.size() == 4 && axis > 0 ? kUsualSide : 1;
    if (shape[axis] < 0) shape[axis] = saved;
  }
  return shape;
}

}  // namespace pixweld::cli
