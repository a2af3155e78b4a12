#include "api/tracing.hpp"

#include <algorithm>
#include <utility>

#include "api/effects.hpp"
#include "api/evaluate.hpp"
#include "base/check.hpp"
#include "base/types.hpp"
#include "graph/user_call.hpp"
#include "runtime/recorder.hpp"

namespace pixweld::api {
namespace {

using detail::Access;
using Tensors = std::vector<Tensor>;

TracedCall*& current_call() {
  thread_local TracedCall* call = nullptr;
  return call;
}

class CallScope {
 public:
  explicit CallScope(TracedCall* call) : outer_(std::exchange(current_call(), call)) {}
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { current_call() = outer_; }

 private:
  TracedCall* outer_;
};

/// `call` may be null, and then nothing can be cut.
Tensors run_traced(const Pipeline::Function& function, const Tensors& stand_ins, TracedCall* call) {
  const TraceScope tracing;
  const CallScope calling(call);
  Tensors results = function(stand_ins);
  if (!std::ranges::all_of(results, &Tensor::has_value)) {
    refuse("compile: the function returned a tensor that has no value");
  }
  return results;
}

Tensors stand_ins_for(std::span<const Tensor> inputs) {
  Tensors stand_ins;
  stand_ins.reserve(inputs.size());
  for (const Tensor& input : inputs) stand_ins.push_back(graph::placeholder(graph::type_of(input)));
  return stand_ins;
}

std::size_t position_of(const Tensors& tensors, const Tensor& wanted) {
  const auto same = [&](const Tensor& tensor) {
    return &Access::state(tensor) == &Access::state(wanted);
  };
  return static_cast<std::size_t>(std::ranges::find_if(tensors, same) - tensors.begin());
}

std::vector<ir::Scalar> elements_of(const Tensor& tensor) {
  const auto data = runtime::on_host(storage_of(tensor));
  std::vector<ir::Scalar> elements;
  for (std::size_t offset = 0; offset < data->size(); offset += dtype_size(tensor.dtype()))
    elements.push_back(ir::Scalar::read(tensor.dtype(), data->data() + offset));
  return elements;
}

[[noreturn]] void refuse_change() {
  refuse(
      "compile: the function is traced again for each shape that a model's data gives, and must "
      "make the same calls each time");
}

/// Whether the host does the work in far less time than a driver takes to compile it.
bool is_light(const graph::OperatorGraph& traced) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 22;
  if (graph::calls_user_kernel(traced)) return false;
  const ir::Graph lowered = graph::lower(traced, graph::Sizes::kFixed);
  std::int64_t elements = 0;
  for (const int id : ir::live_nodes(lowered)) {
    const ir::Node& node = lowered[id];
    if (node.kind == ir::NodeKind::kKernel && !node.kernel.raw) return false;
    elements += element_count(ir::as_shape(node.shape).value_or(Shape{kMaxElements}));
  }
  return elements <= kMostElements;
}

}  // namespace

Tensors Trace::run(const Tensors& values) const {
  if (compilation == nullptr) return {};
  const runtime::Storages storages = compilation->run(values);
  Tensors tensors;
  tensors.reserve(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const graph::TensorType& type = results[index];
    expect(storages[index]->size() == byte_count(type.shape, type.dtype),
           "a plan's result has the size that its trace promised");
    // As plain host memory, a result doesn't draw later work away from the device.
    tensors.push_back(graph::stored_tensor(
        type.dtype, type.shape, aside ? runtime::on_host(storages[index]) : storages[index]));
  }
  return tensors;
}

Hash hash_types(const Tensors& tensors) {
  Hasher hasher;
  for (const Tensor& tensor : tensors) {
    const graph::TensorType& type = graph::type_of(tensor);
    hasher.add(type.dtype).add(type.plain).add_all(type.shape);
  }
  return hasher.finish();
}

Hash signature(const Tensors& inputs, const Destination& destination) {
  return Hasher().add(destination.key(destination.advice())).add(hash_types(inputs)).finish();
}

Traced trace_whole(const Pipeline::Function& function, const Tensors& inputs) {
  const Tensors stand_ins = stand_ins_for(inputs);
  Effects effects;
  const Tensors results = run_traced(function, stand_ins, nullptr);
  if (effects.last().has_value())
    refuse("a kernel that takes shared memory runs only when its function is called");
  return {.graph = graph::trace(stand_ins, results), .results = types_of(results)};
}

bool can_cut_trace() { return current_call() != nullptr; }

Answers cut_trace(const Tensors& asked, Tensors& carried) {
  return current_call()->cut(asked, carried);
}

