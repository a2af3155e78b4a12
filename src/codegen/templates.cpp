// Gives a template the macros and functions that kernels/implementation.hpp promises it.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/schedules.hpp"
#include "codegen/syntax.hpp"
#include "ir/linear.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;

std::string capitals(std::string name) {
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string macros(const ir::Attributes& attributes) {
  std::string text;
  for (const auto& [name, value] : attributes)
    text += fmt::format("#define {} {}\n", capitals(name), value);
  return text;
}

/// A generated function of coordinates in a shape, with vectors along the last.
class Accessor {
 public:
  Accessor(Unit& unit, const ir::Extents& shape, const ir::Access& access)
      : emitter_(unit), lanes_(access.lanes) {
    emitter_.set_lanes(lanes_);
    at_ = ir::indices(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      names_.push_back(fmt::format("i{}", axis));
      emitter_.bind(static_cast<int>(axis), names_.back());
    }
    const int last = static_cast<int>(shape.size()) - 1;
    Expr first = ir::index(last, shape.back() - lanes_ + 1);
    if (access.aligned && lanes_ > 1) {
      // Counting whole vectors lets the alignment show in every position.
      emitter_.line(fmt::format("const int vector = (uint){} / {};", names_.back(), lanes_));
      emitter_.bind(last, "vector");
      first = ir::index(last, shape.back() / lanes_) * lanes_;
    }
    at_.back() = first + lane_variable(lanes_);
  }

  std::string load_function(const std::string& name, const Expr& element) {
    const bool takes_result = !ir::find_all(element, ir::Op::kResult).empty();
    emitter_.line(fmt::format("return {};", emitter_.vector(at_lanes(element))));
    return function(value_type(DType::kFloat32, lanes_), name, takes_result ? "result" : "");
  }

  /// Empty unless the vector is one aligned piece of float16 memory, wherever it is asked for.
  std::string address_function(Unit& unit, const std::string& name, const Expr& element) {
    const std::optional<std::string> address = address_of(unit, ir::substitute(element, at_));
    if (!address) return "";
    emitter_.line(fmt::format("return (__global const uint4*)({});", *address));
    return function("__global const uint4*", name, "");
  }

  std::string store_function(const ir::FlatMap& store) {
    const Expr value = at_lanes(store.value);
    emitter_.store(store.buffer, {{ir::substitute(store.position, at_), value}});
    return function("void", "store", "result");
  }

 private:
  std::optional<std::string> address_of(Unit& unit, const Expr& vector) {
    const auto& operands = vector->operands;
    if (vector->op == ir::Op::kCast && vector->dtype == DType::kFloat32)
      return address_of(unit, operands[0]);
    if (vector->op == ir::Op::kSelect) {
      if (operands[0]->reads_memory || ir::depends_on(operands[0], kLane)) return std::nullopt;
      const auto first = address_of(unit, operands[1]);
      const auto second = address_of(unit, operands[2]);
      if (!first || !second) return std::nullopt;
      return fmt::format("({} ? {} : {})", emitter_.value(operands[0]), *first, *second);
    }
    if (vector->op != ir::Op::kLoad || vector->dtype != DType::kFloat16 ||
        operands[0]->reads_memory || ir::stride_along(operands[0], kLane) != 1) {
      return std::nullopt;
    }
    const Expr start = at_lane(operands[0], 0);
    if (ir::known_alignment(start) % lanes_ != 0) return std::nullopt;
    return fmt::format("{} + {}", unit.buffer(vector->id, vector->dtype).buffer,
                       emitter_.value(start));
  }

  Expr at_lanes(const Expr& value) {
    // As a load from no buffer, at the lane, the result counts as a vector.
    const Expr result = ir::load(-1, DType::kFloat32, {lane_variable(lanes_)});
    emitter_.bind_result(result, "result");
    return ir::rewrite(ir::substitute(value, at_), ir::Op::kResult,
                       [&](const Expr&) { return result; });
  }

  std::string function(const std::string& type, const std::string& name,
                       const std::string& vector) {
    std::vector<std::string> parameters;
    for (const std::string& coordinate : names_) parameters.push_back("int " + coordinate);
    if (!vector.empty()) {
      parameters.push_back(value_type(DType::kFloat32, lanes_) + " " + vector);
      names_.push_back(vector);
    }
    return fmt::format(
        "INLINE {0} fused_{1}(PARAMETERS, {2}) {{\n{3}}}\n#define {1}({4}) fused_{1}(ARGUMENTS, "
        "{4})\n\n",
        type, name, join(parameters), emitter_.text(), join(names_));
  }

  Emitter emitter_;
  int lanes_;
  ir::Indices at_;
  std::vector<std::string> names_;
};

std::string load_function(Unit& unit, const ir::Graph& graph, const ir::Operand& operand) {
  return Accessor(unit, operand.shape, operand.access)
      .load_function("load_" + operand.name, ir::place_loads(graph, operand.value));
}

std::string raw_operand(Unit& unit, const ir::Graph& graph, const ir::Operand& operand) {
  const ir::StridedView view = ir::as_strided_view(graph, operand.value, operand.shape).value();
  const std::string name = capitals(operand.name);
  std::string text = fmt::format("#define {} ({} + {})\n", name,
                                 unit.buffer(view.buffer, view.dtype).buffer, view.offset);
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    text += fmt::format("#define {}_STRIDE_{} {}\n", name, axis, view.strides[axis]);
  }
  return text + "\n";
}

