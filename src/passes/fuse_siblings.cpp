// 1x1 convolutions of one input become one convolution with all their filters, and each of them a
// slice of its result. One that starts or ends a concatenation gets the place from which
// fuse_memory can continue its slice into that concatenation.
#include <algorithm>
#include <map>
#include <numeric>

#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/affine.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using ir::Op;
using kernels::Convolution;

/// Where a convolution's filters must lie among its siblings'.
enum class Seat : std::uint8_t { kFirst, kAny, kLast };

struct Sibling {
  int id = 0;
  std::int64_t filters = 0;
  Seat seat = Seat::kAny;
  /// The concatenation that decides its seat, or -1.
  int concatenation = -1;
};

/// The axis of the channels in an ONNX model's tensors, and so in the wide result.
constexpr std::size_t kChannelAxis = 1;

/// The store with `replace(number)` in the place of each load, counting from 0.
Expr with_loads(const Expr& store, const std::function<Expr(std::size_t)>& replace) {
  const std::vector<Expr> loads = ir::find_all(store, Op::kLoad);
  return ir::rewrite(store, Op::kLoad, [&](const Expr& load) {
    return replace(static_cast<std::size_t>(std::ranges::find(loads, load) - loads.begin()));
  });
}

/// Whether it stores, in some order of its axes, a function of its result and of filter constants.
bool has_simple_store(const ir::Node& node, const NodeTable<bool>& constant) {
  const auto any_float = [](std::size_t) { return ir::result(DType::kFloat32); };
  return node.dtype == DType::kFloat32 &&
         std::ranges::all_of(node.kernel.destination,
                             [](const Expr& at) { return at->op == Op::kIndex || at == 0; }) &&
         std::ranges::all_of(ir::find_all(node.value, Op::kLoad),
                             [&](const Expr& load) {
                               return load->dtype == DType::kFloat32 &&
                                      is_filter_constant(load, constant);
                             }) &&
         with_loads(node.value, any_float)->variables.empty();
}

/// None for a convolution whose slice would have to be copied to where it is wanted.
std::optional<Sibling> as_sibling(const ir::Graph& graph, int id, const std::set<int>& readers) {
  if (graph.is_output(id)) return std::nullopt;
  Sibling sibling{.id = id, .filters = graph[id].kernel.domain[kFilterAxis]};
  for (const int reader : readers) {
    const auto parts = as_concatenation(graph[reader]);
    if (!parts) continue;
    if (graph.is_output(reader) || parts->axis != kChannelAxis || sibling.concatenation >= 0)
      return std::nullopt;
    const auto is_part = [&](std::size_t part) {
      const ir::Node stretch =
          stretch_of(graph[reader], parts->axis, parts->cuts[part], parts->cuts[part + 1]);
      return ir::sources(stretch) == std::vector{id};
    };
    if (!is_part(0) && !is_part(parts->count() - 1)) return std::nullopt;
    sibling.seat = is_part(0) ? Seat::kLast : Seat::kFirst;
    sibling.concatenation = reader;
  }
  return sibling;
}

/// The siblings that can all have their seats, in order. Those that keep vectors aligned lead.
std::vector<Sibling> seated(const std::vector<Sibling>& family) {
  std::vector<Sibling> row;
  for (const Sibling& sibling : family) {
    const auto clashes = [&](const Sibling& other) {
      return other.seat == sibling.seat || other.concatenation == sibling.concatenation;
    };
    if (sibling.seat == Seat::kAny || std::ranges::none_of(row, clashes)) row.push_back(sibling);
  }
  std::ranges::stable_sort(row, {}, [](const Sibling& sibling) {
    return std::pair(sibling.seat, -std::gcd<std::int64_t>(sibling.filters, 16));
  });
  return row;
}

