#include "codegen/row_vectors.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "codegen/narrow.hpp"
#include "ir/cost.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"
#include "ir/stencil.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;
using kernels::parts_of;

/// As many lanes as fill a register with the narrowest type, or two with the widest; or
/// else the `tuned` number, if that is not 0.
int choose_lanes(const LoopNest& nest, std::int64_t granule, const ir::Target& target, int tuned) {
  constexpr int kStandard = 16;
  constexpr int kMost = 64;
  if (!target.has_clang_vectors) return kStandard;
  const int register_bytes = 4 * target.vector_lanes;
  int narrowest = 4;
  int widest = 1;
  bool plain = true;
  const Expr column = ir::index(kColumn, nest.columns) * granule + lane_variable(kStandard);
  const Expr value = narrowed(
      nest.at(ir::index(kPlane, nest.planes), ir::index(kRow, nest.rows), column)[0].value);
  ir::visit(value, [&](const Expr& part) {
    if (!ir::depends_on(part, kLane) || !part->reads_memory || part->dtype == DType::kBool) return;
    const int size = static_cast<int>(dtype_size(part->dtype));
    narrowest = std::min(narrowest, size);
    widest = std::max(widest, size);
    plain = plain && part->dtype != DType::kFloat16 &&
            (part->op != ir::Op::kLoad || lane_offsets(part->operands[0], kStandard));
  });
  int lanes = plain ? std::clamp(std::min(register_bytes / narrowest, 2 * register_bytes / widest),
                                 kStandard, kMost)
                    : kStandard;
  if (plain && tuned != 0) lanes = tuned;
  while (lanes > kStandard && 2 * lanes > ir::typical(nest.columns)) lanes /= 2;
  return lanes;
}

}  // namespace

void write_row(Emitter& emitter, const LoopNest& nest, const Expr& begin, const Expr& end,
               const ir::Target& target, int tuned_lanes) {
  const ir::Interior inner = ir::interior(nest.store.value, kColumn, nest.columns);
  LoopNest plain = nest;
  plain.store.value = inner.value;
  const std::optional<LoopNest> merged = nest.copies > 1 ? merge_copies(plain) : std::nullopt;
  const std::int64_t scale = merged ? nest.copies : 1;
  plain = merged.value_or(plain);
  // Vectors start where a subsampled plane's element does.
  const std::int64_t granule = merged ? 1 : divisor_of(inner.value, kColumn);
  const int lanes = choose_lanes(plain, granule, target, tuned_lanes);
  const Expr first = parts_of(ir::max(begin, inner.begin), granule) * granule;
  const Expr last = ir::min(end, inner.end) / granule * granule;
  const Expr has_vectors = (last - first) * scale >= lanes;
  const Expr plane = ir::index(kPlane, nest.planes);
  const Expr row = ir::index(kRow, nest.rows);

  if (ir::as_integer(has_vectors) != 0) {
    // The last vector moves back to end with the interior.
    const std::string from = emitter.value(first * scale / granule);
    const std::string to = emitter.value(last * scale / granule);
    const std::string stop =
        emitter.value(ir::select(has_vectors, last * scale / granule, first * scale / granule));
    emitter.open_guard(fmt::format("if ({} < {})", from, stop));
    emitter.open(
        fmt::format("for (int start = {}; start < {}; start += {})", from, to, lanes / granule));
    emitter.line(fmt::format("const int x = MIN(start, {} - {});", to, lanes / granule));
    emitter.bind(kColumn, "x");
    emitter.bind(kLane, "");
    emitter.set_lanes(lanes);
    std::vector<Store> stores =
        plain.at(plane, row, ir::index(kColumn, plain.columns) * granule + lane_variable(lanes));
    for (Store& store : stores) store.value = narrowed(store.value);
    emitter.store(nest.node, stores);
    emitter.set_lanes(1);
    emitter.close();
    emitter.close();
  }
  if (ir::as_integer(has_vectors) == 1 && first == begin && last == end) return;

  const Expr skipped = ir::select(has_vectors, last - first, 0);
  const std::string gap_start = emitter.value(first);
  const std::string gap = emitter.value(skipped);
  emitter.open_guard(fmt::format("for (int step = {}; step < {}; ++step)", emitter.value(begin),
                                 emitter.value(end - skipped)));
  emitter.line(fmt::format("const int x = step < {} ? step : step + {};", gap_start, gap));
  emitter.bind(kColumn, "x");
  emitter.store(nest.node, nest.at(plane, row, ir::index(kColumn, nest.columns)));
  emitter.close();
}

}  // namespace pixweld::codegen
