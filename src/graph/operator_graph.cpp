#include "graph/operator_graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/check.hpp"
#include "graph/context.hpp"

namespace pixweld::graph {
namespace {

using detail::Access;

/// The calls and leaves behind some tensors, as they were at one moment: another thread may
/// evaluate any of them meanwhile.
class Snapshot {
 public:
  explicit Snapshot(const std::vector<Tensor>& outputs) {
    struct Visit {
      Tensor tensor;
      bool operands_done;
    };
    std::vector<Visit> stack;
    const auto push = [&](const std::vector<Tensor>& tensors) {
      for (auto next = tensors.rbegin(); next != tensors.rend(); ++next)
        stack.push_back({*next, false});
    };
    push(outputs);
    while (!stack.empty()) {
      const auto [tensor, operands_done] = stack.back();
      stack.pop_back();
      const auto [place, is_new] = sources_.try_emplace(&Access::state(tensor));
      if (is_new) place->second = Access::state(tensor).source();
      const Call* call = place->second.call.get();
      if (operands_done) {
        calls_.push_back(call);
      } else if (is_new && call == nullptr) {
        leaves.push_back(tensor);
      } else if (is_new && first_values_.try_emplace(call).second) {
        stack.push_back({tensor, true});
        std::vector<Tensor> operands;
        std::vector<Argument> arguments = call->arguments;
        for_each_tensor(arguments, [&](const Tensor& operand) { operands.push_back(operand); });
        push(operands);
      }
    }
  }

  /// Every leaf is among the inputs or the constants.
  OperatorGraph number(const std::vector<Tensor>& inputs, const std::vector<Tensor>& constants,
                       const std::vector<Tensor>& outputs) {
    OperatorGraph graph;
    graph.constants = constants;
    int next = 0;
    for (const Tensor& input : inputs) {
      graph.inputs.push_back(type_of(input));
      leaf_values_[&Access::state(input)] = next++;
    }
    for (const Tensor& constant : constants) leaf_values_[&Access::state(constant)] = next++;
    for (const Call* call : calls_) {
      OperatorGraph::Step step{.op = call->op, .arguments = call->arguments, .operands = {}};
      for_each_tensor(step.arguments, [&](Tensor& operand) {
        step.operands.push_back(value_of(operand));
        operand = Tensor();
      });
      step.results = static_cast<int>(call->results.size());
      first_values_[call] = next;
      next += step.results;
      graph.steps.push_back(std::move(step));
    }
    for (const Tensor& output : outputs) graph.outputs.push_back(value_of(output));
    return graph;
  }

  std::vector<Tensor> leaves;

 private:
  int value_of(const Tensor& tensor) const {
    const Source& source = sources_.at(&Access::state(tensor));
    if (source.call == nullptr) return leaf_values_.at(&Access::state(tensor));
    return first_values_.at(source.call.get()) + source.result;
  }

  std::unordered_map<const detail::TensorState*, Source> sources_;
  std::unordered_map<const detail::TensorState*, int> leaf_values_;
  std::unordered_map<const Call*, int> first_values_;
  std::vector<const Call*> calls_;
};

bool has_values(const Tensor& tensor) {
  const Source source = Access::state(tensor).source();
  return source.storage != nullptr || source.number.has_value();
}

// Keeps sums of a few coordinates, and their products with small numbers, inside 32 bits.
constexpr std::int64_t kMaxGeneralSide = 1 << 20;

/// Which sizes are given at run time. Images of one size share their two parameters, so that they
/// can still be combined element by element.
struct GeneralSizes {
  std::vector<ir::ParameterSource> parameters;
  std::vector<ir::Extents> shapes;
};

std::optional<std::size_t> height_axis(const Shape& shape) {
  const bool has_channels = (shape.size() == 3 || shape.size() == 4) && shape.back() <= 4;
  if (shape.size() != 2 && !has_channels) return std::nullopt;
  const bool in_range = std::ranges::all_of(
      shape, [](std::int64_t size) { return size >= 1 && size <= kMaxGeneralSide; });
  if (!in_range) return std::nullopt;
  return shape.size() == 4 ? 1 : 0;
}

GeneralSizes general_sizes(const OperatorGraph& graph, Sizes sizes) {
  GeneralSizes result;
  std::vector<std::pair<std::int64_t, std::int64_t>> seen;
  for (const TensorType& type : graph.inputs) {
    const int input = static_cast<int>(result.shapes.size());
    ir::Extents& shape = result.shapes.emplace_back(ir::to_extents(type.shape));
    const auto axis = sizes == Sizes::kGeneral ? height_axis(type.shape) : std::nullopt;
    if (!axis) continue;
    const std::pair size{type.shape[*axis], type.shape[*axis + 1]};
    const auto pair = static_cast<std::size_t>(std::ranges::find(seen, size) - seen.begin());
    for (std::size_t side = 0; side < 2; ++side) {
      if (pair == seen.size())
        result.parameters.push_back({.input = input, .axis = static_cast<int>(*axis + side)});
      shape[*axis + side] =
          ir::parameter(static_cast<int>(2 * pair + side), DType::kInt32, {1, kMaxGeneralSide});
    }
    if (pair == seen.size()) seen.push_back(size);
  }
  return result;
}

/// Gives every value. For the part before a model, it stops there.
std::vector<Tensor> lower_steps(Lowering& lowering, const OperatorGraph& graph, Sizes sizes,
                                Part part) {
  lowering.omits_model = part != Part::kWhole;
  const GeneralSizes general = general_sizes(graph, sizes);
  lowering.graph.parameters = general.parameters;
  std::vector<Tensor> values;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    values.push_back(
        lowering.input(lowering.graph.input_count++, graph.inputs[i], general.shapes[i]));
  }
  values.insert(values.end(), graph.constants.begin(), graph.constants.end());
  for (const OperatorGraph::Step& step : graph.steps) {
    if (part == Part::kBeforeModel && lowering.omitted) break;
    std::vector<Argument> arguments = step.arguments;
    auto operand = step.operands.begin();
    for_each_tensor(arguments,
                    [&](Tensor& tensor) { tensor = values[static_cast<std::size_t>(*operand++)]; });
    try {
      for (const Tensor& result : invoke(*step.op, std::move(arguments))) values.push_back(result);
    } catch (const InputError& error) {
      refuse("{}: {}", step.op->info.name, error.what());
    }
  }
  return values;
}

}  // namespace