/// Stores that differ only in their constants become one, over those constants laid end to end.
Expr joint_store(ir::Graph& graph, const std::vector<Sibling>& row, std::int64_t filters) {
  const Expr filter = ir::index(kFilterAxis, filters);
  std::map<std::size_t, Expr> joint_loads;
  const auto joint_load = [&](std::size_t number) {
    if (joint_loads.contains(number)) return joint_loads[number];
    std::vector<int> parts;
    for (const Sibling& sibling : row) {
      const std::vector<Expr> loads = ir::find_all(graph[sibling.id].value, Op::kLoad);
      parts.push_back(tabulate(
          graph, sibling.id, number < loads.size() ? loads[number] : ir::real(DType::kFloat32, 0)));
    }
    const int table = graph.add_map({filters}, concatenated(graph, parts, 0), row[0].id);
    return joint_loads[number] = graph.read(table, {filter});
  };
  Expr store;
  std::int64_t end = filters;
  for (auto sibling = row.rbegin(); sibling != row.rend(); end -= (sibling++)->filters) {
    const Expr own = with_loads(Expr(graph[sibling->id].value), joint_load);
    store = store.defined() ? ir::select(filter < end, own, store) : own;
  }
  return store;
}

/// Turns a convolution into a view of the wide one's filters from `first` on.
void make_slice(ir::Graph& graph, int id, int wide, std::int64_t first) {
  const ir::Node& node = graph[id];
  ir::Indices at(node.kernel.domain.size(), 0);
  for (std::size_t axis = 0; axis < node.shape.size(); ++axis) {
    const Expr& from = node.kernel.destination[axis];
    if (from->op == Op::kIndex)
      at[static_cast<std::size_t>(from->id)] = ir::index(static_cast<int>(axis), node.shape[axis]);
  }
  merge_origins(graph[wide], node);
  graph[id] = ir::Node{.shape = node.shape,
                       .value = graph.read(wide, {at[0], at[kFilterAxis] + first, at[1], at[2]})};
}

void fuse(ir::Graph& graph, const std::vector<Sibling>& row, const ir::Target& target) {
  constexpr int kMaxStoreSize = 100;
  Convolution problem = Convolution::from(graph[row[0].id].kernel.attributes);
  problem.filters = 0;
  std::vector<int> weights;
  for (const Sibling& sibling : row) {
    problem.filters += sibling.filters;
    const ir::Operand own = graph[sibling.id].kernel.operands[kernels::kWeights];
    weights.push_back(graph.add_map(own.shape, own.value, sibling.id));
  }
  if (!fits_buffer(std::max(problem.pixels(), problem.channels) * problem.filters, DType::kFloat32,
                   target))
    return;
  const Expr store = joint_store(graph, row, problem.filters);
  if (overflow(store, kMaxStoreSize)) return;

  ir::Kernel kernel = problem.kernel();
  kernel.operands[kernels::kInput] = graph[row[0].id].kernel.operands[kernels::kInput];
  const ir::Indices at = ir::indices(ir::to_extents(kernel.domain));
  kernel.destination = {at[0], at[kFilterAxis], at[1], at[2]};
  const int wide =
      graph.add({.kind = ir::NodeKind::kKernel,
                 .shape = {problem.batch, problem.filters, problem.out_height, problem.out_width},
                 .value = store,
                 .kernel = std::move(kernel),
                 .fusion_stop = "it holds the results of several convolutions"});
  const Expr weight = concatenated(graph, weights, 0);
  kernels::Setup(graph, wide)
      .set_operand(kernels::kWeights, "weights", {problem.filters, 1, 1, problem.channels}, {},
                   [&](const ir::Indices&) { return Expr(weight); });
  std::int64_t first = 0;
  for (const Sibling& sibling : row) {
    make_slice(graph, sibling.id, wide, first);
    first += sibling.filters;
  }
  ++graph.applied["fuse_siblings"];
}

}  // namespace

void fuse_siblings(ir::Graph& graph, const ir::Target& target) {
  const NodeTable<bool> constant = find_constants(graph);
  const NodeTable<std::set<int>> readers = find_readers(graph);
  std::map<std::pair<Hash, ir::Attributes>, std::vector<Sibling>> families;
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    if (!is_plain_pointwise(node, constant) || !has_simple_store(node, constant)) continue;
    // Each convolution has a transposing view of its own.
    Expr input = node.kernel.operands[kernels::kInput].value;
    while (input->op == Op::kLoad && is_view(graph[input->id]))
      input = with_inlined(graph, input, input->id);
    Convolution problem = Convolution::from(node.kernel.attributes);
    problem.filters = 0;
    if (const auto sibling = as_sibling(graph, id, readers[id]))
      families[{input->hash, problem.attributes()}].push_back(*sibling);
  }
  for (const auto& [input, family] : families) {
    if (const std::vector<Sibling> row = seated(family); row.size() > 1) fuse(graph, row, target);
  }
}

}  // namespace pixweld::passes
