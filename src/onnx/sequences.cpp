#include "onnx/sequences.hpp"

#include <algorithm>

#include "onnx/importers/common.hpp"
#include "onnx/limits.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::onnx {
namespace {

/// Input 0, which counts from the end if it is negative.
std::int64_t position_among(NodeView& node, std::int64_t count) {
  const std::int64_t position = constant_integer(node, 0, "position");
  if (position < -count || position >= count)
    refuse("position {} is outside a sequence of {} tensors", position, count);
  return position < 0 ? position + count : position;
}

/// The inputs are the position and the sequence's tensors.
Tensor import_item(NodeView& node) {
  const std::vector<Tensor>& inputs = node.inputs();
  return inputs[static_cast<std::size_t>(position_among(node, std::ssize(inputs) - 1)) + 1];
}

/// The inputs are the position and those of the SplitToSequence.
Tensor import_part(NodeView& node) {
  const Tensor& x = node.input(1);
  const std::int64_t axis = node.integer("axis", 0);
  const bool keeps_axis = node.flag("keepdims", true) || node.has_input(2);
  const std::int64_t size = x.shape()[ops::resolve_axis(axis, ops::rank_of(x))];
  if (!node.has_input(2) || node.input(2).rank() == 0) {
    const std::int64_t asked = node.has_input(2) ? constant_integer(node, 2, "split") : 1;
    if (asked < 1) refuse("'split' must be at least 1, got {}", asked);
    const std::int64_t length = std::min(asked, size + 1);
    const std::int64_t start = position_among(node, ceil_div(size, length)) * length;
    const Tensor part = ops::part(x, axis, start, std::min(start + length, size));
    return keeps_axis ? part : squeeze(part, {axis});
  }
  Integers starts{0};
  for (const std::int64_t length : node.constant_integers(2, "split")) {
    if (length < 0 || length > size)
      refuse("a part of {} does not fit an axis of {}", length, size);
    starts.push_back(starts.back() + length);
  }
  if (starts.back() != size)
    refuse("'split' adds up to {}, but the axis has {}", starts.back(), size);
  const auto position = static_cast<std::size_t>(position_among(node, std::ssize(starts) - 1));
  return ops::part(x, axis, starts[position], starts[position + 1]);
}

Tensor import_joined(NodeView& node) {
  const std::int64_t axis = node.get<std::int64_t>("axis");
  std::vector<Tensor> parts = node.inputs();
  if (node.flag("new_axis")) {
    for (Tensor& part : parts) part = expand_dims(part, {axis});
  }
  return concat(parts, axis);
}

}  // namespace

bool Sequences::resolve(Node& node, proto::NodeProto*& message) {
  static const Importer item{"SequenceAt", import_item};
  static const Importer part{"SequenceAt", import_part};
  static const Importer joined{"ConcatFromSequence", import_joined};
  const auto is = [&](std::string_view op) { return node.domain.empty() && node.op == op; };
  const auto is_sequence = [&](const std::string& name) { return known_.contains(name); };

  if (is("SequenceEmpty") || is("SequenceConstruct") || is("SplitToSequence")) {
    define(node, {.values = node.inputs, .split = is("SplitToSequence") ? message : nullptr});
    return false;
  }
  if (is("Identity") && std::ranges::any_of(node.inputs, is_sequence)) {
    define(node, read_by(node));
    return false;
  }
  if (is("SequenceInsert")) {
    std::vector<std::string> values = listed_for(node);
    if (node.inputs.size() < 2 || (node.inputs.size() > 2 && !node.inputs[2].empty()))
      refuse("a sequence can only have a tensor added at its end");
    values.push_back(node.inputs[1]);
    define(node, {.values = std::move(values)});
    return false;
  }
  if (is("SequenceAt")) {
    const Sequence& sequence = read_by(node);
    if (node.inputs.size() != 2) refuse("it takes a sequence and a position");
    node.inputs.erase(node.inputs.begin());
    node.inputs.insert(node.inputs.end(), sequence.values.begin(), sequence.values.end());
    node.importer = sequence.split != nullptr ? &part : &item;
    message = sequence.split;
    count(node.inputs);
  } else if (is("ConcatFromSequence")) {
    node.inputs = listed_for(node);
    node.importer = &joined;
    count(node.inputs);
  }
  // An operator that is unknown is reported with the others.
  const bool known = node.is_choice() || find_importer(node, kNewestOpset) != nullptr;
  if (known && std::ranges::any_of(node.inputs, is_sequence))
    refuse("only tensors are supported here, not a sequence");
  return true;
}

const Sequences::Sequence& Sequences::read_by(const Node& node) const {
  const auto found = node.inputs.empty() ? known_.end() : known_.find(node.inputs.front());
  if (found == known_.end())
    refuse("only tensors are supported, and sequences that earlier nodes build from them");
  return found->second;
}

std::vector<std::string> Sequences::listed_for(const Node& node) const {
  const Sequence& sequence = read_by(node);
  if (sequence.split != nullptr) refuse("only SequenceAt can read what SplitToSequence gives");
  return sequence.values;
}

void Sequences::define(const Node& node, Sequence sequence) {
  if (node.outputs.size() != 1 || node.outputs.front().empty()) refuse("it must have one output");
  count(sequence.values);
  if (!known_.emplace(node.outputs.front(), std::move(sequence)).second)
    refuse("'{}' is defined twice", node.outputs.front());
}

void Sequences::count(const std::vector<std::string>& values) {
  copied_ += std::ssize(values);
  if (copied_ > kMostNodes)
    refuse("the model's sequences hold more than the limit of {} tensors", kMostNodes);
}

}  // namespace pixweld::onnx
