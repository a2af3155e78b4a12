// The IR that operators lower to and passes rewrite. It is never stored.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/storage.hpp"
#include "ir/expr.hpp"

namespace pixweld::ir {

/// Variables below this are coordinates; reductions count with the ones from here up.
inline constexpr int kMaxRank = 32;

/// Whether it depends on the counter of a reduction around it.
inline bool is_in_loop(const Expr& expr) {
  return !expr->variables.empty() && expr->variables.back() >= kMaxRank;
}

/// Named integers: a Kernel's problem, or a template's tunables.
using Attributes = std::map<std::string, std::int64_t>;

/// Where a run-time parameter comes from.
struct ParameterSource {
  int input = 0;
  /// The axis whose size it is (as int32), or -1 for the value of a plain number.
  int axis = -1;
};

/// Whether a template takes an operand as an image, and what it does with it.
enum class ImageUse : std::uint8_t { kNone, kSampled, kReadWrite };

/// How a template reaches one of its operands.
struct Access {
  /// By pointer and constant strides, so that only a strided view can fuse into it. Otherwise
  /// through a generated load function.
  bool raw = false;
  /// Neighbours along the last axis that one load moves.
  int lanes = 1;
  /// Whether the last coordinate is always a multiple of `lanes`.
  bool aligned = true;
  /// Whether the last axis needs a stride of one.
  bool contiguous = false;
  /// Whether it must be a whole buffer, in row-major order.
  bool packed = false;
  /// About how many times each element is loaded, which is how often fused work would be done.
  double reads = 1;
  /// For a raw Kernel's operand of the shape [rows, columns] or [rows, columns, channels].
  ImageUse image = ImageUse::kNone;
};

struct Operand {
  std::string name;
  /// Known at compile time, unless the Kernel is raw.
  Extents shape;
  /// The element at coordinates 0, 1, ...: at first a plain load, then whatever is fused into it.
  Expr value;
  Access access{};
};

/// One launch of a template, in one dimension.
struct Phase {
  /// Empty for a template that has only one.
  std::string name;
  Expr groups;
  std::int64_t group_size = 1;
};

struct UserKernel;

/// A hand-written template's share of a node.
struct Kernel {
  /// What it computes, such as "convolution", with that problem's attributes.
  std::string problem;
  Attributes attributes{};
  std::vector<Operand> operands{};
  /// A raw Kernel reads and writes whole row-major buffers of any type, so nothing fuses into it.
  /// It has no domain or destination, but sizes, which may depend on parameters.
  bool raw = false;
  std::map<std::string, Expr> sizes{};
  /// The shape of what the template computes.
  Shape domain{};
  /// The node's coordinates for the domain's coordinates 0, 1, ...: one to one.
  Indices destination{};
  /// For explanations of a convolution that pads: "logical", "physical" or "virtual".
  std::string padding{};
  /// The user's own OpenCL C, which stands in for a template.
  std::shared_ptr<const UserKernel> user{};

  /// The rest is set when an implementation is selected.
  std::string implementation{};
  Attributes tunables{};
  Access store{};
  /// The selector's estimate.
  double cycles = 0;
  /// Whether it had no other candidate.
  bool is_only_choice = false;
  /// In order. There are none where the host's twin does the work.
  std::vector<Phase> phases{};
};

/// An axis of at most this many elements is unrolled.
inline constexpr std::int64_t kShortAxis = 4;

/// Which of a node's axes count its images (-1 for one image), rows and columns.
struct ImageAxes {
  int batch = -1;
  int y = 0;
  int x = 0;

