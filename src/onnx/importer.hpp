// The table of ONNX operators, and what each entry's function is given.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "onnx/network.hpp"

namespace pixweld::onnx {

/// Every operator in the table has all of its meanings from the oldest opset to the newest.
inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 26;

/// The most values that are worked out while a node is lowered.
inline constexpr std::int64_t kLongestList = 4096;

using Integers = std::vector<std::int64_t>;

/// Thrown for an input that determines a shape or a branch, and is known only at run time. The
/// network is then cut, and the node is lowered again once that input has its values.
struct NeedsValue : std::exception {
  NeedsValue(std::size_t input_position, const char* input_name)
      : position(input_position), name(input_name) {}

  std::size_t position;
  const char* name;
};

/// One node as it is lowered. float16 values are held as float32 between nodes.
///
/// It notes which attributes and inputs are asked for, so that any others can be refused.
class NodeView {
 public:
  /// `inputs` has an empty handle for each one that is left out.
  NodeView(const Node& node, int opset, std::vector<Tensor> inputs);

  [[nodiscard]] int opset() const { return opset_; }
  /// The number of outputs, up to the last that has a name.
  [[nodiscard]] std::size_t output_count() const;
  /// The same with those that have none.
  [[nodiscard]] std::size_t all_outputs() const { return node_.outputs.size(); }

  [[nodiscard]] bool has_input(std::size_t position) const;
  const Tensor& input(std::size_t position);
  /// An empty handle if the input is left out.
  Tensor optional_input(std::size_t position);
  /// All inputs, for an operator that takes one or more.
  const std::vector<Tensor>& inputs();
  /// An optional input of one element, as a scalar. `name` is the specification's, for messages.
  Tensor scalar_input(std::size_t position, const char* name);
  /// The values of an input that determines a shape. May throw NeedsValue.
  Integers constant_integers(std::size_t position, const char* name);
  std::vector<double> constant_reals(std::size_t position, const char* name);
  /// A list that was an attribute before opset `moved`, and has been an input since.
  std::optional<Integers> moved_integers(const char* name, int moved, std::size_t position);

  [[nodiscard]] bool has(std::string_view attribute) const;
  /// An attribute of one of Attribute's types. Without a fallback it is required.
  template <typename T>
  const T& get(std::string_view attribute) {
    const T* value = std::get_if<T>(&find(attribute));
    if (value == nullptr) refuse("attribute '{}' has the wrong type", attribute);
    return *value;
  }
  template <typename T>
  T get(std::string_view attribute, T fallback) {
    return has(attribute) ? get<T>(attribute) : std::move(fallback);
  }
  std::int64_t integer(std::string_view attribute, std::int64_t fallback) {
    return get(attribute, fallback);
  }
  bool flag(std::string_view attribute, bool fallback = false) {
    return integer(attribute, fallback ? 1 : 0) != 0;
  }
  double real(std::string_view attribute, float fallback) { return get(attribute, fallback); }
  /// A text attribute's position among `choices`, as an enumeration. The first is the default.
  template <typename Enum>
  Enum choice(std::string_view attribute, const std::vector<std::string_view>& choices) {
    return static_cast<Enum>(choice_index(attribute, choices));
  }
  /// Accepts an attribute that has no effect on the results.
  void allow(std::string_view attribute) { asked_.insert(attribute); }

  /// Lowers one of ONNX's own operators on other inputs, with this node's attributes.
  Tensor lower_with(const std::string& op, std::vector<Tensor> inputs, int opset);

  /// Refuses the attributes and inputs that nothing asked for.
  void check_all_used() const;

 private:
  const Attribute& find(std::string_view attribute);
  std::size_t choice_index(std::string_view attribute,
                           const std::vector<std::string_view>& choices);

  const Node& node_;
  int opset_;
  std::vector<Tensor> inputs_;
  std::size_t inputs_asked_ = 0;
  /// Views of string literals, or of the node's own names.
  std::set<std::string_view> asked_;
};

/// An importer's results, which are usually one.
struct Outputs {
  Outputs(Tensor only) : tensors{std::move(only)} {}  // NOLINT(google-explicit-constructor)
  // NOLINTNEXTLINE(google-explicit-constructor)
  Outputs(std::vector<Tensor> all) : tensors(std::move(all)) {}

  std::vector<Tensor> tensors;
};

struct Importer {
  std::string_view op;
  std::function<Outputs(NodeView&)> lower;
  /// The oldest opset whose meaning `lower` has.
  int since = 1;
  /// Empty for ONNX's own operators.
  std::string_view domain{};
};

std::vector<Importer> activation_importers();
std::vector<Importer> attention_importers();
std::vector<Importer> cast_importers();
std::vector<Importer> convolution_importers();
std::vector<Importer> data_dependent_importers();
std::vector<Importer> elementwise_importers();
std::vector<Importer> fused_importers();
std::vector<Importer> gather_scatter_importers();
std::vector<Importer> grid_importers();
std::vector<Importer> indexing_importers();
std::vector<Importer> layer_importers();
std::vector<Importer> loss_importers();
std::vector<Importer> normalization_importers();
std::vector<Importer> pattern_importers();
std::vector<Importer> pooling_importers();
std::vector<Importer> quantization_importers();
std::vector<Importer> quantized_product_importers();
std::vector<Importer> reduction_importers();
std::vector<Importer> region_importers();
std::vector<Importer> resize_importers();
std::vector<Importer> shape_importers();
std::vector<Importer> trigonometry_importers();

/// Gives an If's condition as a constant.
const Importer& condition_importer();
/// Makes two nodes of each whose results' shapes depend on data. They need ordering afterwards.
void divide_data_dependent(std::vector<Node>& nodes);
/// Has each CastLike round whose second input is float16 in the file. The nodes are in order.
void find_casts_to_half(Network& network);

/// Null if the node's operator is not supported in this opset.
const Importer* find_importer(const Node& node, int opset);
/// For one of ONNX's own operators, in terms of which another is defined.
const Importer& standard_importer(const std::string& op);
/// Refuses a network with unsupported operators, and lists them all.
void check_supported(const Network& network);

/// The tensor as a constant of the lowering in progress, with float16 as float32.
Tensor constant(const StoredTensor& tensor);
/// A float16 tensor as float32, and any other as it is.
Tensor widened(const Tensor& tensor);

}  // namespace pixweld::onnx
