// Sequences within a graph, which exporters write for Python's lists. They are resolved at loading,
// so that every value that is lowered is a tensor.
#pragma once

#include <unordered_map>

#include "onnx/flatten.hpp"

namespace pixweld::onnx {

class Sequences {
 public:
  /// Takes nodes in order. False for one that only builds a sequence, and is not to run. One that
  /// takes tensors out of a sequence is changed to read them directly; `message` is where its
  /// attributes are.
  bool resolve(Node& node, proto::NodeProto*& message);

 private:
  struct Sequence {
    /// Its tensors, or the inputs of `split`.
    std::vector<std::string> values{};
    /// The SplitToSequence that gives it, whose count of parts is known only with the shapes.
    proto::NodeProto* split = nullptr;
  };

  [[nodiscard]] const Sequence& read_by(const Node& node) const;
  [[nodiscard]] std::vector<std::string> listed_for(const Node& node) const;
  void define(const Node& node, Sequence sequence);
  void count(const std::vector<std::string>& values);

  std::unordered_map<std::string, Sequence> known_;
  std::int64_t copied_ = 0;
};

}  // namespace pixweld::onnx
