// Turns a Map's expression into instructions, each in the outermost loop that it can be in.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/check.hpp"
#include "host/program.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

using ir::Expr;
using ir::Op;

/// The prologue, the block, or a reduction's body.
struct Scope {
  Scope* parent = nullptr;
  /// The variables that it binds, with the values that hold their first coordinates.
  std::unordered_map<int, int> variables{};
  int column_variable = kNone;
  int columns = 1;
  std::vector<Instruction> instructions{};
  std::unordered_map<Expr, int> known{};
};

bool binds_any(const Scope& scope, const Expr& expr) {
  return std::ranges::any_of(expr->variables, [&](int id) { return scope.variables.contains(id); });
}

bool is_variable(const Expr& expr, int id) { return expr->op == Op::kIndex && expr->id == id; }

/// Whether a reduction has enough terms to fill the columns, and none inside it is better there.
bool suits_columns(const Expr& reduction) {
  const std::int64_t count = typical_size(reduction->operands[1]);
  if (count < 8) return false;
  return std::ranges::none_of(ir::find_all(reduction->operands[2], Op::kReduce), [&](auto& inner) {
    return ir::depends_on(inner, reduction->operands[0]->id) &&
           typical_size(inner->operands[1]) >= std::min<std::int64_t>(count, 32);
  });
}

/// A gather with a long stride may go down the columns, which is slow anywhere but in a register.
bool writes_row_by_row(const Instruction& instruction) {
  return instruction.action == Action::kCompute ||
         (instruction.action == Action::kGather && instruction.address.column_stride <= 4);
}

class Translator {
 public:
  Translator(const BlockShape& shape, const InstructionSet& set) : set_(set) {
    program_.shape = shape;
  }

  Program translate(const ir::FlatMap& map) && {
    const BlockShape& shape = program_.shape;
    Scope block{
        .parent = &prologue_, .column_variable = shape.column_axis, .columns = shape.columns};
    for (int axis = 0; std::cmp_less(axis, map.extents.size()); ++axis) {
      block.variables[axis] = add_value(block, DType::kInt32, false, false);
    }
    store(block, map);
    program_.prologue = std::move(prologue_.instructions);
    program_.block = std::move(block.instructions);
    return std::move(program_);
  }

 private:
  Value& value(int id) { return program_.values[static_cast<std::size_t>(id)]; }

  int add_value(const Scope& scope, DType dtype, bool by_row, bool by_column) {
    const int columns = by_column ? scope.columns : 1;
    const int rows = by_row ? program_.shape.rows : 1;
    program_.values.push_back(
        {.dtype = dtype,
         .varies_by_row = by_row,
         .varies_by_column = by_column,
         .pitch = by_row ? columns : 0,
         .size = static_cast<std::size_t>(rows * columns) * dtype_size(dtype)});
    return static_cast<int>(program_.values.size()) - 1;
  }

  [[nodiscard]] bool varies_by_row(const Expr& expr) const {
    return ir::depends_on(expr, program_.shape.row_axis);
  }

  int add_value_for(const Scope& scope, const Expr& expr) {
    return add_value(scope, expr->dtype, varies_by_row(expr),
                     ir::depends_on(expr, scope.column_variable));
  }

  int emit(Scope& innermost, const Expr& expr) {
    Scope* scope = &innermost;
    while (scope->parent != nullptr && !binds_any(*scope, expr)) scope = scope->parent;
    if (const auto found = scope->known.find(expr); found != scope->known.end()) {
      return found->second;
    }
    const int id = emit_new(*scope, expr);
    scope->known.emplace(expr, id);
    return id;
  }

  int emit_new(Scope& scope, const Expr& expr) {
    switch (expr->op) {
      case Op::kConstant:
      case Op::kParameter:
        program_.leaves.push_back({add_value_for(scope, expr), expr});
        return program_.leaves.back().value;
      case Op::kIndex:
        return coordinates(scope, expr);
      case Op::kResult:
        report_bug("only a Kernel's store has a result");
      case Op::kLoad:
        return load(scope, expr);
      case Op::kCast:
        return cast(scope, expr->dtype, emit(scope, expr->operands[0]));
      case Op::kSaturate:
        return saturate(scope, expr->dtype, emit(scope, expr->operands[0]));
      case Op::kBitCast:
        // Between integers of one size, a conversion is a copy.
        return compute(scope, set_.conversion(DType::kInt32, DType::kUint32), expr->dtype,
                       {emit(scope, expr->operands[0])});
      case Op::kReduce:
        return reduce(scope, expr);
      default:
        break;
    }
    std::vector<int> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back(emit(scope, operand));
    return operate(scope, expr->op, std::move(operands));
  }