TracedCall::TracedCall(const Pipeline::Function& function, Traces& traces, Hash key,
                       const Tensors& inputs, const Destination& where)
    : function_(function),
      traces_(traces),
      key_(key),
      where_(where),
      input_count_(inputs.size()),
      values_(inputs) {}

std::shared_ptr<const Trace> TracedCall::last_piece() {
  while (const auto known = traces_.find(key_)) {
    if ((*known)->asked.empty()) return *known;
    advance(*known);
  }
  Effects effects;
  const Tensors results = run_function();
  Trace piece = compile(effects.with_last(results));
  piece.results.resize(results.size());
  return traces_.insert(key_, std::make_shared<const Trace>(std::move(piece)));
}

Tensors TracedCall::results() {
  const std::shared_ptr<const Trace> last = last_piece();
  evaluate(values_, {}, where_.device);
  return last->run(values_);
}

graph::OperatorGraph TracedCall::first_graph() {
  Effects effects;
  const Tensors results = run_function();
  return first_graph_ ? *first_graph_ : graph::trace(stand_ins_, effects.with_last(results));
}

Tensors TracedCall::run_function() {
  const auto span = runtime::HostSpan::compiling("tracing");
  stand_ins_ = stand_ins_for(std::span(values_).first(input_count_));
  // A copy, since cuts add to the list.
  Tensors results = run_traced(function_, Tensors(stand_ins_), this);
  if (cuts_passed_ != pieces_.size()) refuse_change();
  return results;
}

Answers TracedCall::cut(const Tensors& asked, Tensors& carried) {
  // The next piece would run it again.
  if (Effects::current()->last().has_value()) {
    refuse(
        "compile: a model whose shapes depend on data cannot follow a kernel that takes shared "
        "memory; compile the two apart");
  }
  Tensors outputs;
  const auto place_of = [&](const Tensor& tensor) {
    const std::size_t known = position_of(stand_ins_, tensor);
    if (known < stand_ins_.size()) return known;
    if (position_of(outputs, tensor) == outputs.size()) outputs.push_back(tensor);
    return stand_ins_.size() + position_of(outputs, tensor);
  };
  std::vector<std::size_t> asked_places;
  for (const Tensor& tensor : asked) asked_places.push_back(place_of(tensor));
  std::vector<std::pair<Tensor*, std::size_t>> replaced;
  for (Tensor& tensor : carried) {
    if (Access::state(tensor).source().call) replaced.emplace_back(&tensor, place_of(tensor));
  }

  if (cuts_passed_ == pieces_.size()) {
    Trace piece = outputs.empty() ? Trace() : compile(outputs);
    piece.asked = asked_places;
    advance(traces_.insert(key_, std::make_shared<const Trace>(std::move(piece))));
  }
  const Trace& piece = *pieces_[cuts_passed_];
  const auto same = [](const graph::TensorType& type, const Tensor& tensor) {
    return type.dtype == tensor.dtype() && type.shape == tensor.shape();
  };
  if (piece.asked != asked_places || !std::ranges::equal(piece.results, outputs, same))
    refuse_change();
  const Tensors added =
      stand_ins_for(std::span(values_).subspan(stand_ins_.size(), outputs.size()));
  stand_ins_.insert(stand_ins_.end(), added.begin(), added.end());
  for (const auto& [tensor, place] : replaced) *tensor = stand_ins_[place];
  return answers_[cuts_passed_++];
}

Trace TracedCall::compile(const Tensors& outputs) {
  graph::OperatorGraph traced = graph::trace(stand_ins_, outputs);
  if (!first_graph_) first_graph_ = traced;
  Trace piece{.results = types_of(outputs)};
  runtime::Device& host = runtime::host_device();
  piece.aside = follows_count_ && where_.device != &host && is_light(traced);
  piece.compilation =
      find_compilation(std::move(traced), piece.aside ? Destination(host, where_.options) : where_);
  return piece;
}

void TracedCall::advance(std::shared_ptr<const Trace> piece) {
  evaluate(values_, {}, where_.device);
  const Tensors results = piece->run(values_);
  values_.insert(values_.end(), results.begin(), results.end());

  Hasher hasher;
  hasher.add(key_);
  Answers& answers = answers_.emplace_back();
  for (const std::size_t place : piece->asked) {
    for (const ir::Scalar& element : answers.emplace_back(elements_of(values_[place])))
      hasher.add(element.integer).add(element.real);
    follows_count_ |= place >= input_count_ && values_[place].dtype() != DType::kBool;
  }
  key_ = hasher.finish();
  pieces_.push_back(std::move(piece));
}

}  // namespace pixweld::api
