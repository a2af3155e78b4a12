// What a model may hold. Each limit is far above real models, and is checked before allocating.
#pragma once

#include <cstdint>

#include "base/check.hpp"

namespace pixweld::onnx {

/// Nodes, and likewise weights, those of subgraphs included.
inline constexpr int kMostNodes = 1'000'000;
/// Subgraphs within subgraphs.
inline constexpr int kDeepestNesting = 24;
/// The bodies of all Loops, once for each trip.
inline constexpr std::size_t kMostUnrolledBytes = std::size_t{1} << 26;
/// All weights together.
inline constexpr std::uint64_t kMostWeightBytes = std::uint64_t{1} << 36;

inline void check_counts(std::int64_t nodes, std::int64_t weights) {
  if (nodes > kMostNodes) refuse("the model has more than the limit of {} nodes", kMostNodes);
  if (weights > kMostNodes) refuse("the model has more than the limit of {} weights", kMostNodes);
}

}  // namespace pixweld::onnx