  int compute(Scope& scope, ElementwiseLoop loop, DType dtype, std::vector<int> operands) {
    expect(loop != nullptr, "an operation applies to its operands' type");
    bool by_row = false;
    bool by_column = false;
    for (const int operand : operands) {
      by_row = by_row || value(operand).varies_by_row;
      by_column = by_column || value(operand).varies_by_column;
    }
    const int out = add_value(scope, dtype, by_row, by_column);
    scope.instructions.push_back({.out = out, .operands = std::move(operands), .loop = loop});
    return out;
  }

  int operate(Scope& scope, Op op, std::vector<int> operands) {
    const DType dtype = value(operands.back()).dtype;
    return compute(scope, set_.operation(op, dtype), ir::is_comparison(op) ? DType::kBool : dtype,
                   std::move(operands));
  }

  int cast(Scope& scope, DType to, int operand) {
    DType from = value(operand).dtype;
    if (from == to) return operand;
    // float32 holds every float16, and every integer that doesn't overflow one.
    if ((from == DType::kFloat16 && to != DType::kFloat32) ||
        (to == DType::kFloat16 && !is_float(from))) {
      operand = compute(scope, set_.conversion(DType::kFloat32, from), DType::kFloat32, {operand});
      from = DType::kFloat32;
    }
    return compute(scope, set_.conversion(to, from), to, {operand});
  }

  int saturate(Scope& scope, DType to, int operand) {
    const DType from = value(operand).dtype;
    if (from == DType::kFloat16) return saturate(scope, to, cast(scope, DType::kFloat32, operand));
    // A cast from a float saturates by itself.
    if (is_float(from)) return cast(scope, to, operate(scope, Op::kRound, {operand}));
    const std::int64_t low = ir::lowest(to).integer;
    const std::int64_t high = ir::highest(to).integer;
    if (low > ir::lowest(from).integer) {
      operand = operate(scope, Op::kMax, {operand, emit(scope, ir::integer(from, low))});
    }
    if (static_cast<std::uint64_t>(high) < static_cast<std::uint64_t>(ir::highest(from).integer)) {
      operand = operate(scope, Op::kMin, {operand, emit(scope, ir::integer(from, high))});
    }
    return cast(scope, to, operand);
  }

