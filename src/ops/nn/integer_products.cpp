// Even float16 holds the operands exactly, and float32 holds sums of up to 24 bits. So a longer sum
// is cut into pieces, which one product computes side by side and a Map adds up as integers.
#include "ops/nn/integer_products.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "ops/tensor/elementwise.hpp"
#include "ops/tensor/padding.hpp"
#include "ops/tensor/reductions.hpp"
#include "ops/tensor/views.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {
namespace {

Tensor centred(const OffsetIntegers& x) {
  return convert(x.values, DType::kFloat32) - convert(x.zero, DType::kFloat32);
}

std::int64_t largest_magnitude(const OffsetIntegers& x) {
  const auto zeros = graph::constant_values(x.zero);
  if (!zeros) return 255;
  const std::int64_t low = ir::lowest(x.values.dtype()).integer;
  std::int64_t largest = 1;
  for (const ir::Scalar& zero : *zeros)
    largest = std::max({largest, zero.integer - low, low + 255 - zero.integer});
  return largest;
}

std::int64_t most_exact_terms(const OffsetIntegers& a, const OffsetIntegers& b) {
  return (std::int64_t{1} << 24) / (largest_magnitude(a) * largest_magnitude(b));
}

struct Pieces {
  std::int64_t count = 1;
  std::int64_t length = 0;
};

/// Pieces of at most `longest` that cover `total`, in whole vectors where there is room.
Pieces cut(std::int64_t total, std::int64_t longest) {
  constexpr std::int64_t kVector = 8;
  const std::int64_t unit = longest >= kVector ? kVector : 1;
  const std::int64_t fewest = ceil_div(total, longest / unit * unit);
  for (std::int64_t count = fewest; count < 2 * fewest; ++count) {
    if (total % (count * unit) == 0) return {count, total / count};
  }
  return {fewest, round_up(ceil_div(total, fewest), unit)};
}

/// Makes two axes of one: the pieces, and the places in each. Zeros fill the last piece.
Tensor in_pieces(const Tensor& x, std::size_t axis, const Pieces& pieces) {
  Shape shape = x.shape();
  std::vector<Margin> margins(shape.size());
  margins[axis].after = pieces.count * pieces.length - shape[axis];
  shape[axis] = pieces.length;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), pieces.count);
  if (margins[axis].after == 0) return reshape(x, shape);
  return reshape(pad_axes(x, margins, PadMode::kConstant, full({}, 0, x.dtype())), shape);
}

/// `x` with its first `replaced` axes reshaped to `leading`.
Tensor reshape_leading(const Tensor& x, std::ptrdiff_t replaced, Shape leading) {
  leading.insert(leading.end(), x.shape().begin() + replaced, x.shape().end());
  return reshape(x, leading);
}

Tensor total(const Tensor& partial, std::size_t axis) {
  return reduce(ir::Op::kAdd, convert(partial, DType::kInt32), {.axes = {axis}}, DType::kInt32);
}

}  // namespace

Tensor convolve_integers(const OffsetIntegers& x, const OffsetIntegers& weights,
                         const Window& window, std::int64_t groups) {
  const Tensor input = centred(x);
  const Tensor taps = centred(weights);
  // This also checks the shapes. It is left unused where it would not be exact.
  const Tensor whole = convolve(input, taps, window, groups, Sums::kDirect);
  if (whole.size() == 0 || taps.size() == 0) return convert(whole, DType::kInt32);
  const std::int64_t batch = input.shape()[0];
  const std::int64_t filters = taps.shape()[0];
  const std::int64_t channels = taps.shape()[1];
  const std::int64_t longest = most_exact_terms(x, weights) / (taps.size() / (filters * channels));
  if (channels <= longest) return convert(whole, DType::kInt32);
  if (longest == 0) {
    return convert(
        convolve(convert(input, DType::kFloat64), convert(taps, DType::kFloat64), window, groups),
        DType::kInt32);
  }

  // Each piece of each group is a group of its own.
  const Pieces pieces = cut(channels, longest);
  const Tensor inputs = in_pieces(reshape_leading(input, 2, {batch, groups, channels}), 2, pieces);
  const Tensor banks =
      swap_axes(in_pieces(reshape_leading(taps, 1, {groups, filters / groups}), 2, pieces), 1, 2);
  const Tensor partial =
      convolve(reshape_leading(inputs, 4, {batch, groups * pieces.count * pieces.length}),
               reshape_leading(banks, 3, {pieces.count * filters}), window, groups * pieces.count,
               Sums::kDirect);
  const Shape split{batch, groups, pieces.count, filters / groups};
  return reshape(total(reshape_leading(partial, 2, split), 2), whole.shape());
}

Tensor multiply_integers(const OffsetIntegers& a, const OffsetIntegers& b) {
  Tensor left = centred(a);
  Tensor right = centred(b);
  const Tensor whole = matmul(left, right);
  const std::int64_t depth = left.shape().back();
  const std::int64_t longest = most_exact_terms(a, b);
  if (depth <= longest || whole.size() == 0) return convert(whole, DType::kInt32);

  // The pieces are one more batch axis. All rows share a lone matrix, so it isn't broadcast.
  if (right.rank() == 1) right = expand_dims(right, {1});
  if (left.rank() == 1 || right.rank() == 2) left = reshape(left, {-1, depth});
  const Pieces pieces = cut(depth, longest);
  const Tensor partial = matmul(swap_axes(in_pieces(left, rank_of(left) - 1, pieces), -3, -2),
                                in_pieces(right, rank_of(right) - 2, pieces));
  return reshape(total(partial, rank_of(partial) - 3), whole.shape());
}

}  // namespace pixweld::ops
