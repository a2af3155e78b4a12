#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/footprint.hpp"
#include "ir/instructions.hpp"
#include "ir/plan.hpp"
#include "ir/target.hpp"

namespace pixweld::codegen {

/// One kernel's program and launch. Node ids stand for the buffers.
struct Generated {
  ir::Program program;
  ir::Launch launch;
  std::string schedule;
  std::optional<ir::HostBorder> border{};
  /// What it uses of OpenCL 2.0, by the names for `disable`.
  std::set<std::string_view> opencl2{};
};

/// Why the device would refuse the kernel, or empty.
std::string broken_limit(const Generated& generated, const ir::Target& target);

/// `lanes` neighbouring elements of a buffer.
struct Span {
  std::string buffer;
  DType dtype = DType::kFloat32;
  const char* space = "__global";
  std::string position{};
  int lanes = 1;
  /// Whether the position is a multiple of `lanes`.
  bool aligned = false;
  /// The same place, for the kernel's footprint.
  ir::Reference reference{};
};

/// The program being written: its kernel's arguments, and the helpers that its code needs.
/// Everything is named in order of use, so that equal layers of a network get equal text.
class Unit {
 public:
  /// `ops` are the operators fused into it, each a plain identifier.
  Unit(const ir::Target& target, const ir::Graph& graph, std::vector<std::string> ops, int output);

  [[nodiscard]] const ir::Target& target() const { return target_; }
  /// A node's memory, with no position yet. Unless it is a stage, it becomes an argument.
  Span buffer(int node, DType dtype);
  /// The name of a new argument that is a raw operand's buffer as an image.
  std::string image(const ir::Operand& operand);
  /// The declaration of an array for a stage.
  std::string declare_stage(int node, DType dtype, const char* space, std::int64_t count);
  /// The same for any other array in local memory.
  std::string declare_local(const std::string& name, DType dtype, const Shape& shape);
  /// A power of two that divides the bytes of the node's memory.
  [[nodiscard]] std::int64_t size_alignment(int node) const;
  /// The fewest elements that the node's buffer may have; 0 for a stage.
  [[nodiscard]] std::int64_t least_elements(int node) const;
  /// The name of the argument for an expression of parameters.
  std::string scalar(const ir::Expr& value);
  std::string temporary();
  /// Puts a definition before the kernel, once.
  void require(const std::string& definition);
  /// Notes that the code needs a feature of OpenCL 2.0. The name is a literal.
  void use_opencl2(std::string_view feature);

  /// Adds to the estimate of the kernel's length.
  void count(int instructions) { instructions_ += instructions; }
  [[nodiscard]] int instructions() const { return instructions_; }

  ir::Footprint& footprint() { return footprint_; }

  /// The whole program. `body` may use the macros that kernels/implementation.hpp lists.
  [[nodiscard]] Generated finish(std::string body, ir::Extents groups, Shape group_size,
                                 std::string schedule);

 private:
  struct BufferArgument {
    int node;
    DType dtype;
    ir::ImageUse image = ir::ImageUse::kNone;
  };

  [[nodiscard]] const char* space_of(int node) const;

  const ir::Target& target_;
  const ir::Graph& graph_;
  std::vector<std::string> ops_;
  std::map<int, Span> stages_;
  std::vector<BufferArgument> buffers_;
  std::vector<ir::ImageArgument> images_;
  std::vector<ir::Expr> scalars_;
  std::vector<std::string> definitions_;
  std::set<std::string_view> opencl2_;
  ir::Footprint footprint_{.needs = {.register_bytes = 0}};
  int temporaries_ = 0;
  int instructions_ = ir::kEntryInstructions;
};

/// A short identifier for a kernel of these operators.
std::string kernel_name(const std::vector<std::string>& ops);

}  // namespace pixweld::codegen
