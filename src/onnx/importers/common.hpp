// What several families of importers share.
#pragma once

#include <map>
#include <string>

#include "onnx/importer.hpp"
#include "ops/nn/layers.hpp"
#include "ops/tensor/reductions.hpp"

namespace pixweld::onnx {

/// The domain of ONNX Runtime's own operators.
inline constexpr std::string_view kMicrosoft = "com.microsoft";

using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Lowers one of ONNX's own operators, for an operator that is defined in terms of it.
Tensor apply(const std::string& op, std::vector<Tensor> inputs, Attributes attributes = {});
/// The same for a node that has all of that operator's inputs and attributes, among others.
Tensor lower_as(const std::string& op, NodeView& node);

const Tensor& float_input(NodeView& node, std::size_t position = 0);
/// Input 0, which may be of any type but bool.
const Tensor& numeric_input(NodeView& node);
/// The one value of an input that must be known at compile time.
std::int64_t constant_integer(NodeView& node, std::size_t position, const char* name);
/// These give back the tensor that they check. `name` is the specification's, for messages.
const Tensor& with_shape(const Tensor& tensor, const Shape& shape, const char* name);
const Tensor& with_rank(const Tensor& tensor, int rank, const char* name);
const Tensor& of_integers(const Tensor& tensor, const char* name);

/// The sizes after the batch and the channels, and the reduction over those axes.
Shape spatial_sizes(const Tensor& x);
ops::Reduction over_space(const Tensor& x);
/// The axis that the attribute `axis` names, and all later ones.
ops::Axes trailing_axes(NodeView& node, std::int64_t fallback);

}  // namespace pixweld::onnx