std::string tensor_accessors(Unit& unit, const ir::Graph& graph, const ir::Kernel& kernel) {
  if (kernel.implementation != kernels::tensor_gemm().name) return "";
  constexpr int kChunk = 8;
  if (has_ptx(unit.target())) require_half_words(unit, kChunk);
  std::string text;
  for (const ir::Operand& operand : kernel.operands) {
    if (operand.access.lanes != kChunk) continue;
    const std::string name = "address_" + operand.name;
    text += Accessor(unit, operand.shape, operand.access)
                .address_function(unit, name, ir::place_loads(graph, operand.value));
  }
  return text;
}

std::string fused_accessors(Unit& unit, const ir::Graph& graph, int id,
                            const std::vector<int>& loads) {
  const ir::Kernel& kernel = graph[id].kernel;
  std::string body;
  for (std::size_t i = 0; i < kernel.operands.size(); ++i) {
    const ir::Operand& operand = kernel.operands[i];
    const int before = unit.instructions();
    body += operand.access.raw ? raw_operand(unit, graph, operand)
                               : load_function(unit, graph, operand);
    if (i < loads.size()) unit.count((loads[i] - 1) * (unit.instructions() - before));
  }
  return body + tensor_accessors(unit, graph, kernel) +
         Accessor(unit, ir::to_extents(kernel.domain), kernel.store)
             .store_function(ir::place(graph, id));
}

std::string image_operand(Unit& unit, const ir::Operand& operand) {
  unit.require(
      "__constant sampler_t bilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | "
      "CLK_FILTER_LINEAR;\n"
      "#define SAMPLE(image, x, y) read_imagef(image, bilinear, (float2)(x, y) + 0.5f)\n");
  const DType dtype = operand.value->dtype;
  return fmt::format(
      "#define {0} {1}\n#define {0}_TYPE {2}\n#define {0}_IS_IMAGE\n#define {0}_SCALE {3}.0f\n",
      capitals(operand.name), unit.image(operand), memory_type(dtype),
      is_float(dtype) ? 1 : ir::highest(dtype).integer);
}

std::string raw_accessors(Unit& unit, const ir::Graph& graph, int id) {
  const ir::Kernel& kernel = graph[id].kernel;
  std::string text;
  const auto define_buffer = [&](const std::string& name, int node) {
    const DType dtype = graph[node].dtype;
    text += fmt::format("#define {0} {1}\n#define {0}_TYPE {2}\n", capitals(name),
                        unit.buffer(node, dtype).buffer, memory_type(dtype));
  };
  define_buffer("out", id);
  for (const ir::Operand& operand : kernel.operands) {
    if (operand.access.image == ir::ImageUse::kSampled) {
      text += image_operand(unit, operand);
    } else if (operand.access.image == ir::ImageUse::kReadWrite) {
      text += fmt::format("#define {} {}\n", capitals(operand.name), unit.image(operand));
    } else if (operand.access.raw) {
      define_buffer(operand.name, operand.value->id);
    } else {
      text += load_function(unit, graph, operand);
    }
  }
  for (const auto& [name, size] : kernel.sizes)
    text += fmt::format("#define {} {}\n", capitals(name), Emitter(unit).value(size));
  text +=
      "#define VECTOR(type, n) PASTE(type, n)\n"
      "#define CONVERT_TO(type, x) CONVERT(type, x)\n"
      "#define CONVERT_VECTOR(type, n, x) CONVERT_TO(VECTOR(type, n), x)\n";
  // vload and vstore are slow on CPU drivers.
  return text + (unit.target().has_clang_vectors
                     ? "#define LOAD(type, n, pointer) (((__global struct __attribute__((packed, "
                       "may_alias)) { VECTOR(type, n) lanes; }*)(pointer))->lanes)\n"
                       "#define STORE(type, n, pointer, x) (LOAD(type, n, pointer) = (x))\n\n"
                     : "#define LOAD(type, n, pointer) PASTE(vload, n)(0, pointer)\n"
                       "#define STORE(type, n, pointer, x) PASTE(vstore, n)(x, 0, pointer)\n\n");
}

}  // namespace

Generated instantiate_template(Unit& unit, const ir::Graph& graph, int id, const ir::Phase& phase) {
  const ir::Kernel& kernel = graph[id].kernel;
  for (const char* feature : kernels::kOpenCl2Features) {
    if (kernel.tunables.contains(feature)) unit.use_opencl2(feature);
  }
  std::string body = macros(kernel.attributes) + macros(kernel.tunables);
  std::string schedule = kernel.implementation;
  if (!phase.name.empty()) {
    body += fmt::format("#define PHASE_{}\n", capitals(phase.name));
    schedule += fmt::format(" ({})", phase.name);
  }
  const kernels::Length length = kernels::length_of(kernel);
  unit.count(length.own);
  unit.footprint().needs = kernels::needs_of(kernel, phase.name);
  body += "\n" + (kernel.raw ? raw_accessors(unit, graph, id)
                             : fused_accessors(unit, graph, id, length.loads));
  body += fmt::format("#line 1 \"{}.cl\"\n{}", kernel.implementation,
                      kernels::template_source(kernel.implementation));

  for (const auto& [name, value] : kernel.tunables) schedule += fmt::format(" {}={}", name, value);
  Generated generated = unit.finish(body, {phase.groups}, {phase.group_size}, schedule);
  if (length.own == 0) generated.program.instructions = 0;
  return generated;
}

}  // namespace pixweld::codegen