Capture capture(const std::vector<Tensor>& outputs) {
  Snapshot snapshot(outputs);
  if (!std::ranges::all_of(snapshot.leaves, has_values)) {
    refuse(
        "a tensor that depends on a compiled function's arguments has no values while the "
        "function is traced; return it from the function instead");
  }
  return {.graph = snapshot.number(snapshot.leaves, {}, outputs), .inputs = snapshot.leaves};
}

Tensor placeholder(TensorType type) { return make_tensor(std::move(type), {}); }

OperatorGraph trace(const std::vector<Tensor>& placeholders, const std::vector<Tensor>& outputs) {
  Snapshot snapshot(outputs);
  std::vector<Tensor> constants;
  for (const Tensor& leaf : snapshot.leaves) {
    const auto is_leaf = [&](const Tensor& other) {
      return &Access::state(other) == &Access::state(leaf);
    };
    if (std::ranges::any_of(placeholders, is_leaf)) continue;
    if (!has_values(leaf)) {
      refuse("a compiled function uses a tensor from another trace; pass it as an argument");
    }
    constants.push_back(leaf);
  }
  OperatorGraph graph = snapshot.number(placeholders, constants, outputs);
  // Frozen means copied: a constant may be borrowed memory, or on a device.
  for (Tensor& constant : graph.constants) {
    if (const auto storage = Access::state(constant).source().storage) {
      const auto copy = HostData::allocate(storage->size());
      storage->read(copy->data());
      constant = stored_tensor(constant.dtype(), constant.shape(), copy);
    }
  }
  return graph;
}

Hash fingerprint(const OperatorGraph& graph, Sizes sizes) {
  Hasher hasher;
  hasher.add(graph.inputs.size()).add(graph.constants.size()).add(graph.steps.size());
  hasher.add(graph.part);
  if (sizes == Sizes::kFixed) {
    for (const TensorType& type : graph.inputs) hash_type(hasher, type);
  } else {
    const std::vector<ir::Extents> shapes = general_sizes(graph, sizes).shapes;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      hasher.add(graph.inputs[i].dtype).add(graph.inputs[i].plain).add(shapes[i].size());
      for (const ir::Expr& extent : shapes[i]) hasher.add(extent->hash);
    }
  }
  for (const Tensor& constant : graph.constants) {
    hash_type(hasher, type_of(constant));
    const Source source = Access::state(constant).source();
    if (source.number) {
      hasher.add(source.number->integer).add(source.number->real);
    } else {
      hasher.add(HostData::from(source.storage)->identity());
    }
  }
  for (const OperatorGraph::Step& step : graph.steps) {
    hash_call(hasher, *step.op, step.arguments);
    hasher.add_all(step.operands);
  }
  return hasher.add_all(graph.outputs).finish();
}

std::optional<ModelCall> first_model_call(const OperatorGraph& graph) {
  Lowering lowering(Lowering::Purpose::kCompile);
  lower_steps(lowering, graph, Sizes::kFixed, Part::kBeforeModel);
  return std::move(lowering.omitted);
}

ir::Graph lower(const OperatorGraph& graph, Sizes sizes) {
  Lowering lowering(Lowering::Purpose::kCompile);
  const std::vector<Tensor> values = lower_steps(lowering, graph, sizes, graph.part);
  if (graph.part == Part::kBeforeModel) {
    lowering.graph.input_count = static_cast<int>(graph.inputs.size());
    lowering.graph.outputs = lowering.omitted_inputs;
    return std::move(lowering.graph);
  }
  for (const int output : graph.outputs) {
    lowering.graph.outputs.push_back(
        lowering.lowered(values[static_cast<std::size_t>(output)]).node);
  }
  return std::move(lowering.graph);
}

}  // namespace pixweld::graph
