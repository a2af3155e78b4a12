#include "graph/lowering.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "graph/context.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::graph {
namespace {

using ir::Expr;

Lowering*& active_lowering() {
  thread_local Lowering* lowering = nullptr;
  return lowering;
}

DType plain_type(DType full) { return is_float(full) ? DType::kFloat32 : full; }

bool is_empty(const ir::Extents& shape) { return std::ranges::count(shape, Expr(0)) != 0; }

ir::Node map_node(const ir::Extents& shape, const ElementFunction& element_at) {
  if (shape.size() > ir::kMaxRank)
    refuse("a tensor has at most {} axes, got {}", ir::kMaxRank, shape.size());
  const Expr value = element_at(ir::indices(shape));
  // An empty Map reads nothing, so nothing before it needs to run.
  return {.dtype = value->dtype,
          .shape = shape,
          .value = is_empty(shape) ? ir::integer(value->dtype, 0) : value};
}

}  // namespace

Lowering::Lowering(Purpose lowering_purpose)
    : purpose(lowering_purpose), outer_(active_lowering()) {
  active_lowering() = this;
}

Lowering::~Lowering() { active_lowering() = outer_; }

Lowering* Lowering::active() { return active_lowering(); }

Lowering& Lowering::current() {
  expect(active() != nullptr, "IR is built inside a lowering");
  return *active();
}

Tensor Lowering::add(ir::Node node, Expr number) {
  TensorType type{.dtype = node.dtype, .plain = number.defined()};
  for (const Expr& extent : node.shape) type.shape.push_back(ir::as_integer(extent).value_or(-1));
  if (const auto shape = ir::as_shape(node.shape)) element_count(*shape);  // Refuses a bad one.
  if (origin >= 0) node.origins = {origin};
  auto state = std::make_shared<detail::TensorState>(std::move(type), Source{});
  state->lowered = Lowered{.extents = node.shape, .number = std::move(number)};
  state->lowered->node = graph.add(std::move(node));
  return detail::Access::tensor(std::move(state));
}

Tensor Lowering::input(int position, const TensorType& type, ir::Extents shape) {
  if (!type.plain) {
    return add({.kind = ir::NodeKind::kInput,
                .dtype = type.dtype,
                .shape = std::move(shape),
                .input = position});
  }
  graph.parameters.push_back({.input = position});
  const int slot = static_cast<int>(graph.parameters.size()) - 1;
  return plain_number(ir::parameter(slot, is_float(type.dtype) ? DType::kFloat64 : type.dtype));
}

Lowered Lowering::lowered(const Tensor& tensor) {
  const detail::TensorState& state = detail::Access::state(tensor);
  if (state.lowered) return *state.lowered;
  // Keeping the tensor keeps its address from being reused.
  auto& [original, constant] = constants_[&state];
  if (!constant.has_value()) {
    const Source source = state.source();
    expect(source.number || source.storage, "a lowering uses only its arguments and constants");
    original = tensor;
    constant = source.number ? plain_number(ir::constant(*source.number))
                             : add({.kind = ir::NodeKind::kConstant,
                                    .dtype = tensor.dtype(),
                                    .shape = ir::to_extents(tensor.shape()),
                                    .data = HostData::from(source.storage)});
  }
  return lowered(constant);
}

ir::Extents extents(const Tensor& tensor) {
  const detail::TensorState& state = detail::Access::state(tensor);
  return state.lowered ? state.lowered->extents : ir::to_extents(state.type.shape);
}

std::int64_t fixed(const Expr& extent) {
  if (const auto size = ir::as_integer(extent)) return *size;
  throw NeedsFixedSizes();
}

bool violated(const Expr& condition) { return ir::as_integer(condition) == 0; }

Expr element(const Tensor& tensor, const ir::Indices& at) {
  Lowering& lowering = Lowering::current();
  const int id = lowering.lowered(tensor).node;
  const ir::Node& node = lowering.graph[id];
  expect(at.size() == node.shape.size(), "an element has a coordinate for each axis");
  // No element of an empty tensor is ever kept, and none may be read.
  if (is_empty(node.shape)) return ir::integer(node.dtype, 0);
  if (node.kind == ir::NodeKind::kConstant && ir::product(node.shape) == 1) {
    return ir::constant(ir::Scalar::read(node.dtype, node.data->data()));
  }
  if (node.kind == ir::NodeKind::kMap && ir::is_uniform(node.value)) return node.value;
  return lowering.graph.read(id, at);
}

