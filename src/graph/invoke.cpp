// Calling an operator: checking its types and recording it, or lowering it.
#include <algorithm>

#include "base/check.hpp"
#include "base/lru_cache.hpp"
#include "graph/context.hpp"
#include "graph/lowering.hpp"

namespace pixweld::graph {
namespace {

// Releasing a chain of calls recurses, so its length is bounded.
constexpr int kMaxDepth = 4000;

// A type rule sees an integer literal's value, so that it can refuse one that doesn't fit a type.
std::optional<std::int64_t> integer_literal(const Tensor& tensor) {
  const auto number = detail::Access::state(tensor).source().number;
  return number && is_integer(number->dtype) ? std::optional(number->integer) : std::nullopt;
}

/// What a lowering says about all calls with the same types.
struct Signature {
  std::vector<TensorType> results;
  std::vector<Requirement> requirements;
};

Signature signature_of(const Operator& op, std::vector<Argument> arguments) {
  static auto& cache = *new LruCache<Signature>(4096);
  Hasher hasher;
  hash_call(hasher, op, arguments);
  for_each_tensor(arguments, [&](const Tensor& tensor) {
    hash_type(hasher, type_of(tensor));
    const auto literal = integer_literal(tensor);
    hasher.add(literal.has_value()).add(literal.value_or(0));
  });
  const Hash key = hasher.finish();
  if (auto known = cache.find(key)) return *known;

  Lowering lowering(Lowering::Purpose::kTypes);
  int position = 0;
  for_each_tensor(arguments, [&](Tensor& tensor) {
    if (integer_literal(tensor)) return;
    tensor = lowering.input(position++, type_of(tensor), ir::to_extents(tensor.shape()));
  });
  std::vector<TensorType> types;
  for (const Tensor& result : op.lower(Arguments(op.info, arguments)))
    types.push_back(type_of(result));
  return cache.insert(key, {std::move(types), std::move(lowering.requirements)});
}

std::vector<TensorType> result_types(const Operator& op, const std::vector<Argument>& arguments) {
  return signature_of(op, arguments).results;
}

void check_numbers(const std::vector<Requirement>& requirements, std::vector<Argument>& arguments) {
  if (requirements.empty()) return;
  std::vector<std::optional<ir::Scalar>> numbers;
  for_each_tensor(arguments, [&](const Tensor& tensor) {
    if (type_of(tensor).plain && !integer_literal(tensor))
      numbers.push_back(detail::Access::state(tensor).source().number);
  });
  for (const Requirement& requirement : requirements) requirement.check(numbers);
}

std::vector<Tensor> omit_model(Lowering& lowering, const Operator& op,
                               const std::vector<Argument>& arguments) {
  const Arguments named(op.info, arguments);
  ModelCall call{
      .model = named.model("path"), .inputs = {}, .results = result_types(op, arguments)};
  for (const Tensor& input : named.tensors("inputs")) {
    call.inputs.push_back(type_of(input));
    lowering.omitted_inputs.push_back(lowering.lowered(input).node);
  }
  std::vector<Tensor> results;
  for (const TensorType& type : call.results) {
    results.push_back(
        lowering.input(lowering.graph.input_count++, type, ir::to_extents(type.shape)));
  }
  lowering.omitted = std::move(call);
  return results;
}

std::vector<Tensor> lower_call(Lowering& lowering, const Operator& op,
                               std::vector<Argument> arguments) {
  normalize_arguments(op.info, arguments);
  const bool has_model = std::ranges::any_of(
      arguments, [](const Argument& argument) { return std::holds_alternative<Model>(argument); });
  if (lowering.omits_model && !lowering.omitted && op.info.name == "model")
    return omit_model(lowering, op, arguments);
  if (has_model && lowering.purpose == Lowering::Purpose::kTypes) {
    // A network's types are known from the last photograph, whatever this one's size.
    std::vector<Tensor> results;
    for (const TensorType& type : result_types(op, arguments)) {
      results.push_back(lowering.input(0, type, ir::to_extents(type.shape)));
    }
    return results;
  }
  // Tensor arithmetic inside an operator is that operator's work. A task's steps are its own.
  std::optional<OriginScope> scope;
  if (lowering.origin < 0 && !has_model) scope.emplace(ir::Origin{.op = op.info.name});
  return op.lower(Arguments(op.info, arguments));
}

std::vector<Tensor> record_call(const Operator& op, std::vector<Argument> arguments) {
  normalize_arguments(op.info, arguments);
  auto call = std::make_shared<Call>();
  call->op = &op;
  for_each_tensor(arguments, [&](const Tensor& tensor) {
    if (const auto before = detail::Access::state(tensor).source().call) {
      call->depth = std::max(call->depth, before->depth);
    }
  });
  if (++call->depth > kMaxDepth) {
    refuse("a chain of more than {} operators is waiting; call eval() on a tensor along the way",
           kMaxDepth);
  }
  Signature signature = signature_of(op, arguments);
  check_numbers(signature.requirements, arguments);
  call->results = std::move(signature.results);
  call->arguments = std::move(arguments);
  std::vector<Tensor> results;
  for (const TensorType& type : call->results) {
    results.push_back(
        make_tensor(type, {.call = call, .result = static_cast<int>(results.size())}));
    call->handles.push_back(detail::Access::handle(results.back()));
  }
  return results;
}

}  // namespace

std::vector<Tensor> invoke(const Operator& op, std::vector<Argument> arguments) {
  if (Lowering* lowering = Lowering::active())
    return lower_call(*lowering, op, std::move(arguments));
  try {
    return record_call(op, std::move(arguments));
  } catch (const InputError& error) {
    refuse("{}: {}", op.info.name, error.what());
  }
}

Tensor invoke_one(const Operator& op, std::vector<Argument> arguments) {
  const std::vector<Tensor> results = invoke(op, std::move(arguments));
  expect(results.size() == 1, "the operator has one result");
  return results[0];
}

}  // namespace pixweld::graph
