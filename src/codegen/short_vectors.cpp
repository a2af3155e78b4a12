// Kernels with no branches and no local memory. One launch covers the interior with vectors, where
// there are no border tests, and another covers the frame that is left, pixel by pixel. As two
// kernels, each has all of the device's instructions. Where they don't fit, less is unrolled.
#include "codegen/short_vectors.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "codegen/in_floats.hpp"
#include "codegen/narrow.hpp"
#include "codegen/schedules.hpp"
#include "codegen/tiling.hpp"
#include "ir/cost.hpp"
#include "ir/instructions.hpp"
#include "ir/rewrite.hpp"
#include "kernels/implementation.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;

/// What one launch does.
struct ItemWork {
  Expr count;
  /// Variables 0, 1, ... of the stores, from the item's number.
  ir::Indices place{};
  std::vector<Store> stores{};
  int lanes = 1;
  std::string schedule{};

  [[nodiscard]] Expr item() const { return ir::index(kFirstFreeVariable, count); }
};

/// The pixels that vectors cover.
struct VectorBox {
  Expr top;
  Expr height;
  Expr left;
  Expr width;

  VectorBox(const Inner& inner, int lanes)
      : top(inner.rows.begin),
        height(ir::max(inner.rows.end - top, 0)),
        left(kernels::parts_of(inner.columns.begin, lanes) * lanes),
        width(ir::max(inner.columns.end / lanes - left / lanes, 0) * lanes) {}
};

/// No size is 0 in a launch that runs, which spares each division its tests.
ir::Indices coordinates(const Expr& number, ir::Extents sizes) {
  for (Expr& size : sizes) size = ir::max(size, 1);
  return ir::unflatten(number, sizes);
}

/// Floats pay unless converting to and from them takes longer than it saves.
void prefer_floats(std::vector<Store>& stores, int lanes) {
  std::vector<Expr> integers;
  std::vector<Expr> floats;
  for (const Store& store : stores) {
    integers.push_back(store.value);
    floats.push_back(in_floats(store.value));
  }
  const ir::Lanes vectors{.variable = kLane, .count = lanes};
  if (ir::count_instructions(floats, vectors) >= ir::count_instructions(integers, vectors)) return;
  for (std::size_t i = 0; i < stores.size(); ++i) stores[i].value = floats[i];
}

ItemWork vector_work(const Inner& inner, const VectorBox& box, int lanes) {
  const auto merged = inner.nest.copies > 1 ? merge_copies(inner.nest) : std::nullopt;
  const LoopNest& nest = merged ? *merged : inner.nest;
  const std::int64_t per_pixel = inner.nest.copies / nest.copies;
  const ir::Extents sizes{nest.planes, box.height, box.width / lanes * per_pixel};
  ItemWork work{.count = ir::product(sizes), .lanes = lanes};
  const ir::Indices at = coordinates(work.item(), sizes);
  work.place = {at[0], box.top + at[1], box.left / lanes * per_pixel + at[2]};
  // Counting whole vectors lets the alignment show in every position.
  work.stores = nest.at(ir::index(kPlane, nest.planes), ir::index(kRow, nest.rows),
                        ir::index(kColumn, nest.columns / lanes) * lanes + lane_variable(lanes));
  prefer_floats(work.stores, lanes);
  work.schedule = fmt::format("vectors of {}", lanes);
  return work;
}

/// The row and column of the pixel with this number among those outside the box: first the whole
/// rows above and below it, then the ends of the rows beside it.
ir::Indices outside(const VectorBox& box, const LoopNest& nest, const Expr& number) {
  const Expr in_whole_rows = (nest.rows - box.height) * nest.columns;
  const Expr whole = number < in_whole_rows;
  const Expr rest = ir::max(ir::select(whole, number, number - in_whole_rows), 0);
  const Expr width = ir::max(ir::select(whole, nest.columns, nest.columns - box.width), 1);
  const Expr row = rest / width;
  const Expr column = rest - row * width;
  return {row + ir::select(whole, ir::select(row < box.top, 0, box.height), box.top),
          column + ir::select(whole | (column < box.left), 0, box.width)};
}

/// One pixel, or one of its channels, for each item: outside the box, or else everywhere.
ItemWork pixel_work(LoopNest nest, const std::optional<VectorBox>& box, bool unrolls) {
  nest.store.value = widened(nest.store.value);
  const Expr pixels = nest.rows * nest.columns - (box ? box->height * box->width : Expr(0));
  const ir::Extents sizes{nest.planes, pixels, unrolls ? 1 : nest.copies};
  ItemWork work{.count = ir::product(sizes)};
  const ir::Indices at = coordinates(work.item(), sizes);
  const ir::Indices pixel =
      box ? outside(*box, nest, at[1]) : coordinates(at[1], {nest.rows, nest.columns});
  work.place = {at[0], pixel[0], pixel[1], at[2]};
  const ir::Indices own = ir::indices(nest.extents());
  work.stores = unrolls ? nest.at(own[kPlane], own[kRow], own[kColumn]) : std::vector{nest.store};
  work.schedule = fmt::format("single {}{}", unrolls && nest.copies > 1 ? "pixels" : "elements",
                              box ? " around the vectors" : "");
  return work;
}

