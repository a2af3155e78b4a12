#include "api/lazy_frames.hpp"

#include <algorithm>
#include <utility>

#include "graph/context.hpp"

namespace pixweld::api {
namespace {

std::shared_ptr<const graph::Call> pending_call(const Tensor& tensor) {
  return detail::Access::state(tensor).source().call;
}

}  // namespace

std::optional<FrameRecipe> FrameRecipe::of(const Tensor& tensor, std::vector<Tensor>& planes) {
  FrameRecipe recipe;
  for (auto call = pending_call(tensor); call != nullptr;) {
    const std::string& name = call->op->info.name;
    if (name != "from_yuv" && name != "flip" && name != "rotate") break;
    graph::Call step{.op = call->op, .arguments = call->arguments};
    std::vector<Tensor> operands;
    graph::for_each_tensor(step.arguments,
                           [&](Tensor& each) { operands.push_back(std::exchange(each, {})); });
    recipe.steps_.insert(recipe.steps_.begin(), std::move(step));
    if (name == "from_yuv") {
      planes.insert(planes.end(), operands.begin(), operands.end());
      return recipe;
    }
    call = pending_call(operands.front());
  }
  return std::nullopt;
}

Tensor FrameRecipe::operator()(std::span<const Tensor, 3> planes) const {
  std::vector<Tensor> values(planes.begin(), planes.end());
  for (const graph::Call& step : steps_) {
    std::vector<Argument> arguments = step.arguments;
    auto value = values.begin();
    graph::for_each_tensor(arguments, [&](Tensor& each) { each = *value++; });
    values = graph::invoke(*step.op, std::move(arguments));
  }
  return values.front();
}

Hash FrameRecipe::identity() const {
  Hasher hasher;
  for (const graph::Call& step : steps_) graph::hash_call(hasher, *step.op, step.arguments);
  return hasher.finish();
}

std::optional<PlanePipelines::Call> PlanePipelines::call_for(const Pipeline::Function& function,
                                                             const CompileOptions& options,
                                                             const std::vector<Tensor>& inputs) {
  const auto is_pending = [](const Tensor& input) { return pending_call(input) != nullptr; };
  if (std::ranges::none_of(inputs, is_pending)) return std::nullopt;
  std::vector<Tensor> taken_apart;
  std::vector<std::optional<FrameRecipe>> recipes;
  Hasher hasher;
  for (const Tensor& input : inputs) {
    const auto& recipe = recipes.emplace_back(FrameRecipe::of(input, taken_apart));
    if (!recipe) taken_apart.push_back(input);
    hasher.add(recipe ? recipe->identity() : Hash());
  }
  if (taken_apart.size() == inputs.size()) return std::nullopt;

  const Hash key = hasher.finish();
  if (auto known = pipelines_.find(key)) return Call{*known, std::move(taken_apart)};
  auto on_planes = [&function, recipes](std::span<const Tensor> rest) {
    std::vector<Tensor> arguments;
    for (const std::optional<FrameRecipe>& recipe : recipes) {
      arguments.push_back(recipe ? (*recipe)(rest.first<3>()) : rest.front());
      rest = rest.subspan(recipe ? 3 : 1);
    }
    return function(arguments);
  };
  return Call{pipelines_.insert(key, Pipeline(std::move(on_planes), options)),
              std::move(taken_apart)};
}

}  // namespace pixweld::api
