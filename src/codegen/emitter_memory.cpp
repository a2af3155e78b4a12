// The Emitter's loads and stores: whole vectors where lanes are neighbours, and shuffles where they
// are a few apart.
#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "base/check.hpp"
#include "codegen/emitter.hpp"
#include "codegen/syntax.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using ir::Op;

constexpr std::int64_t kMaxShuffledStride = 4;

std::string clang_shuffle(const std::string& a, const std::string& b, const Shape& picks) {
  std::string text = fmt::format("__builtin_shufflevector({}, {}", a, b);
  for (const std::int64_t pick : picks) text += fmt::format(", {}", pick);
  return text + ")";
}

/// Where each value is a long, thin chain, as a tone curve is: the chains' parts, step by step side
/// by side. A CPU looks too few instructions ahead to overlap chains that follow one another.
std::vector<Expr> interleaved_chains(const std::vector<Expr>& values) {
  constexpr std::size_t kLongChain = 32;
  // Wider ones would not fit the registers side by side.
  constexpr std::size_t kWidestChain = 2;
  std::vector<Expr> operands;
  for (const Expr& value : values) std::ranges::copy(value->operands, std::back_inserter(operands));
  std::vector<Expr> parts;
  std::unordered_map<Expr, std::size_t> depths;
  std::size_t longest = 0;
  ir::visit(operands, [&](const Expr& part) {
    if (!part->reads_memory) return;
    std::size_t depth = 1;
    for (const Expr& operand : part->operands) depth = std::max(depth, depths[operand] + 1);
    longest = std::max(longest, depths[part] = depth);
    parts.push_back(part);
  });
  if (longest < kLongChain || parts.size() > kWidestChain * values.size() * longest) return {};
  std::ranges::stable_sort(parts, {}, [&](const Expr& part) { return depths.at(part); });
  return parts;
}

}  // namespace

std::optional<Shape> lane_offsets(const Expr& position, int lanes) {
  Shape offsets(static_cast<std::size_t>(lanes));
  for (const auto& [atom, factor] : ir::to_linear(position).terms) {
    if (!ir::depends_on(atom, kLane)) continue;
    if (atom->variables.size() > 1 || atom->reads_memory) return std::nullopt;
    for (int lane = 0; lane < lanes; ++lane) {
      const auto offset = ir::as_integer(at_lane(atom, lane) - at_lane(atom, 0));
      if (!offset) return std::nullopt;
      offsets[static_cast<std::size_t>(lane)] += *offset * factor;
    }
  }
  const auto [low, high] = std::ranges::minmax(offsets);
  return high - low < kMaxShuffledStride * lanes ? std::optional(offsets) : std::nullopt;
}

std::string Emitter::address(const Expr& position) {
  // With the constant kept apart, neighbouring accesses share the rest.
  const auto [base, offset] = ir::split_offset(position);
  if (offset == 0 || base == 0) return value(position);
  return fmt::format("{} {} {}", value(base), offset < 0 ? '-' : '+', std::abs(offset));
}

Span Emitter::span(int buffer, DType dtype, const Expr& position, int lanes) {
  Span result = unit_.buffer(buffer, dtype);
  result.position = address(position);
  result.lanes = lanes;
  result.aligned = lanes <= 16 && ir::known_alignment(position) % lanes == 0;
  result.reference = reference_to(result, position);
  return result;
}

std::string Emitter::load_once(const Span& span, const Expr& position, int buffer) {
  const Expr key = ir::load(buffer, span.dtype, {position, span.lanes});
  std::string& name = blocks_.back().values[key];
  if (name.empty()) name = define(value_type(span.dtype, span.lanes), read(span));
  return name;
}

std::string Emitter::load(const Expr& expr) {
  const Expr& position = expr->operands[0];
  const int lanes = lanes_of(expr);
  std::optional<std::string> text;
  if (packs_) text = packed_load(expr);
  if (!text && (lanes == 1 || ir::stride_along(position, kLane) == 1)) {
    text = read(span(expr->id, expr->dtype, at_lane(position, 0), lanes));
  }
  if (!text && (unit_.target().kind == ir::DeviceKind::kCpu || unit_.target().prefers_float4 ||
                fills_aligned_vectors(expr))) {
    if (const auto offsets = lane_offsets(position, lanes)) text = shuffled_load(expr, *offsets);
  }
  return define(value_type(expr->dtype, lanes), text ? *text : gather(expr));
}

