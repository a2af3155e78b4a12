// Writing at positions that are data, which a Map can do only by searching all of them.
#pragma once

#include <array>
#include <cstdint>

#include "ir/scalar.hpp"

namespace pixweld::kernels {

/// A raw Kernel: "base", with each row of "updates" merged into the row that "places" names. A
/// negative place is skipped, and all others are below `rows`.
///
///   attributes  merge
///   sizes       rows, count, width
///   base        [rows, width] of any type but float16; bool only with kReplace, kMin and kMax
///   places      [count] of int32
///   updates     [count, width] of base's type
///   result      as base
inline constexpr const char* kScatter = "scatter";

/// With kReplace the last update wins. The others combine a row's updates in any order.
enum class Merge : std::uint8_t { kReplace, kAdd, kMul, kMin, kMax };

/// The operation of any Merge but kReplace.
constexpr ir::Op merging_op(Merge merge) {
  constexpr std::array kOps{ir::Op::kAdd, ir::Op::kMul, ir::Op::kMin, ir::Op::kMax};
  return kOps.at(static_cast<std::size_t>(merge) - 1);
}

}  // namespace pixweld::kernels
