#include "passes/short_kernels.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "ir/instructions.hpp"
#include "ir/placement.hpp"
#include "ir/rewrite.hpp"
#include "passes/analysis.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;

/// The buffers and the scalars that a kernel for the expression takes.
int count_arguments(const Expr& value) {
  // The result, and what the launch's size needs.
  constexpr int kOwnArguments = 4;
  std::set<int> buffers;
  std::unordered_set<Expr> scalars;
  ir::visit(value, [&](const Expr& part) {
    if (part->op == ir::Op::kLoad) buffers.insert(part->id);
    if (ir::is_uniform(part)) return;
    for (const Expr& operand : part->operands) {
      if (ir::is_uniform(operand) && operand->op != ir::Op::kConstant) scalars.insert(operand);
    }
  });
  return kOwnArguments + static_cast<int>(buffers.size() + scalars.size());
}

bool map_fits(const ir::Graph& graph, const ir::Node& node, int instructions,
              const ir::Target& target) {
  const ir::FlatMap map = ir::flat_map(graph, node);
  const int length = ir::count_instructions({map.value, ir::store_cost(map.position, map.value)});
  return ir::kEntryInstructions + length <= instructions &&
         count_arguments(map.value) <= target.max_arguments;
}

bool store_fits(const ir::Graph& graph, const ir::Node& node, int instructions) {
  const ir::Lanes lanes{.variable = static_cast<int>(node.kernel.domain.size()) - 1, .count = 4};
  const Expr result = ir::load(-1, DType::kFloat32, {ir::index(lanes.variable, lanes.count)});
  const Expr value = ir::rewrite(ir::place_loads(graph, node.value), ir::Op::kResult,
                                 [&](const Expr&) { return result; });
  const Expr store = ir::store_cost(ir::position(node, node.kernel.destination), value);
  return ir::count_instructions({value, store}, lanes) <= instructions;
}

/// A Map of one part of the node's value. The axes that the part doesn't depend on have size 1.
ir::Node piece_of(const ir::Node& node, const Expr& part) {
  ir::Node piece{.dtype = part->dtype,
                 .shape = node.shape,
                 .value = part,
                 .layout = node.layout,
                 .origins = node.origins,
                 .fusion_stop = kPassesInstructions};
  for (std::size_t axis = 0; axis < piece.shape.size(); ++axis) {
    if (!ir::depends_on(part, static_cast<int>(axis))) piece.shape[axis] = 1;
  }
  return piece;
}

/// The longest part, outside any loop, that fits a kernel of its own.
std::optional<ir::Node> longest_piece(const ir::Graph& graph, const ir::Node& node,
                                      const ir::Target& target) {
  // A shorter one would save less than loading it costs.
  constexpr int kShortestPiece = 16;
  std::unordered_set<Expr> too_long;
  std::vector<std::pair<int, Expr>> parts;
  ir::visit(node.value, [&](const Expr& part) {
    const bool has_long_operand = std::ranges::any_of(
        part->operands, [&](const Expr& operand) { return too_long.contains(operand); });
    const int length = has_long_operand ? 0 : ir::count_instructions({part});
    if (has_long_operand || length > target.max_instructions) {
      too_long.insert(part);
    } else if (length >= kShortestPiece && part->op != ir::Op::kLoad && !ir::is_in_loop(part)) {
      parts.emplace_back(length, part);
    }
  });
  std::ranges::stable_sort(parts, std::greater{}, &std::pair<int, Expr>::first);
  for (const auto& [length, part] : parts) {
    ir::Node piece = piece_of(node, part);
    if (map_fits(graph, piece, target.max_instructions, target)) return piece;
  }
  return std::nullopt;
}

/// Leaves the Map whole, and so to the host, if no few pieces make it fit.
void split_map(ir::Graph& graph, int id, const ir::Target& target) {
  constexpr int kMostPieces = 48;
  const Expr whole = graph[id].value;
  int pieces = 0;
  for (; !map_fits(graph, graph[id], target.max_instructions, target); ++pieces) {
    const auto piece = longest_piece(graph, graph[id], target);
    if (!piece || pieces == kMostPieces) {
      graph[id].value = whole;
      return;
    }
    const Expr stored = graph.read(graph.add(*piece), ir::indices(piece->shape));
    graph[id].value = ir::replace(graph[id].value, {{piece->value, stored}});
  }
}

}  // namespace

bool is_too_long_for(const ir::Target& target, std::string_view optimization) {
  constexpr std::array<std::string_view, 7> kUnbounded{
      "fuse_shortcuts", "fuse_siblings",   "fuse_memory",     "fuse_depthwise",
      "fuse_rows",      "sliding_windows", "physical_padding"};
  return target.max_instructions != 0 && std::ranges::count(kUnbounded, optimization) != 0;
}

bool stays_short(const ir::Graph& graph, const ir::Node& node, const Expr& value,
                 const ir::Target& target) {
  if (target.max_instructions == 0) return true;
  ir::Node fused = node;
  fused.value = value;
  // A template takes the rest. A Map leaves room for its frame's coordinates.
  return node.kind == ir::NodeKind::kKernel
             ? store_fits(graph, fused, target.max_instructions / 3)
             : map_fits(graph, fused, target.max_instructions * 3 / 4, target);
}

void split_long_maps(ir::Graph& graph, const ir::Target& target) {
  if (target.max_instructions == 0) return;
  const NodeTable<bool> constant = find_constants(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    if (node.kind == ir::NodeKind::kMap && !constant[id] && !node.host_table &&
        ir::can_compute(target, node.value))
      split_map(graph, id, target);
  }
}

}  // namespace pixweld::passes
