// An ONNX file's contents as plain data, checked and free of protobuf.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/check.hpp"
#include "base/lru_cache.hpp"
#include "base/storage.hpp"
#include "pixweld/model.hpp"

namespace pixweld::onnx {

struct StoredTensor {
  DType dtype = DType::kFloat32;
  Shape shape;
  std::shared_ptr<const HostData> data;
};

/// std::monostate stands for the kinds that no importer reads, such as a subgraph.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string,
                               std::vector<std::int64_t>, std::vector<float>, StoredTensor>;

struct Cut;
struct Importer;

/// A node of an If's branch runs only when the condition has this value.
struct Guard {
  std::string condition;
  bool when = true;
};

struct Node {
  /// Empty for ONNX's own operators.
  std::string domain;
  std::string op;
  std::string name;
  /// An empty name is an optional value that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  /// Outermost first.
  std::vector<Guard> guards{};
  /// For a node that is part of one in the file: what lowers it, and the result that names it.
  const Importer* importer = nullptr;
  std::string known_by{};

  /// Null unless it has that attribute, with this type.
  template <typename T>
  [[nodiscard]] const T* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }

  /// Whether it picks an If's results. Its inputs are the condition, the results of the branch for
  /// true, and those of the other.
  [[nodiscard]] bool is_choice() const {
    return op == "If" && domain.empty() && importer == nullptr;
  }
};

/// What was worked out about one network, for some inputs.
struct Findings {
  /// By the inputs' types.
  LruCache<std::shared_ptr<const Cut>> cuts{64};
  /// By the names of the optional inputs that are given.
  LruCache<Model> variants{16};
};

/// Which parts of a ModelPort the file states.
struct Declared {
  bool dtype = false;
  bool shape = false;
};

/// What it takes to write a model again, as one file.
struct Original {
  /// The ModelProto without its tensors' values. Each tensor's `segment` begins at their position.
  std::string outline;
  std::vector<std::shared_ptr<const HostData>> values;
};

struct Network {
  /// For messages.
  std::string path;
  /// Equal for equal contents, external data included.
  Hash identity;
  /// The version of ONNX's own operators.
  int opset = 0;
  std::map<std::string, std::string> metadata;

  std::vector<ModelPort> inputs;
  std::vector<ModelPort> outputs;
  std::vector<Declared> declared_inputs;
  std::vector<Declared> declared_outputs;
  /// Weights that the file also lists as inputs.
  std::vector<ModelPort> optional_inputs;
  std::vector<Declared> declared_optional_inputs;
  std::unordered_map<std::string, StoredTensor> weights;
  /// Those that an output depends on, each after the ones it reads.
  std::vector<Node> nodes;
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
  /// Null for a network that was derived from another.
  std::shared_ptr<const Original> original{};

  /// Whether the nodes are pixweld's operators (onnx/saved_format.hpp). The layer that knows those
  /// makes `pipeline` of them.
  bool is_saved = false;
  std::function<std::vector<Tensor>(const std::vector<Tensor>&)> pipeline{};

  /// A copy to change, which shares the weights. It needs an identity of its own.
  [[nodiscard]] Network derive() const {
    Network copy = *this;
    copy.findings = std::make_shared<Findings>();
    copy.original = nullptr;
    return copy;
  }
};

Model make_model(Network network, const CompileOptions& options);

/// Reads and checks a file. Errors start with its path.
Network load_network(const std::string& path);
/// The same from memory, where there is no folder for external data.
Network load_network(std::span<const std::byte> bytes);
/// Reads a file that holds one TensorProto.
StoredTensor load_tensor(const std::string& path);

/// Puts the nodes in running order and drops the unused ones. Refuses names that are undefined or
/// defined twice, and cycles.
void order_nodes(Network& network);

/// A copy of `node` with these outputs, which messages still know by the node's own.
Node first_part(const Node& node, std::vector<std::string> outputs);
/// Such as "node 'up1' (Resize)".
std::string describe(const Node& node);
/// The type for one of TensorProto's DataType numbers. Refuses those that tensors cannot have.
DType element_type(std::int64_t code);

/// Runs `work`, and puts `context` in front of the message of an InputError.
template <typename Work>
auto in_context(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    refuse("{}: {}", context, error.what());
  }
}

}  // namespace pixweld::onnx