  static int first_coordinate(const Scope& innermost, int variable) {
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->parent) {
      if (scope->variables.contains(variable)) return scope->variables.at(variable);
    }
    report_bug("a variable is an axis of the Map or the counter of a reduction around it");
  }

  int coordinates(Scope& scope, const Expr& variable) {
    const int first = first_coordinate(scope, variable->id);
    if (variable->id != program_.shape.row_axis && variable->id != scope.column_variable) {
      return first;
    }
    const int ramp = add_value_for(scope, variable);
    value(ramp).home = Home::kRamp;
    return operate(scope, Op::kAdd, {ramp, first});
  }

  /// Adds to `address` the terms that vary in one direction, which `variable` runs along.
  void add_direction(Scope& scope, Address& address, ir::Linear part, int variable,
                     std::int32_t& stride, int& offsets) {
    if (part.terms.empty()) return;
    if (part.terms.size() == 1 && is_variable(part.terms[0].atom, variable)) {
      stride = static_cast<std::int32_t>(part.terms[0].factor);
      address.terms.push_back(
          {first_coordinate(scope, variable), static_cast<std::uint32_t>(stride)});
    } else {
      offsets = emit(scope, ir::from_linear(std::move(part)));
    }
  }

  Address locate(Scope& scope, int buffer, const Expr& position) {
    const ir::Linear sum = ir::to_linear(position);
    Address address{.buffer = buffer, .offset = static_cast<std::uint32_t>(sum.offset)};
    ir::Linear row_part;
    ir::Linear column_part;
    for (const ir::Linear::Term& term : sum.terms) {
      if (ir::depends_on(term.atom, scope.column_variable)) {
        column_part.terms.push_back(term);
      } else if (varies_by_row(term.atom)) {
        row_part.terms.push_back(term);
      } else {
        address.terms.push_back({emit(scope, term.atom), static_cast<std::uint32_t>(term.factor)});
      }
    }
    add_direction(scope, address, std::move(row_part), program_.shape.row_axis, address.row_stride,
                  address.row_offsets);
    add_direction(scope, address, std::move(column_part), scope.column_variable,
                  address.column_stride, address.column_offsets);
    return address;
  }

  /// Makes value `id` live at the address, if its elements are adjacent there.
  bool place_in_buffer(int id, const Address& address) {
    Value& placed = value(id);
    if (address.row_offsets != kNone || address.column_offsets != kNone) return false;
    if (placed.varies_by_column ? address.column_stride != 1
                                : placed.varies_by_row && address.row_stride != 1) {
      return false;
    }
    placed.home = Home::kBuffer;
    placed.pitch = address.row_stride;
    return true;
  }

  int load(Scope& scope, const Expr& expr) {
    expect(expr->operands.size() == 1, "a load in a plan has one position");
    Address address = locate(scope, expr->id, expr->operands[0]);
    const int out = add_value_for(scope, expr);
    const Action action = place_in_buffer(out, address) ? Action::kView : Action::kGather;
    scope.instructions.push_back({.action = action,
                                  .out = out,
                                  .transfer = set_.gather(expr->dtype),
                                  .address = std::move(address)});
    if (expr->dtype != DType::kBool) return out;
    // In a user's array, any byte but 0 is true.
    return compute(scope, set_.conversion(DType::kBool, DType::kUint8), DType::kBool, {out});
  }

  int reduce(Scope& scope, const Expr& expr) {
    const Expr& counter = expr->operands[0];
    const Expr& count = expr->operands[1];
    Instruction reduction{
        .action = Action::kReduce,
        .out = add_value_for(scope, expr),
        .operands = {emit(scope, count),
                     emit(scope, ir::constant(ir::neutral(expr->combine, expr->dtype)))},
        .loop = set_.operation(expr->combine, expr->dtype),
        .transfer = set_.gather(expr->dtype),
        .counter = add_value(scope, DType::kInt32, false, false),
        .typical_count = typical_size(count)};
    reduction.partial = reduction.out;

    const bool columns_taken = value(reduction.out).varies_by_column;
    Scope body{.parent = &scope,
               .column_variable = columns_taken ? scope.column_variable : kNone,
               .columns = scope.columns};
    if (counter->op == Op::kIndex) {
      body.variables[counter->id] = reduction.counter;
      if (!columns_taken && suits_columns(expr)) {
        const int room = kBlockElements / (varies_by_row(expr) ? program_.shape.rows : 1);
        reduction.width = static_cast<int>(std::min<std::int64_t>(reduction.typical_count, room));
        body.column_variable = counter->id;
        body.columns = reduction.width;
        reduction.partial = add_value(body, expr->dtype, varies_by_row(expr), true);
      }
    }
    const int term = emit(body, expr->operands[2]);
    body.instructions.push_back(
        {.out = reduction.partial, .operands = {reduction.partial, term}, .loop = reduction.loop});
    reduction.body = std::move(body.instructions);
    scope.instructions.push_back(std::move(reduction));
    return scope.instructions.back().out;
  }

  void store(Scope& block, const ir::FlatMap& map) {
    Address address = locate(block, map.buffer, map.position);
    const std::size_t address_end = block.instructions.size();
    const int result = emit(block, map.value);

    // Where it can, the last instruction writes straight to the destination.
    std::vector<Instruction>& instructions = block.instructions;
    const bool computed_last = instructions.size() > address_end &&
                               instructions.back().out == result &&
                               writes_row_by_row(instructions.back());
    const bool fills_block = value(result).varies_by_row == (program_.shape.row_axis != kNone) &&
                             value(result).varies_by_column == (block.column_variable != kNone);
    if (computed_last && fills_block && place_in_buffer(result, address)) {
      instructions.insert(instructions.end() - 1,
                          {.action = Action::kView, .out = result, .address = std::move(address)});
    } else {
      instructions.push_back({.action = Action::kScatter,
                              .operands = {result},
                              .transfer = set_.scatter(map.value->dtype),
                              .address = std::move(address)});
    }
  }

  const InstructionSet& set_;
  Program program_;
  Scope prologue_;
};

}  // namespace

Program translate(const ir::FlatMap& map, const BlockShape& shape, const InstructionSet& set) {
  return Translator(shape, set).translate(map);
}

}  // namespace pixweld::host
