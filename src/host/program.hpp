// A Map, translated for the interpreter.
//
// The interpreter works on two-dimensional blocks: one axis of the Map runs along the columns and
// another down the rows. Each instruction computes one value for the whole block, and only in the
// directions in which that value varies. A reduction whose result doesn't vary along the columns
// can use them for its counter; any other runs its body once for each term.
#pragma once

#include <cstdint>
#include <vector>

#include "host/simd/instruction_set.hpp"
#include "ir/plan.hpp"

namespace pixweld::host {

/// No value, axis or variable.
inline constexpr int kNone = -1;
/// The most elements in a block. A few values of that size fit in the first-level cache.
inline constexpr int kBlockElements = 2048;

struct BlockShape {
  int row_axis = kNone;
  int column_axis = kNone;
  int rows = 1;
  int columns = 1;

  /// How far apart blocks are along an axis.
  [[nodiscard]] int step(std::size_t axis) const {
    if (static_cast<int>(axis) == column_axis) return columns;
    return static_cast<int>(axis) == row_axis ? rows : 1;
  }
  [[nodiscard]] std::int64_t blocks_in(const Shape& sizes) const;
};

enum class Home : std::uint8_t {
  kRegister,  ///< In the interpreter's own memory.
  kBuffer,    ///< Wherever a kView last pointed it.
  kRamp,      ///< The constant 0, 1, 2, ...
};

struct Value {
  DType dtype = DType::kInt32;
  bool varies_by_row = false;
  bool varies_by_column = false;
  Home home = Home::kRegister;
  /// Elements from a row to the next.
  std::ptrdiff_t pitch = 0;
  /// kRegister: in bytes.
  std::size_t size = 0;
  std::size_t offset = 0;
};

/// The positions of a block's elements in a buffer, in the parts that a Transfer has.
struct Address {
  struct Term {
    int value = kNone;
    std::uint32_t factor = 0;
  };

  int buffer = 0;
  /// The block's start is `offset` plus the terms, whose values don't vary.
  std::uint32_t offset = 0;
  std::vector<Term> terms;
  std::int32_t row_stride = 0;
  std::int32_t column_stride = 0;
  int row_offsets = kNone;
  /// These may vary by row as well.
  int column_offsets = kNone;
};

enum class Action : std::uint8_t {
  kCompute,  ///< out = loop(operands)
  kView,     ///< Points `out` at the address, to be read or written in place.
  kGather,   ///< Copies from the address to `out`.
  kScatter,  ///< Copies operands[0] to the address.
  kReduce,   ///< The operands are the count and the neutral element.
};

struct Instruction {
  Action action = Action::kCompute;
  int out = kNone;
  std::vector<int> operands{};
  ElementwiseLoop loop = nullptr;
  TransferLoop transfer = nullptr;
  Address address{};

  /// kReduce: the body combines terms into `partial`, with `loop`. If the counter runs along the
  /// columns, `width` terms at a time, the partial results are then combined into `out`.
  /// Otherwise `width` is 0 and `partial` is `out`.
  std::vector<Instruction> body{};
  int counter = kNone;
  int partial = kNone;
  int width = 0;
  std::int64_t typical_count = 0;
};

struct Program {
  struct Leaf {
    int value = kNone;
    /// A constant or a parameter.
    ir::Expr expr;
  };

  BlockShape shape;
  /// The first values are the coordinates of a block's first element.
  std::vector<Value> values;
  std::vector<Leaf> leaves;
  /// What is the same for all blocks, and what each one runs.
  std::vector<Instruction> prologue;
  std::vector<Instruction> block;
  std::size_t register_bytes = 0;
  /// Roughly, for one block.
  double cycles = 0;
};

/// A size to plan for, when the real one comes at run time.
std::int64_t typical_size(const ir::Expr& extent);
Shape typical_sizes(const ir::Extents& extents);
/// The first number after all the buffers that the Map names.
int unused_buffer(const ir::FlatMap& map);

/// Joins neighbouring axes wherever every expression treats them as one, and drops axes of size 1.
ir::FlatMap merge_axes(const ir::FlatMap& map);
Program translate(const ir::FlatMap& map, const BlockShape& shape, const InstructionSet& set);
/// Places the registers, sharing memory between values that are never needed together.
void allocate_registers(Program& program);
/// The program, ready to run, with the best shape of block for boxes of about these sizes.
Program schedule(const ir::FlatMap& map, const Shape& sizes, const InstructionSet& set);

}  // namespace pixweld::host
