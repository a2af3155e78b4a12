#include "codegen/unit.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/check.hpp"
#include "codegen/fold_grid.hpp"
#include "codegen/syntax.hpp"
#include "ir/linear.hpp"
#include "ir/placement.hpp"

namespace pixweld::codegen {
namespace {

std::string buffer_name(std::size_t place) {
  return place == 0 ? "out" : fmt::format("in{}", place - 1);
}

const char* image_type(ir::ImageUse use) {
  return use == ir::ImageUse::kReadWrite ? "__read_write image2d_t" : "__read_only image2d_t";
}

/// Defines the vector types in the code that OpenCL C lacks, such as uchar64, as Clang's.
std::string wide_types(const std::string& code) {
  std::string text;
  for (int type = static_cast<int>(DType::kUint8); type <= static_cast<int>(DType::kFloat64);
       ++type) {
    const std::string scalar = memory_type(static_cast<DType>(type));
    for (const int lanes : {6, 12, 24, 32, 48, 64, 96, 128, 192, 256}) {
      if (code.find(scalar + std::to_string(lanes)) == std::string::npos) continue;
      text += fmt::format(
          "typedef {0} {0}{1} __attribute__((ext_vector_type({1})));\n#define as_{0}{1}(x) "
          "__builtin_astype(x, {0}{1})\n",
          scalar, lanes);
    }
  }
  return text;
}

std::string prelude(const ir::Target& target, const std::string& code) {
  std::string text = target.has_float64 && code.find("double") != std::string::npos
                         ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                         : "";
  // Before 1.2, OpenCL C has no `static`.
  text += fmt::format("#define INLINE __attribute__((always_inline)) {}inline\n",
                      target.c_version < 120 ? "" : "static ");
  text +=
      "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n"
      "#define PASTE(a, b) a##b\n"
      "#define FLOATS(lanes) PASTE(FLOATS_, lanes)\n"
      "#define FLOATS_1 float\n";
  for (int lanes = 2; lanes <= 16; lanes *= 2)
    text += fmt::format("#define FLOATS_{0} float{0}\n", lanes);
  if (code.find("PREFETCH") != std::string::npos) {
    // CPU drivers' own prefetch() does nothing, or is a call that spills every sum.
    text +=
        "#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))\n"
        "#define PREFETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer), 0, 2)\n"
        "#else\n"
        "#define PREFETCH(pointer) (void)(pointer)\n"
        "#endif\n";
  }
  return text +
         (target.has_clang_vectors
              ? "#define CONVERT(type, x) __builtin_convertvector(x, type)\n" + wide_types(code)
              : "#define CONVERT(type, x) convert_##type(x)\n");
}

}  // namespace

std::string broken_limit(const Generated& generated, const ir::Target& target) {
  const int length = generated.program.instructions;
  if (target.max_instructions != 0 && length > target.max_instructions)
    return fmt::format("it takes {} instructions, of at most {}", length, target.max_instructions);
  const auto arguments =
      std::ssize(generated.launch.buffers) + std::ssize(generated.launch.scalars);
  if (arguments > target.max_arguments)
    return fmt::format("it takes {} arguments, of at most {}", arguments, target.max_arguments);
  return "";
}

std::string kernel_name(const std::vector<std::string>& ops) {
  constexpr std::size_t kMaxLength = 48;
  // The prefix keeps clear of OpenCL C's own names, such as `exp`.
  std::string name = "pw";
  for (const std::string& op : ops) name += "_" + op;
  name.resize(std::min(name.size(), kMaxLength));
  return ops.empty() ? "pw_copy" : name;
}

Unit::Unit(const ir::Target& target, const ir::Graph& graph, std::vector<std::string> ops,
           int output)
    : target_(target),
      graph_(graph),
      ops_(std::move(ops)),
      buffers_{{output, graph[output].dtype}} {}

std::string Unit::declare_stage(int node, DType dtype, const char* space, std::int64_t count) {
  const std::string name = fmt::format("stage{}", stages_.size());
  stages_[node] = {.buffer = name, .dtype = dtype, .space = space};
  const int alignment = target_.kind == ir::DeviceKind::kCpu ? 128 : 16;
  const auto size = static_cast<std::int64_t>(dtype_size(dtype));
  count = round_up(count, 16 / size);
  if (std::string_view(space) == "__local") footprint_.needs.local_bytes += count * size;
  return fmt::format("{} {} {}[{}] __attribute__((aligned({})));", space, memory_type(dtype), name,
                     count, alignment);
}

std::string Unit::declare_local(const std::string& name, DType dtype, const Shape& shape) {
  // It holds values, and those of float16 and bool are wider than in memory.
  const bool is_wider = dtype == DType::kFloat16 || dtype == DType::kBool;
  footprint_.needs.local_bytes +=
      element_count(shape) * static_cast<std::int64_t>(is_wider ? 4 : dtype_size(dtype));
  return fmt::format("__local {} {}[{}];", value_type(dtype), name, fmt::join(shape, "]["));
}

std::int64_t Unit::size_alignment(int node) const {
  const ir::Node& held = graph_[node];
  return held.is_stage ? 16
                       : ir::known_alignment(ir::buffer_elements(held)) *
                             static_cast<std::int64_t>(dtype_size(held.dtype));
}

std::int64_t Unit::least_elements(int node) const {
  const ir::Node& held = graph_[node];
  return held.is_stage ? 0 : static_cast<std::int64_t>(ir::buffer_elements(held)->range.low);
}

Span Unit::buffer(int node, DType dtype) {
  if (const auto stage = stages_.find(node); stage != stages_.end()) return stage->second;
  const auto is_its_pointer = [&](const BufferArgument& each) {
    return each.node == node && each.image == ir::ImageUse::kNone;
  };
  const auto place =
      static_cast<std::size_t>(std::ranges::find_if(buffers_, is_its_pointer) - buffers_.begin());
  if (place == buffers_.size()) buffers_.push_back({node, dtype});
  return {.buffer = buffer_name(place), .dtype = dtype, .space = space_of(node)};
}

std::string Unit::image(const ir::Operand& operand) {
  const ir::Extents& shape = operand.shape;
  // Each image may cost a copy, so operands that are the same share one.
  for (const ir::ImageArgument& image : images_) {
    const auto place = static_cast<std::size_t>(image.argument);
    if (buffers_[place].node == operand.value->id && image.use == operand.access.image &&
        image.height == shape[0] && image.width == shape[1])
      return buffer_name(place);
  }
  const std::int64_t channels = shape.size() == 2 ? 1 : ir::as_integer(shape.at(2)).value();
  images_.push_back({.argument = static_cast<int>(buffers_.size()),
                     .dtype = operand.value->dtype,
                     .channels = static_cast<int>(channels),
                     .width = shape[1],
                     .height = shape[0],
                     .use = operand.access.image});
  buffers_.push_back({operand.value->id, operand.value->dtype, operand.access.image});
  return buffer_name(buffers_.size() - 1);
}

const char* Unit::space_of(int node) const {
  const std::vector<int>& constants = graph_[buffers_.front().node].constant_sources;
  return std::ranges::count(constants, node) != 0 ? "__constant" : "__global";
}

std::string Unit::scalar(const ir::Expr& value) {
  const DType held = value->dtype == DType::kFloat16 ? DType::kFloat32 : value->dtype;
  const ir::Expr argument = ir::cast(held == DType::kBool ? DType::kInt32 : held, value);
  const auto place =
      static_cast<std::size_t>(std::ranges::find(scalars_, argument) - scalars_.begin());
  if (place == scalars_.size()) scalars_.push_back(argument);
  return fmt::format("p{}", place);
}

std::string Unit::temporary() { return fmt::format("t{}", temporaries_++); }

void Unit::require(const std::string& definition) {
  if (std::ranges::count(definitions_, definition) == 0) definitions_.push_back(definition);
}

void Unit::use_opencl2(std::string_view feature) {
  opencl2_.insert(feature);
  if (feature == "sub_groups") {
    require(
        "#ifdef cl_khr_subgroups\n#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n#endif\n");
  }
}

Generated Unit::finish(std::string body, ir::Extents groups, Shape group_size,
                       std::string schedule) {
  fold_grid(*this, body, groups, group_size);
  ir::Launch launch{
      .buffers = {}, .scalars = scalars_, .groups = std::move(groups), .group_size = group_size};
  launch.images = images_;
  std::vector<std::string> parameters;
  std::vector<std::string> pointers;
  std::vector<std::string> arguments;
  for (const auto& [node, dtype, image] : buffers_) {
    const std::size_t place = launch.buffers.size();
    launch.buffers.push_back(node);
    arguments.push_back(buffer_name(place));
    const bool is_written = place == 0 || graph_[node].kind == ir::NodeKind::kScratch;
    pointers.push_back(image != ir::ImageUse::kNone
                           ? image_type(image)
                           : fmt::format("{} {}{}*", space_of(node), is_written ? "" : "const ",
                                         memory_type(dtype)));
    parameters.push_back(pointers.back() + " " + arguments.back());
  }
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    arguments.push_back(fmt::format("p{}", i));
    parameters.push_back(
        fmt::format("const {} {}", value_type(scalars_[i]->dtype), arguments.back()));
  }
  // Only the kernel's own pointers are restricted: on an inlined function's, Oclgrind fails.
  std::vector<std::string> restricted = parameters;
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    if (pointers[i].ends_with('*')) restricted[i] = pointers[i] + " restrict " + arguments[i];
  }
  group_size.resize(3, 1);

  const std::string name = kernel_name(ops_);
  const std::string code = fmt::format(
      "#define PARAMETERS {}\n#define ARGUMENTS {}\n"
      "#define KERNEL __kernel __attribute__((reqd_work_group_size({}, {}, {}))) void "
      "{}({})\n{}\n{}",
      join(parameters), join(arguments), group_size[0], group_size[1], group_size[2], name,
      join(restricted), join(definitions_, ""), body);
  const std::string source = fmt::format("// Operators: {}\n// Schedule: {}\n\n{}{}", join(ops_),
                                         schedule, prelude(target_, code), code);
  return {.program = {.entry = name,
                      .source = source,
                      .enqueues = opencl2_.contains("device_enqueue"),
                      .instructions = instructions_,
                      .footprint = std::make_shared<ir::Footprint>(footprint_)},
          .launch = std::move(launch),
          .schedule = std::move(schedule),
          .opencl2 = opencl2_};
}

}  // namespace pixweld::codegen
