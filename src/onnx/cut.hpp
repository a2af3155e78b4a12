// A network that is cut in two where a shape or a branch depends on data.
#pragma once

#include <optional>
#include <set>

#include "ir/scalar.hpp"
#include "onnx/network.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::onnx {

/// The elements of each tensor that was asked for.
using Answers = std::vector<std::vector<ir::Scalar>>;

/// Positions count the network's inputs, and then the head's outputs.
struct Cut {
  /// All that can be computed without the answers, from the same inputs. Nothing where the answers
  /// are inputs themselves.
  std::optional<Model> head;
  /// The tensors whose values the rest is compiled for.
  std::vector<std::size_t> asked;
  /// The inputs of the rest.
  std::vector<std::size_t> carried;

  /// The rest of the network, for these answers. It may need a cut of its own.
  [[nodiscard]] Model resume(const Answers& answers) const;

  /// It lacks the weights that `questions` names, in the order of `asked`.
  Network rest;
  std::vector<ModelPort> questions;
};

/// Thrown by the `model` operator, whose results have no shapes until the head has run.
class NeedsCut : public Error {
 public:
  NeedsCut(const std::string& message, std::shared_ptr<const Cut> cut)
      : Error(message), cut_(std::move(cut)) {}
  [[nodiscard]] const std::shared_ptr<const Cut>& cut() const { return cut_; }

 private:
  std::shared_ptr<const Cut> cut_;
};

/// How far the lowering of a network came.
struct Progress {
  /// The nodes that were lowered, and those that wait. A choice whose condition is known has only
  /// the inputs of that branch.
  std::vector<Node> done;
  std::vector<Node> waiting;
  std::set<std::string> asked;
  /// The inputs, the results of the nodes that are done, and the weights that those read.
  std::unordered_map<std::string, Tensor> values;
};

/// Needs the lowering that made the values to be in progress still.
Cut make_cut(const Network& network, const Progress& progress);

}  // namespace pixweld::onnx
