// What is behind the Tensor and Model handles.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/storage.hpp"
#include "ir/expr.hpp"
#include "pixweld/registry.hpp"

namespace pixweld {

namespace onnx {
struct Network;
}

namespace graph {

struct Operator;

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape{};
  /// A plain number, which yields its type to a tensor's: bool, int64 or float32, of shape [].
  bool plain = false;
};

/// An operator as called.
struct Call {
  const Operator* op = nullptr;
  /// One for each parameter, each of exactly its parameter's kind or left out.
  std::vector<Argument> arguments;
  std::vector<TensorType> results;
  /// The results' tensors, so that evaluating one of them can evaluate the rest.
  std::vector<std::weak_ptr<detail::TensorState>> handles;
  /// The length of the longest chain of calls that ends here.
  int depth = 0;
};

/// Where a tensor's values come from. At most one of `storage`, `number` and `call` is set; with
/// none, the tensor stands for an argument of a function that is being traced.
struct Source {
  std::shared_ptr<const Storage> storage{};
  /// A plain number at full precision: bool, int64 or float64.
  std::optional<ir::Scalar> number{};
  std::shared_ptr<const Call> call{};
  int result = 0;
};

/// A tensor inside an operator's lowering: a node of the IR.
struct Lowered {
  int node = 0;
  ir::Extents extents{};
  /// For a plain number, its value as bool, int64 or float64.
  ir::Expr number{};
};

}  // namespace graph

namespace detail {

struct TensorState {
  /// A lowered tensor's shape has -1 for a size that is known only at run time.
  graph::TensorType type;
  std::optional<graph::Lowered> lowered;

  [[nodiscard]] graph::Source source() const;
  /// Replaces the call by its values, and so lets go of the graph behind it. The first caller wins.
  void resolve(std::shared_ptr<const Storage> storage);

  TensorState(graph::TensorType tensor_type, graph::Source source);

 private:
  mutable std::mutex mutex_;
  graph::Source source_;
};

struct ModelState {
  /// Equal for files with equal contents.
  Hash identity;
  CompileOptions options;
  std::shared_ptr<const onnx::Network> network;
};

struct Access {
  /// Refuses a handle with no value.
  static TensorState& state(const Tensor& tensor);
  static Tensor tensor(std::shared_ptr<TensorState> state);
  static std::weak_ptr<TensorState> handle(const Tensor& tensor) { return tensor.state_; }
  static const ModelState& state(const Model& model) { return *model.state_; }
  static Model model(std::shared_ptr<const ModelState> state) { return Model(std::move(state)); }
};

}  // namespace detail

namespace graph {

inline const TensorType& type_of(const Tensor& tensor) {
  return detail::Access::state(tensor).type;
}

Tensor make_tensor(TensorType type, Source source);
/// A tensor of existing values. Inside a lowering it is a constant.
Tensor stored_tensor(DType dtype, Shape shape, std::shared_ptr<const Storage> storage);

/// An array's innermost axes that are packed, as one run of bytes.
struct PackedRun {
  /// The axes outside it: 0 if the whole array is packed.
  std::size_t outer_axes = 0;
  std::int64_t bytes = 0;
};
/// The array has a stride for each axis, or none.
PackedRun packed_run(const ArrayView& array);

}  // namespace graph
}  // namespace pixweld
