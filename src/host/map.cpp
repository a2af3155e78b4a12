// Runs a Map, spreading its blocks over the threads.
#include <algorithm>

#include "host/interpreter.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

/// The least work that is worth handing to another thread.
constexpr double kTaskCycles = 30000;
/// Long tasks keep threads on separate pages, and this many still even out their loads.
constexpr std::int64_t kTasksPerThread = 8;

class MapRoutine final : public Routine {
 public:
  MapRoutine(const ir::FlatMap& map, const InstructionSet& set)
      : extents_(map.extents), program_(schedule(map, typical_sizes(map.extents), set)) {}

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    const Shape sizes = ir::evaluate(extents_, parameters);
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size <= 0; })) return;
    const Shape corner(sizes.size(), 0);
    const std::int64_t blocks = program_.shape.blocks_in(sizes);
    const std::int64_t grain = std::max(static_cast<std::int64_t>(kTaskCycles / program_.cycles),
                                        ceil_div(blocks, kTasksPerThread * thread_count()));
    share(ceil_div(blocks, grain), [&](Tasks& tasks) {
      Interpreter interpreter(program_, buffers, parameters);
      while (const auto task = tasks.next()) {
        interpreter.run(corner, sizes, *task * grain, std::min(blocks, (*task + 1) * grain));
      }
    });
  }

 private:
  ir::Extents extents_;
  Program program_;
};

}  // namespace

std::unique_ptr<Routine> prepare_map(const ir::FlatMap& map, const InstructionSet& set) {
  if (auto sliding = prepare_sliding(map, set)) return sliding;
  return std::make_unique<MapRoutine>(merge_axes(map), set);
}

}  // namespace pixweld::host
