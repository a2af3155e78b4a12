// Writes expressions as OpenCL C statements, scalar or across the lanes of a vector.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/memory.hpp"
#include "codegen/unit.hpp"
#include "ir/rewrite.hpp"
#include "ir/spread.hpp"

namespace pixweld::codegen {

/// The variable that tells a vector's lanes apart. Whatever depends on it is a vector.
inline constexpr int kLane = -1;
inline ir::Expr lane_variable(int lanes) { return ir::index(kLane, lanes); }
inline ir::Expr at_lane(const ir::Expr& expr, int lane) {
  return ir::substitute(expr, kLane, lane);
}

/// A work-item's place in its group, for Emitter::sample().
inline ir::Expr local_id() { return ir::index(ir::kLocalId, kMaxElements); }

struct Store {
  ir::Expr position;
  ir::Expr value;
};

/// The lanes' positions relative to the first's, if they are constant and close together.
std::optional<Shape> lane_offsets(const ir::Expr& position, int lanes);

/// Each value is computed once, in the outermost block where its variables exist. That is safe
/// because loads are always in bounds.
class Emitter {
 public:
  explicit Emitter(Unit& unit) : unit_(unit), blocks_(1) {}

  /// Gives a variable a name in the innermost block.
  void bind(int variable, std::string name);
  /// The same for a value that the caller computes, which a load from no buffer stands for.
  void bind_result(const ir::Expr& result, std::string name);
  /// The width of vectors from here on. Change it only between blocks.
  void set_lanes(int lanes) { lanes_ = lanes; }
  /// Has the `size` items of a work-group share each long reduction of the outermost block.
  void share_reductions(int size) { group_size_ = size; }

  /// Has neighbouring scalar loads and stores move as words.
  void pack_accesses() { packs_ = true; }

  /// Says what a variable is in a typical work-group, from here on: see ir::Sample. The first call
  /// starts the record of the kernel's footprint.
  void sample(int variable, const ir::Expr& value);
  /// Leaves the innermost block's loads and stores out of that record.
  void mark_border() { blocks_.back().is_border = true; }
  /// Adds to it what the caller writes by itself: variables that last, and a use of a local array.
  void note_variables(std::int64_t bytes) { variable_bytes_ += bytes; }
  void note_local(const std::string& array, DType dtype, const ir::Expr& position, bool is_store);

  void line(const std::string& statement);
  void open(const std::string& heading);
  /// Opens a block that nothing is hoisted out of, since its loads are in bounds only there.
  void open_guard(const std::string& heading);
  void close();

  /// The name or literal that holds the value.
  std::string value(const ir::Expr& expr);
  /// The same for several, which share their loads and their loops.
  std::vector<std::string> values(const std::vector<ir::Expr>& exprs);
  /// The same with all the lanes, even where they are equal.
  std::string vector(const ir::Expr& expr);
  /// Computes the values, then writes them to a node's memory with as few stores as it can.
  /// `guard`, if any, is a condition for the writing alone.
  void store(int buffer, const std::vector<Store>& stores, const std::string& guard = "");

  /// The statements, indented as a function's body.
  [[nodiscard]] std::string text() const { return blocks_.front().text; }

 private:
  struct Block {
    std::string text{};
    std::unordered_map<int, std::string> variables{};
    std::unordered_map<ir::Expr, std::string> values{};
    bool is_guard = false;
    bool is_border = false;
  };

  [[nodiscard]] int lanes_of(const ir::Expr& expr) const;
  [[nodiscard]] std::size_t home(const ir::Expr& expr) const;
  std::string define(const std::string& type, const std::string& text);
  /// Adds the expression's own operation to the estimate of the kernel's length.
  void count(const ir::Expr& expr);
  std::string compute(const ir::Expr& expr);
  std::string address(const ir::Expr& position);
  void reduce(const ir::Expr& expr);
  void combine_across_group(const ir::Expr& expr, const std::string& total);

  void note(ir::Reference reference);
  void note_registers(const std::vector<ir::Expr>& exprs);
  /// For a vector that moves one element at a time.
  void note_each_lane(const Span& array, const ir::Expr& position, bool is_store);
  /// The text of a load, and the statement for a store. Both are noted.
  std::string read(const Span& span);
  void write(const Span& span, const std::string& value, const std::string& prefix = "");

  void survey(const std::vector<ir::Expr>& exprs);
  Span span(int buffer, DType dtype, const ir::Expr& position, int lanes);
  std::string load(const ir::Expr& expr);
  std::string load_once(const Span& span, const ir::Expr& position, int buffer);
  std::string shuffle(DType dtype, std::vector<std::string> vectors, int width, const Shape& picks);
  bool fills_aligned_vectors(const ir::Expr& load);
  std::string shuffled_load(const ir::Expr& expr, Shape offsets);
  /// Some of `count` neighbouring elements, loaded `width` at a time. No other is read: the last
  /// vector moves back to end with them.
  std::string pick_from_run(const ir::Expr& load, const ir::Expr& first, std::int64_t count,
                            int width, Shape picks);
  std::string gather(const ir::Expr& expr);
  std::optional<std::string> gather_in_word(const ir::Expr& expr);
  std::string gather_words(const ir::Expr& load, const ir::Expr& position, DType word_type);
  std::vector<std::string> lane_positions(const ir::Expr& position);
  bool store_run(int buffer, const std::vector<Store>& stores,
                 const std::vector<std::string>& values);
  bool store_joined(int buffer, const std::vector<Store>& stores,
                    const std::vector<std::string>& values);

  void note_packable(const ir::Expr& load);
  std::optional<std::string> packed_load(const ir::Expr& expr);
  Span words_at(int buffer, DType dtype, const ir::Expr& position, int words);
  void store_packed(int buffer, const std::vector<Store>& stores,
                    const std::vector<std::string>& values);

  Unit& unit_;
  std::vector<Block> blocks_;
  int lanes_ = 1;
  int group_size_ = 0;
  bool packs_ = false;
  /// Null while nothing is recorded.
  std::shared_ptr<const ir::Sample> sample_;
  std::int64_t variable_bytes_ = 0;
  /// The constant offsets, in bytes or elements, at which those values load from each base.
  std::unordered_map<ir::Expr, std::set<std::int64_t>> wanted_bytes_;
  std::unordered_map<ir::Expr, std::set<std::int64_t>> wanted_lanes_;
  /// The reductions in the values being written, so that those over one counter share a loop.
  std::vector<ir::Expr> reductions_;
};

/// Whether a reduction has enough terms for a work-group to share.
bool is_long_reduction(const ir::Expr& expr);

}  // namespace pixweld::codegen