  bool operator==(const ImageAxes&) const = default;
};

/// kScratch is an operand that one Kernel's phases write and read among themselves.
/// kJoin has no step: its elements are those that its parts write.
enum class NodeKind : std::uint8_t { kInput, kConstant, kMap, kKernel, kScratch, kJoin };

/// Where a node lies in a buffer that holds more than it.
struct Home {
  /// The same for all the nodes in that buffer: the id of one of them.
  int group = 0;
  /// The buffer's size in elements, and the place of the node's coordinates 0, 1, ... in it.
  std::int64_t elements = 0;
  Expr position;
  /// Whether the elements that no node writes are zero.
  bool zeroed = false;
};

struct Node {
  NodeKind kind = NodeKind::kMap;
  DType dtype = DType::kFloat32;
  Extents shape{};
  /// kMap: the element at coordinates 0, 1, ...
  /// kKernel: what is stored, from result() and the coordinates of the kernel's domain.
  Expr value{};
  /// For a Map that only rearranges one node, one to one: its own coordinates for that node's
  /// coordinates 0, 1, ... It lets the Map fuse into the store of a Kernel before it.
  std::optional<Indices> inverse{};
  /// kInput: which one.
  int input = 0;
  /// kConstant.
  std::shared_ptr<const HostData> data{};
  /// kKernel.
  Kernel kernel{};
  /// A table that depends on sizes alone. The host computes it, so devices need no doubles.
  bool host_table = false;
  /// The axes from outermost to innermost in memory. Empty means row-major.
  std::vector<int> layout{};
  std::optional<Home> home{};
  /// kJoin: the Maps and Kernels that write into it.
  std::vector<int> parts{};
  /// The sources that its kernel takes in constant memory.
  std::vector<int> constant_sources{};
  /// Maps that this Map's launch computes for each tile or strip, each after those that it reads.
  std::vector<int> stages{};
  /// Whether it is such a stage, with neither a buffer nor a step.
  bool is_stage = false;
  /// For a stage, or a Map that has some.
  ImageAxes axes{};
  /// Nodes with the same number take turns in one scratch buffer. -1 for a buffer of its own.
  int shared_buffer = -1;
  /// The operators and ONNX nodes that it came from, as indices into Graph::origins.
  std::vector<int> origins{};
  /// For explanations: why a pass left it unfused with what reads it.
  std::string fusion_stop{};
};

struct Origin {
  /// Such as "resize" or "Conv": letters, digits and underscores, fit for generated source.
  std::string op;
  /// An ONNX node's name, which is the user's text; or empty.
  std::string name{};
};

/// Nodes keep their ids. One that no output depends on is dead, and passes ignore it.
struct Graph {
  std::vector<Node> nodes;
  std::vector<int> outputs;
  std::vector<ParameterSource> parameters;
  std::vector<Origin> origins;
  int input_count = 0;
  int next_variable = kMaxRank;
  /// How often each optimisation has acted, by its name for `disable`.
  std::map<std::string, int> applied{};

  int add(Node node);
  Node& operator[](int id) { return nodes[static_cast<std::size_t>(id)]; }
  const Node& operator[](int id) const { return nodes[static_cast<std::size_t>(id)]; }
  /// A load from node `id`.
  [[nodiscard]] Expr read(int id, Indices at) const;
  /// Adds a Map with the element `value`, credited to the first origin of node `like`.
  int add_map(const Extents& shape, const Expr& value, int like);
  [[nodiscard]] bool is_output(int id) const;
  /// A new reduction counter that runs below `count`.
  Expr counter(const Expr& count) { return index(next_variable++, count); }
};

/// A node's value, then its operands' values.
std::vector<Expr> expressions(const Node& node);
/// Passes each load in those expressions through `replace`.
void rewrite_loads(Node& node, const std::function<Expr(const Expr&)>& replace);
/// The nodes that `node` loads from, or its parts, in rising order.
std::vector<int> sources(const Node& node);
/// The nodes whose buffers a node's step reads: its own sources and its stages'.
std::vector<int> step_sources(const Graph& graph, int id);
/// The live nodes, each after its sources.
std::vector<int> live_nodes(const Graph& graph);

}  // namespace pixweld::ir
