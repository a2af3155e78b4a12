// A template's descriptor: when it applies, and how it is set up for one problem.
//
// The template NAME.cl sees the problem's attributes and its tunables as macros in capitals, and:
//   KERNEL             the kernel function's heading
//   load_NAME(...)     an operand's float vector at the given coordinates, which are in bounds
//   address_NAME(...)  with tensor cores, where those are eight float16 in memory: their address
//   load_NAME(..., result)      for an operand that is a function of a result of the template's
//   NAME, NAME_STRIDE_0, ...    instead, for a raw operand: its pointer and strides
//   store(..., value)  applies whatever is fused after the kernel, and writes a vector
//   PARAMETERS, ARGUMENTS       what an INLINE function of its own takes, to load or store
//   MIN(a, b)          faster than min() on CPU drivers
//   PREFETCH(pointer)  asks a CPU to bring global memory, or any address, into its cache
//   FLOATS(n)          the type of n floats
//   CONVERT(type, x)   a vector as one of another type
//
// It opens its kernel with exactly `KERNEL {`, and has one dimension. For a device with short
// dimensions, the code generator replaces that text, and get_global_id(0), get_global_size(0),
// get_group_id(0) and get_num_groups(0).
//
// A raw Kernel's template has no store function and no strides, and load functions only for the
// operands that are not raw. Instead it sees:
//   NAME, NAME_TYPE    an operand's pointer and its elements' type; OUT and OUT_TYPE for the result
//   its sizes          as macros in capitals, of type int, which may be the kernel's arguments
//   PHASE_NAME         defined in the program for that phase alone
//   VECTOR(type, n), CONVERT_VECTOR(type, n, x)          for a type that is itself a macro
//   LOAD(type, n, pointer), STORE(type, n, pointer, x)   a vector at any element in global memory
//
// For an operand that it takes as an image (images.hpp), NAME is an image2d_t, and it also sees:
//   SAMPLE(NAME, x, y)   the float4 between pixels, which lie at whole positions; edges repeat
//   NAME_SCALE           what turns that into the type's own units
//   NAME_IS_IMAGE        defined
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "base/types.hpp"
#include "ir/graph.hpp"
#include "ir/occupancy.hpp"
#include "ir/target.hpp"

namespace pixweld::kernels {

/// A Kernel node that is being set up.
class Setup {
 public:
  Setup(ir::Graph& graph, int id) : graph_(graph), id_(id) {}

  /// Valid until an operand is replaced or added.
  ir::Kernel& kernel() { return graph_[id_].kernel; }
  [[nodiscard]] DType dtype() const { return graph_[id_].dtype; }
  /// An operand's element.
  ir::Expr element(std::size_t operand, const ir::Indices& at);

  /// Gives an operand other contents, as a new Map; or adds one, past the last. For constant
  /// weights that Map runs once, at compile time.
  void set_operand(std::size_t operand, const char* name, const Shape& shape, ir::Access access,
                   const std::function<ir::Expr(const ir::Indices&)>& element_at);
  /// Lets the template see an operand, or its result, in another shape with the same order.
  void reshape_operand(std::size_t operand, const Shape& shape);
  void reshape_domain(const Shape& shape);
  /// Adds an operand, with no contents yet, that a raw Kernel's phases may write.
  void add_scratch(const char* name, DType dtype, const ir::Expr& count);
  /// The same as a read-write image of uint32, for a Kernel of one phase.
  void add_scratch_image(const char* name, const ir::Expr& rows, const ir::Expr& columns);
  /// Adds a phase.
  void launch(const ir::Expr& groups, std::int64_t group_size, const char* phase = "");