// As all the channels of neighbouring pixels do. One element at a time, each load would touch all
// of their cache lines again.
bool Emitter::fills_aligned_vectors(const Expr& load) {
  const Expr base = ir::split_offset(load->operands[0]).first;
  const std::set<std::int64_t>& wanted = wanted_lanes_[ir::load(load->id, load->dtype, {base})];
  const std::int64_t count = std::ssize(wanted);
  return count > 1 && ir::stride_along(base, kLane) == count &&
         *wanted.rbegin() - *wanted.begin() == count - 1 &&
         ir::known_alignment(at_lane(base, 0) + *wanted.begin()) % lanes_ == 0;
}

std::string Emitter::shuffle(DType dtype, std::vector<std::string> vectors, int width,
                             const Shape& picks) {
  if (!unit_.target().has_clang_vectors) {
    std::vector<std::string> lanes;
    for (const std::int64_t pick : picks) {
      lanes.push_back(
          lane_of(vectors[static_cast<std::size_t>(pick / width)], static_cast<int>(pick % width)));
    }
    return vector_of(dtype, lanes);
  }
  // A shuffle takes two vectors, so more are joined in pairs first.
  for (; vectors.size() > 2; width *= 2) {
    std::vector<std::string> joined;
    for (std::size_t i = 0; i < vectors.size(); i += 2) {
      const bool alone = i + 1 == vectors.size();
      Shape all(static_cast<std::size_t>(2 * width), -1);
      std::iota(all.begin(), alone ? all.begin() + width : all.end(), 0);
      joined.push_back(clang_shuffle(vectors[i], vectors[alone ? i : i + 1], all));
    }
    vectors = std::move(joined);
  }
  return clang_shuffle(vectors.front(), vectors.back(), picks);
}

std::string Emitter::shuffled_load(const Expr& expr, Shape offsets) {
  const Expr first = at_lane(expr->operands[0], 0);
  auto [low, high] = std::ranges::minmax(offsets);
  // Where all the channels of these pixels are wanted, they share their loads.
  const auto [base, own] = ir::split_offset(expr->operands[0]);
  const std::set<std::int64_t>& wanted = wanted_lanes_[ir::load(expr->id, expr->dtype, {base})];
  const std::int64_t stride = ir::stride_along(base, kLane).value_or(0);
  if (stride > 1 && !wanted.empty()) {
    const std::int64_t window = own - (own - *wanted.begin()) % stride;
    low += *wanted.lower_bound(window) - own;
    high += *std::prev(wanted.lower_bound(window + stride)) - own;
  }

  const std::int64_t count = high - low + 1;
  const bool one_wide = unit_.target().has_clang_vectors && count % lanes_ == 0 &&
                        count <= kMaxShuffledStride * lanes_ && expr->dtype != DType::kFloat16 &&
                        expr->dtype != DType::kBool;
  const int width = static_cast<int>(
      one_wide ? count
               : std::min<std::int64_t>(lanes_, std::bit_floor(static_cast<std::uint64_t>(count))));
  if (width == 1) return gather(expr);
  for (std::int64_t& pick : offsets) pick -= low;
  return pick_from_run(expr, first + low, count, width, std::move(offsets));
}

std::string Emitter::pick_from_run(const Expr& load, const Expr& first, std::int64_t count,
                                   int width, Shape picks) {
  std::vector<std::string> vectors;
  for (std::int64_t start = 0; start < count; start += width) {
    const Expr position = first + std::min(start, count - width);
    vectors.push_back(load_once(span(load->id, load->dtype, position, width), position, load->id));
  }
  const std::int64_t last = static_cast<std::int64_t>(vectors.size() - 1) * width;
  for (std::int64_t& pick : picks) pick += pick >= last ? last + width - count : 0;
  return shuffle(load->dtype, vectors, width, picks);
}

