// Steps that the convolution templates' descriptors share.
#pragma once

#include "kernels/convolution.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::kernels {

inline constexpr std::size_t kInput = 0;
inline constexpr std::size_t kWeights = 1;

/// Restates a 1x1 convolution of stride 1 as one long row, so that no pixel's place needs a
/// division. Gives the problem as it then is.
Convolution flatten_pointwise(Setup& setup);
/// Copies the input into a buffer with its zero padding, so that the template needs no checks.
Convolution pad_input(Setup& setup);
/// A weight by its filter, and its place in the order (row, column, channel) of the window.
ir::Expr weight_at(Setup& setup, const ir::Expr& filter, const ir::Expr& depth);
/// Packs a depthwise problem's weights as [kernel_height, kernel_width, channels].
void pack_depthwise_weights(Setup& setup, ir::Access access);

/// The cost of an element of the input, where it is computed and not just fetched; otherwise 0.
double input_work(const ir::Kernel& kernel);

/// What a GPU kernel of so many cycles adds to a call. The host takes a while to queue even the
/// shortest, and a longer one leaves a gap before the next.
double with_launch(double cycles);

/// The widest vector, up to `limit`, that divides `count`, and that fits in it.
int lanes_dividing(std::int64_t count, int limit);
int lanes_within(std::int64_t count, int limit);
/// How many of its tiles each work-item of a CPU walks.
std::int64_t tiles_per_item(std::int64_t tiles, const ir::Target& target);

}  // namespace pixweld::kernels
