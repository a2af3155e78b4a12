// Chooses the shape of a Map's blocks, by translating it for a few and estimating their costs.
// Neither the instruction set nor the number of threads plays a part, since the shape decides the
// order in which a reduction adds.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "host/program.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

// Costs are in processor cycles, and need only rank the candidates.
constexpr double kInstructionCost = 25;
constexpr double kRowCost = 5;
constexpr double kCacheLineCost = 8;
constexpr double kLineBytes = 64;
/// A Map that costs less than this isn't worth another translation.
constexpr double kNegligibleCost = 20000;

class Estimator {
 public:
  explicit Estimator(const Program& program) : program_(program) {}

  [[nodiscard]] double cost(const std::vector<Instruction>& instructions, int columns) const {
    double total = 0;
    for (const Instruction& instruction : instructions) {
      total += kInstructionCost + cost(instruction, columns);
    }
    return total;
  }

 private:
  [[nodiscard]] const Value& value(int id) const {
    return program_.values[static_cast<std::size_t>(id)];
  }

  /// Whole vectors, then single elements.
  static double row_cost(int columns, DType dtype) {
    return kRowCost + columns * static_cast<double>(dtype_size(dtype)) / 32 + columns % 8;
  }

  static double transfer_cost(const Address& address, DType dtype, int rows, int columns) {
    if (columns == 1) return rows;
    if (address.column_stride == 1) return rows * row_cost(columns, dtype);
    // The share of a new cache line that each step takes, in the better direction.
    const auto line_share = [&](std::int32_t stride, int steps) {
      const double bytes = std::abs(static_cast<double>(stride)) * double(dtype_size(dtype));
      return std::clamp(bytes / kLineBytes, 1.0 / steps, 1.0);
    };
    const double lines = line_share(address.column_stride, columns) *
                         (address.row_offsets == kNone ? line_share(address.row_stride, rows) : 1);
    return rows * (kRowCost + columns * (1 + lines * kCacheLineCost));
  }

  [[nodiscard]] double cost(const Instruction& instruction, int block_columns) const {
    if (instruction.action == Action::kScatter) {
      return transfer_cost(instruction.address, value(instruction.operands[0]).dtype,
                           program_.shape.rows, block_columns);
    }
    const Value& out = value(instruction.out);
    const int rows = out.varies_by_row ? program_.shape.rows : 1;
    const int columns = out.varies_by_column ? block_columns : 1;
    switch (instruction.action) {
      case Action::kCompute: {
        const auto in_one_run = [&](int id) {
          return value(id).pitch == columns ||
                 (!value(id).varies_by_row && !value(id).varies_by_column);
        };
        return in_one_run(instruction.out) && std::ranges::all_of(instruction.operands, in_one_run)
                   ? row_cost(rows * columns, out.dtype)
                   : rows * row_cost(columns, out.dtype);
      }
      case Action::kGather:
        return transfer_cost(instruction.address, out.dtype, rows, columns);
      case Action::kReduce: {
        const auto count = static_cast<double>(instruction.typical_count);
        if (instruction.width == 0) return count * cost(instruction.body, block_columns);
        return std::ceil(count / instruction.width) * cost(instruction.body, instruction.width) +
               std::log2(instruction.width) * (kInstructionCost + rows * 2 * kRowCost);
      }
      default:
        return 0;
    }
  }

  const Program& program_;
};

/// The length, at most `limit`, that cuts `size` most evenly into multiples of `unit`.
int even_length(std::int64_t size, int limit, int unit) {
  if (size <= limit) return static_cast<int>(size);
  return static_cast<int>(
      std::min<std::int64_t>(limit, round_up(ceil_div(size, ceil_div(size, limit)), unit)));
}

std::int64_t size_of(const Shape& sizes, int axis) {
  return axis == kNone ? 1 : sizes[static_cast<std::size_t>(axis)];
}

/// The likeliest come first.
std::vector<BlockShape> candidates(const Shape& sizes, bool reduces) {
  std::vector<int> axes;
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis) {
    if (size_of(sizes, axis) > 1) axes.push_back(axis);
  }
  if (axes.empty()) return {BlockShape{}};

  std::vector<BlockShape> shapes;
  const auto add = [&](int row_axis, int column_axis, int most_columns, int most_rows) {
    const int columns = even_length(size_of(sizes, column_axis), most_columns, 16);
    const int rows =
        even_length(size_of(sizes, row_axis), std::min(most_rows, kBlockElements / columns), 1);
    shapes.push_back({row_axis, column_axis, rows, columns});
  };
  const std::int64_t innermost = size_of(sizes, axes[0]);
  for (const int column_axis : axes) {
    const std::int64_t columns = size_of(sizes, column_axis);
    // A long innermost axis is the best, being contiguous in the destination.
    if (column_axis != axes[0] && (innermost >= 32 || columns <= innermost)) continue;
    if (axes.size() == 1) add(kNone, column_axis, kBlockElements, 1);
    for (const int row_axis : axes) {
      if (row_axis == column_axis) continue;
      add(row_axis, column_axis, 512, kBlockElements);
      // Squarer blocks suit transposes, and share more of what varies only by column.
      if (columns > 64 && size_of(sizes, row_axis) > shapes.back().rows) {
        add(row_axis, column_axis, 64, kBlockElements);
      }
    }
  }
  // These leave the columns to the reductions.
  if (reduces) {
    for (const int row_axis : axes) add(row_axis, kNone, 1, 16);
    add(kNone, kNone, 1, 1);
  }
  return shapes;
}

}  // namespace

std::int64_t BlockShape::blocks_in(const Shape& sizes) const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    count *= ceil_div(sizes[axis], step(axis));
  return count;
}

std::int64_t typical_size(const ir::Expr& extent) {
  if (const auto size = ir::as_integer(extent)) return std::max<std::int64_t>(*size, 1);
  return static_cast<std::int64_t>(std::clamp<double>(extent->range.high, 1, kBlockElements));
}

Shape typical_sizes(const ir::Extents& extents) {
  Shape sizes;
  for (const ir::Expr& extent : extents) sizes.push_back(typical_size(extent));
  return sizes;
}

int unused_buffer(const ir::FlatMap& map) {
  int last = map.buffer;
  for (const ir::Expr& expr : {map.value, map.position}) {
    for (const ir::Expr& load : ir::find_all(expr, ir::Op::kLoad)) last = std::max(last, load->id);
  }
  return last + 1;
}

Program schedule(const ir::FlatMap& map, const Shape& sizes, const InstructionSet& set) {
  Program best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (const BlockShape& shape : candidates(sizes, ir::has_reduction(map.value))) {
    Program program = translate(map, shape, set);
    program.cycles = kInstructionCost + Estimator(program).cost(program.block, shape.columns);
    const double cost = program.cycles * static_cast<double>(shape.blocks_in(sizes));
    if (cost < best_cost) {
      best = std::move(program);
      best_cost = cost;
    }
    if (best_cost < kNegligibleCost) break;
  }
  allocate_registers(best);
  return best;
}

}  // namespace pixweld::host