ItemWork flat_work(const ir::FlatMap& map) {
  ItemWork work{.count = map.extents[0],
                .stores = {{map.position, map.value}},
                .schedule = "single elements"};
  work.place = {work.item()};
  return work;
}

/// As many as make 16 bytes of the narrowest type that is loaded or stored.
int widest_lanes(const LoopNest& nest) {
  std::size_t narrowest = std::min<std::size_t>(dtype_size(nest.store.value->dtype), 4);
  for (const Expr& load : ir::find_all(nest.store.value, ir::Op::kLoad))
    narrowest = std::min(narrowest, dtype_size(load->dtype));
  return static_cast<int>(16 / narrowest);
}

class VectorPlanner {
 public:
  VectorPlanner(const Unit& blank, const ir::Graph& graph, int id)
      : blank_(blank), graph_(graph), nest_(arrange_loops(graph, id)) {}

  [[nodiscard]] std::vector<Generated> plan(const Tunables& tunables) const {
    if (shares_reductions(nest_, blank_.target())) {
      Unit unit = blank_;
      Generated shared = register_blocks(unit, nest_, tunables);
      if (fits(shared)) return {std::move(shared)};
    }
    if (blank_.target().prefers_float4) {
      const Inner inner(nest_);
      for (int lanes = widest_lanes(nest_); lanes >= 4; lanes /= 2) {
        if (auto launches = in_vectors(inner, lanes); !launches.empty()) return launches;
      }
    }
    if (auto pixels = in_pixels(std::nullopt)) return {std::move(*pixels)};
    return {write(flat_work(ir::flat_map(graph_, graph_[nest_.node])))};
  }

 private:
  [[nodiscard]] bool fits(const Generated& generated) const {
    return broken_limit(generated, blank_.target()).empty();
  }

  [[nodiscard]] std::vector<Generated> in_vectors(const Inner& inner, int lanes) const {
    // Fewer would not pay for a second launch.
    constexpr double kFewestPixels = 256;
    const VectorBox box(inner, lanes);
    const bool covers_all = box.height == nest_.rows && box.width == nest_.columns;
    if (!covers_all && ir::typical_count({nest_.planes, box.height, box.width}) < kFewestPixels)
      return {};
    Generated vectors = write(vector_work(inner, box, lanes));
    if (!fits(vectors)) return {};
    if (covers_all) return {std::move(vectors)};
    std::optional<Generated> frame = in_pixels(box);
    if (!frame) return {};
    return {std::move(vectors), std::move(*frame)};
  }

  [[nodiscard]] std::optional<Generated> in_pixels(const std::optional<VectorBox>& box) const {
    for (const bool unrolls : {true, false}) {
      Generated generated = write(pixel_work(nest_, box, unrolls));
      if (fits(generated)) return generated;
    }
    return std::nullopt;
  }

  [[nodiscard]] Generated write(const ItemWork& work) const {
    constexpr int kGroupItems = 64;
    const std::int64_t items = std::min(kGroupItems, blank_.target().max_group_size);
    Unit unit = blank_;
    Emitter emitter(unit);
    emitter.set_lanes(work.lanes);
    emitter.line(fmt::format("if (get_global_id(0) >= {}) return;", emitter.value(work.count)));
    emitter.line("const int item = get_global_id(0);");
    emitter.bind(kFirstFreeVariable, "item");
    const Expr typical = middle_item(work.count, items);
    emitter.sample(kFirstFreeVariable, typical);
    for (int variable = 0; const Expr& value : work.place) {
      emitter.bind(variable, emitter.value(value));
      emitter.sample(variable++, ir::substitute(value, kFirstFreeVariable, typical));
    }
    emitter.store(nest_.node, work.stores);
    return unit.finish(kMapHeading + emitter.text() + "}\n", {kernels::parts_of(work.count, items)},
                       {items}, work.schedule);
  }

  const Unit& blank_;
  const ir::Graph& graph_;
  LoopNest nest_;
};

}  // namespace

std::vector<Generated> short_vectors(const Unit& blank, const ir::Graph& graph, int id,
                                     const Tunables& tunables) {
  return VectorPlanner(blank, graph, id).plan(tunables);
}

}  // namespace pixweld::codegen