 private:
  ir::Graph& graph_;
  int id_;
};

/// One way in which a template can run a problem.
struct Candidate {
  /// The choices that `configure` takes. Tuning tables store them by these names.
  ir::Attributes tunables{};
  /// The estimated time, in cycles of the device's clock, to compare with other templates' too.
  double cycles = 0;
  /// The optional optimisations that it uses, by their names for `disable`.
  std::vector<std::string_view> features{};
};

using Candidates = std::vector<Candidate>;

/// A template is built as OpenCL C 2.0 or later if it has a tunable with one of these names.
inline constexpr std::array kOpenCl2Features{"sub_groups", "group_collectives", "generic_addresses",
                                             "read_write_images", "device_enqueue"};
/// A candidate whose only choice is to use one of them.
inline Candidate with_feature(const char* feature) {
  return {.tunables = {{feature, 1}}, .features = {feature}};
}

/// A template's share of its longest phase, in the instructions of ir/instructions.hpp.
struct Length {
  /// Besides its one store and its loads.
  int own = 0;
  /// The copies of each operand's load function.
  std::vector<int> loads{};
};

struct Implementation {
  std::string_view name;
  std::string_view problem;
  /// False for the plain version, which stays when the tuned ones are disabled.
  bool tuned = true;
  /// None where it doesn't apply.
  Candidates (*candidates)(const ir::Kernel&, const ir::Target&) = nullptr;
  /// Kernel::tunables starts as the candidate's, and may gain values that follow from them.
  void (*configure)(Setup&, const ir::Target&, const ir::Attributes& tunables) = nullptr;
  /// Only a template that has this may run on a device with a limit on instructions.
  Length (*length)(const ir::Kernel&) = nullptr;
  /// For a Kernel that has been set up. A template with local memory or barriers must have this.
  ir::GroupNeeds (*needs)(const ir::Kernel&, std::string_view phase) = nullptr;
};

/// For Implementation::candidates, where there is nothing to choose.
inline Candidates on_any_device(const ir::Kernel& /*kernel*/, const ir::Target& /*target*/) {
  return {Candidate{}};
}
/// The size of a work-group: `wanted`, as far as the device allows, but one item on a CPU.
inline std::int64_t items_in_group(const ir::Target& target, std::int64_t wanted) {
  if (target.kind == ir::DeviceKind::kCpu) return 1;
  return std::min<std::int64_t>(wanted, target.max_group_size);
}
/// The least multiple of `unit` that covers `count` in as few parts as a size of `most` does.
constexpr std::int64_t even_part(std::int64_t count, std::int64_t most, std::int64_t unit) {
  return round_up(ceil_div(count, ceil_div(count, most)), unit);
}
/// `count` over `size`, rounded up. `size` is at least 1.
inline ir::Expr parts_of(const ir::Expr& count, const ir::Expr& size) {
  return (count - 1) / size + 1;
}

/// Of two candidates with the same estimate, the earlier one wins.
const std::vector<Implementation>& implementations();
/// The lowest estimate of any candidate.
double fewest_cycles(const ir::Kernel& kernel, const ir::Target& target);
/// For a Kernel that has been set up. The defaults if its template doesn't say.
Length length_of(const ir::Kernel& kernel);
ir::GroupNeeds needs_of(const ir::Kernel& kernel, std::string_view phase);
/// The text of NAME.cl.
std::string_view template_source(std::string_view name);

Implementation depthwise();
Implementation register_block();
Implementation winograd();
Implementation channel_dots();
Implementation convolution_depthwise();
Implementation tiled_gemm();
Implementation tensor_gemm();
Implementation item_blocks();
Implementation plain_convolution();
Implementation host_convolution();
Implementation pool_regions();
Implementation scatter();
Implementation histogram();
Implementation histogram_shares();
Implementation integral_bands();
Implementation integral_tiles();
Implementation integral_image();
Implementation hysteresis();
Implementation lucas_kanade();
Implementation spaced_peaks();
Implementation hog_blocks();
Implementation hog_scores();
Implementation hog_groups();
Implementation ranking();
Implementation suppression();
Implementation exact_map();
Implementation sampler();
Implementation nearest();
Implementation pairs();
Implementation surf_peaks();
Implementation surf_descriptors();

}  // namespace pixweld::kernels
