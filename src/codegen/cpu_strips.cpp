#include "codegen/cpu_strips.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace pixweld::codegen {
namespace {

constexpr std::int64_t kItemsPerCore = 8;
// Less work than this isn't worth waking a second core for.
constexpr double kWorkPerItem = 30000;

}  // namespace

using ir::Expr;

std::int64_t cpu_items(double work, const ir::Target& target) {
  const auto most = static_cast<double>(kItemsPerCore * target.compute_units);
  return static_cast<std::int64_t>(std::clamp(work / kWorkPerItem, 1.0, most));
}

std::vector<std::int64_t> cpu_item_choices(const ir::Target& target) {
  const std::int64_t cores = target.compute_units;
  return {1, cores, 2 * cores, 4 * cores, 8 * cores, 16 * cores, 32 * cores};
}

std::vector<std::int64_t> cpu_lane_choices(const ir::Target& target) {
  if (!target.has_clang_vectors) return {0};
  return {0, 16, 32, 64};
}

void open_strips(Emitter& emitter, int variable, const Expr& strips, const Expr& share) {
  emitter.line(fmt::format("const int first = get_global_id(0) * {};", emitter.value(share)));
  emitter.line(fmt::format("const int last = first + MIN({}, {} - first);", emitter.value(share),
                           emitter.value(strips)));
  emitter.open("for (int strip = first; strip < last; ++strip)");
  emitter.bind(variable, "strip");
}

}  // namespace pixweld::codegen