// Writes whole vectors if together the stores' lanes fill a run of memory, as the channels of
// neighbouring pixels do.
bool Emitter::store_run(int buffer, const std::vector<Store>& stores,
                        const std::vector<std::string>& values) {
  const Expr first = at_lane(stores[0].position, 0);
  const auto count = static_cast<std::int64_t>(stores.size()) * lanes_;
  Shape picks(static_cast<std::size_t>(count), -1);
  for (std::int64_t pick = 0; pick < count; ++pick) {
    const Expr& position = stores[static_cast<std::size_t>(pick / lanes_)].position;
    const auto offset = ir::as_integer(at_lane(position, static_cast<int>(pick % lanes_)) - first);
    if (!offset || *offset < 0 || *offset >= count) return false;
    picks[static_cast<std::size_t>(*offset)] = pick;
  }
  const DType dtype = stores[0].value->dtype;
  const bool one_wide =
      unit_.target().has_clang_vectors && dtype != DType::kFloat16 && dtype != DType::kBool;
  const std::int64_t width = one_wide ? count : lanes_;
  for (std::int64_t start = 0; start < count; start += width) {
    const Shape part(picks.begin() + start, picks.begin() + start + width);
    write(span(buffer, dtype, first + start, static_cast<int>(width)),
          shuffle(dtype, values, lanes_, part));
  }
  return true;
}

// The same for a GPU's scalars, which are worth joining only where they make one aligned vector.
bool Emitter::store_joined(int buffer, const std::vector<Store>& stores,
                           const std::vector<std::string>& values) {
  const auto count = static_cast<int>(stores.size());
  const Expr& first = stores[0].position;
  const DType dtype = stores[0].value->dtype;
  if (unit_.target().kind != ir::DeviceKind::kGpu || lanes_ != 1 || (count != 2 && count != 4) ||
      dtype == DType::kBool || ir::known_alignment(first) % count != 0)
    return false;
  for (int place = 0; const Store& one : stores) {
    if (ir::as_integer(one.position - first) != place++) return false;
  }
  write(span(buffer, dtype, first, count),
        define(value_type(dtype, count), vector_of(dtype, values)));
  return true;
}

void Emitter::survey(const std::vector<Expr>& exprs) {
  note_registers(exprs);
  reductions_.clear();
  wanted_bytes_.clear();
  wanted_lanes_.clear();
  ir::visit(exprs, [&](const Expr& part) {
    if (part->op == Op::kReduce) reductions_.push_back(part);
    if (part->op != Op::kLoad || part->id < 0) return;
    if (packs_) return note_packable(part);
    const auto [base, offset] = ir::split_offset(part->operands[0]);
    wanted_lanes_[ir::load(part->id, part->dtype, {base})].insert(offset);
  });
}

std::vector<std::string> Emitter::values(const std::vector<Expr>& exprs) {
  survey(exprs);
  std::vector<std::string> names;
  for (const Expr& expr : exprs) names.push_back(value(expr));
  return names;
}

void Emitter::store(int buffer, const std::vector<Store>& stores, const std::string& guard) {
  const DType dtype = stores[0].value->dtype;
  std::vector<Expr> exprs;
  for (const Store& one : stores) exprs.push_back(one.value);
  survey(exprs);
  if (unit_.target().kind == ir::DeviceKind::kCpu && lanes_ > 1 && stores.size() > 1 &&
      reductions_.empty()) {
    for (const Expr& part : interleaved_chains(exprs)) value(part);
  }
  std::vector<std::string> values;
  for (const Store& one : stores) {
    count(ir::store_cost(one.position, one.value));
    // The store rounds to float16 by itself.
    const bool rounds = dtype == DType::kFloat16 && one.value->op == Op::kCast &&
                        one.value->operands[0]->dtype == DType::kFloat32;
    const Expr stored = rounds ? one.value->operands[0] : one.value;
    const bool named = lanes_of(stored) == lanes_ && stored->op != Op::kConstant;
    values.push_back(named ? value(stored) : define(value_type(dtype, lanes_), vector(stored)));
  }
  if (packs_) return store_packed(buffer, stores, values);
  if (guard.empty() && store_joined(buffer, stores, values)) return;

  const bool whole = lanes_ == 1 || ir::stride_along(stores[0].position, kLane) == 1;
  if (!whole && store_run(buffer, stores, values)) return;
  const std::string prefix = guard.empty() ? "" : fmt::format("if ({}) ", guard);
  for (std::size_t i = 0; i < stores.size(); ++i) {
    if (whole) {
      write(span(buffer, dtype, at_lane(stores[i].position, 0), lanes_), values[i], prefix);
      continue;
    }
    Span one = unit_.buffer(buffer, dtype);
    note_each_lane(one, stores[i].position, true);
    int lane = 0;
    for (const std::string& position : lane_positions(stores[i].position)) {
      one.position = position;
      line(store_text(unit_, one, (dtype == DType::kBool ? "-" : "") + lane_of(values[i], lane++)));
    }
  }
}

}  // namespace pixweld::codegen