Expr element_as(DType dtype, const Tensor& tensor, const ir::Indices& at) {
  const Expr number = Lowering::current().lowered(tensor).number;
  return ir::cast(dtype, number.defined() ? number : element(tensor, at));
}

Tensor map(const ir::Extents& shape, const ElementFunction& element_at) {
  return Lowering::current().add(map_node(shape, element_at));
}

Tensor rearrange(const Tensor& source, const ir::Extents& shape,
                 const std::function<ir::Indices(const ir::Indices&)>& to_source,
                 const std::function<ir::Indices(const ir::Indices&)>& from_source) {
  ir::Node node =
      map_node(shape, [&](const ir::Indices& at) { return element(source, to_source(at)); });
  if (node.value->op == ir::Op::kLoad) node.inverse = from_source(ir::indices(extents(source)));
  return Lowering::current().add(std::move(node));
}

Tensor host_table(const ir::Extents& shape, const ElementFunction& element_at) {
  ir::Node node = map_node(shape, element_at);
  node.host_table = true;
  return Lowering::current().add(std::move(node));
}

Tensor plain_number(const Expr& value) {
  const DType dtype = plain_type(value->dtype);
  return Lowering::current().add({.dtype = dtype, .value = ir::cast(dtype, value)}, value);
}

Tensor kernel(ir::Kernel kernel, DType dtype, const std::vector<Tensor>& inputs) {
  expect(inputs.size() == kernel.operands.size(), "a kernel has an input for each operand");
  element_count(kernel.domain);  // Refuses a bad shape.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    kernel.operands[i].shape = ir::to_extents(inputs[i].shape());
    kernel.operands[i].value = element(inputs[i], ir::indices(extents(inputs[i])));
  }
  const ir::Extents shape = ir::to_extents(kernel.domain);
  if (is_empty(shape)) return map(shape, [&](const ir::Indices&) { return ir::integer(dtype, 0); });
  kernel.destination = ir::indices(shape);
  return Lowering::current().add({.kind = ir::NodeKind::kKernel,
                                  .dtype = dtype,
                                  .shape = shape,
                                  .value = ir::result(dtype),
                                  .kernel = std::move(kernel)});
}

Tensor raw_kernel(ir::Kernel kernel, DType dtype, const ir::Extents& shape,
                  const std::vector<std::pair<std::string, Tensor>>& inputs) {
  kernel.raw = true;
  for (const auto& [name, input] : inputs) {
    kernel.operands.push_back({.name = name,
                               .shape = extents(input),
                               .value = element(input, ir::indices(extents(input))),
                               .access = {.raw = true, .packed = true}});
  }
  return Lowering::current().add({.kind = ir::NodeKind::kKernel,
                                  .dtype = dtype,
                                  .shape = shape,
                                  .value = ir::result(dtype),
                                  .kernel = std::move(kernel)});
}

Expr reduce_over(ir::Op combine, const Expr& count, const std::function<Expr(const Expr&)>& term) {
  constexpr std::int64_t kWrittenOut = 4;
  const std::int64_t known = ir::as_integer(count).value_or(0);
  if (known < 1 || known > kWrittenOut) {
    const Expr counter = Lowering::current().graph.counter(count);
    return ir::reduce(combine, counter, count, term(counter));
  }
  Expr total = term(0);
  for (std::int64_t i = 1; i < known; ++i) total = ir::binary(combine, total, term(i));
  return total;
}

OriginScope::OriginScope(ir::Origin origin) : outer_(Lowering::current().origin) {
  Lowering& lowering = Lowering::current();
  lowering.origin = static_cast<int>(lowering.graph.origins.size());
  lowering.graph.origins.push_back(std::move(origin));
}

OriginScope::~OriginScope() { Lowering::active()->origin = outer_; }

}  // namespace pixweld::graph
