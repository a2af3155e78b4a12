#include "base/check.hpp"
#include "kernels/convolution.hpp"
#include "ops/nn/operators.hpp"
#include "ops/tensor/axes.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/padding.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace ops {
namespace {

// A product this shallow, such as a colour matrix, does better as a Map that fuses freely.
constexpr std::int64_t kDeepestMap = 4;
constexpr std::int64_t kVector = 8;

// Both have a rank of two or more, and `shape` is the result's.
Tensor product_by_map(const Tensor& a, const Tensor& b, const ir::Extents& shape, DType dtype) {
  const bool logical = dtype == DType::kBool;
  const DType working = logical ? DType::kUint8 : working_type(dtype);
  const std::size_t column = shape.size() - 1;
  const auto factor = [&](const Tensor& x, const ir::Indices& at) {
    return graph::element_as(working, x, broadcast_source(graph::extents(x), at));
  };
  return graph::map(shape, [&](const ir::Indices& at) {
    const auto term = [&](const ir::Expr& k) {
      return factor(a, with(at, column, k)) * factor(b, with(at, column - 1, k));
    };
    return ir::cast(dtype, graph::reduce_over(logical ? ir::Op::kMax : ir::Op::kAdd,
                                              graph::extents(a).back(), term));
  });
}

// A 1x1 convolution over a row of pixels: one for each row of `a`. Each matrix of `b` is a group.
Tensor product_by_kernel(const Tensor& a, const Tensor& b, const Shape& shape) {
  const std::int64_t terms = a.shape().back();
  const std::int64_t columns = shape.back();
  const bool shared = b.size() == terms * columns;
  const Shape batch(shape.begin(), shape.end() - 2);
  const std::int64_t groups = shared ? 1 : element_count(batch);
  const std::int64_t rows = element_count(shape) / (groups * columns);
  // Attention sums over any number of tokens. Padded, each head's rows start on a whole vector.
  const std::int64_t depth = groups > 1 && terms > 4 * kVector ? round_up(terms, kVector) : terms;
  const auto padded = [&](const Tensor& x, std::size_t axis) {
    std::vector<Margin> margins(3);
    margins[axis].after = depth - terms;
    return depth == terms ? x : pad_axes(x, margins, PadMode::kConstant, full({}, 0, x.dtype()));
  };

  const auto as_matrices = [&](const Tensor& x, std::int64_t height, std::int64_t width) {
    Shape whole = batch;
    whole.insert(whole.end(), {height, width});
    const bool complete = x.size() == groups * height * width;
    return reshape(convert(complete ? x : broadcast_to(x, whole), DType::kFloat32),
                   {groups, height, width});
  };
  const Tensor input = transpose(padded(as_matrices(a, rows, terms), 2), {1, 0, 2});
  const Tensor weights = transpose(padded(as_matrices(b, terms, columns), 1), {0, 2, 1});
  const kernels::Convolution problem{.width = rows,
                                     .channels = groups * depth,
                                     .filters = groups * columns,
                                     .groups = groups,
                                     .out_width = rows};
  const Tensor product = graph::kernel(problem.kernel(), DType::kFloat32,
                                       {reshape(input, {1, 1, rows, problem.channels}),
                                        reshape(weights, {problem.filters, 1, 1, depth})});
  return reshape(transpose(reshape(product, {rows, groups, columns}), {1, 0, 2}), shape);
}

Tensor matrix_product(const Tensor& a, const Tensor& b) {
  const ir::Extents left = graph::extents(a);
  const ir::Extents right = graph::extents(b);
  ir::Extents shape = broadcast({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  shape.insert(shape.end(), {left[left.size() - 2], right.back()});

  const DType dtype = common_type({a, b});
  if (working_type(dtype) != DType::kFloat32 || graph::fixed(left.back()) <= kDeepestMap ||
      a.size() == 0 || b.size() == 0) {
    return product_by_map(a, b, shape, dtype);
  }
  return convert(product_by_kernel(a, b, fixed_shape(shape)), dtype);
}

std::vector<Tensor> lower_matmul(const graph::Arguments& arguments) {
  const Tensor& x1 = arguments.tensor("x1");
  const Tensor& x2 = arguments.tensor("x2");
  if (x1.rank() == 0 || x2.rank() == 0) refuse("a scalar is not a matrix; use multiply");
  const Tensor a = x1.rank() == 1 ? expand_dims(x1, {0}) : x1;
  const Tensor b = x2.rank() == 1 ? expand_dims(x2, {1}) : x2;
  if (!same_size(graph::extents(a).back(), graph::extents(b)[rank_of(b) - 2])) {
    refuse("cannot multiply shapes {} and {}: the inner sizes differ", shape_text(x1.shape()),
           shape_text(x2.shape()));
  }
  Tensor product = matrix_product(a, b);
  if (x1.rank() == 1) product = squeeze(product, {-2});
  if (x2.rank() == 1) product = squeeze(product, {-1});
  return {product};
}

}  // namespace

const graph::Operator& matmul_operator() {
  static const graph::Operator op{
      .info = {.name = "matmul",
               .help = "The matrix product over the last two axes. Leading axes broadcast, and a "
                       "vector is one row of x1 or one column of x2.",
               .parameters = {{.name = "x1"}, {.name = "x2"}}},
      .lower = lower_matmul};
  return op;
}

}  // namespace ops

Tensor matmul(const Tensor& x1, const Tensor& x2) {
  return graph::invoke_one(ops::matmul_operator(), {x1, x2});
}

}  // namespace pixweld
