// The part of a convolution's store that its weights can take over.
#pragma once

#include <optional>
#include <vector>

#include "ir/target.hpp"
#include "passes/analysis.hpp"

namespace pixweld::passes {

/// Of a convolution's domain.
inline constexpr int kFilterAxis = 3;

/// `whole` is some value * scale + shift, where those two are constants for each filter.
struct Affine {
  ir::Expr whole;
  ir::Expr scale = ir::real(DType::kFloat32, 1);
  ir::Expr shift = ir::real(DType::kFloat32, 0);
};

/// Whether the expression is known at compile time, and whether it also varies with the filter
/// only.
bool reads_constants(const ir::Expr& expr, const NodeTable<bool>& constant);
bool is_filter_constant(const ir::Expr& expr, const NodeTable<bool>& constant);
/// Whether the node is a 1x1 convolution of any stride, with constant weights and one group, that
/// doesn't pad.
bool is_plain_pointwise(const ir::Node& node, const NodeTable<bool>& constant);
/// The operations in `expr` that have `value` as an operand.
std::vector<ir::Expr> users_of(const ir::Expr& value, const ir::Expr& expr);
/// The largest such part of `store` through which every use of `value` passes.
Affine find_affine(const ir::Expr& value, const ir::Expr& store, const NodeTable<bool>& constant);

/// A new Map that holds a filter constant of convolution `id`.
int tabulate(ir::Graph& graph, int id, const ir::Expr& value);
/// A new Map of the weights of convolution `id`, times `scale`; none if they might leave the range
/// of the type in which the target stores them.
std::optional<int> scaled_weights(ir::Graph& graph, int id, const ir::Expr& scale,
                                  const ir::Target& target);
/// Has the store of convolution `id` compute result + shift in the place of `whole`.
void replace_by_shift(ir::Graph& graph, int id, const ir::Expr& whole, const ir::Expr& shift);

}  // namespace pixweld::passes
