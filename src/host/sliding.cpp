// Runs a Map that has a window (ir/sliding.hpp). A task walks down a band of rows and keeps the
// sums of the window's columns. The interpreter gives it each row of terms, and takes the sums.
#include "ir/sliding.hpp"

#include <algorithm>

#include "host/interpreter.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

/// The elements from this axis inwards.
std::size_t count_from(const Shape& sizes, std::size_t axis) {
  std::size_t count = 1;
  for (; axis < sizes.size(); ++axis) count *= static_cast<std::size_t>(sizes[axis]);
  return count;
}

/// A row holds all the axes after `y`.
ir::Expr position_in_row(const ir::Extents& extents, int y) {
  const ir::Indices at = ir::indices(extents);
  return ir::flatten({at.begin() + y + 1, at.end()}, {extents.begin() + y + 1, extents.end()});
}

Shape one_row(Shape sizes, int y) {
  std::fill_n(sizes.begin(), y + 1, 1);
  return sizes;
}

Program row_program(const ir::FlatMap& map, int y, const InstructionSet& set) {
  return schedule(map, one_row(typical_sizes(map.extents), y), set);
}

/// `Sum` is unsigned, so that differences may wrap.
template <typename Sum>
class SlidingRoutine final : public Routine {
 public:
  SlidingRoutine(const ir::FlatMap& map, const ir::Window& window, const InstructionSet& set)
      : extents_(map.extents), window_(window), shared_buffers_(unused_buffer(map)) {
    const ir::Extents longer = window.term_extents(extents_);
    terms_ = row_program({.extents = longer,
                          .value = ir::substitute(window.term, ir::indices(longer)),
                          .buffer = shared_buffers_,
                          .position = position_in_row(longer, window.y)},
                         window.y, set);
    ir::FlatMap rest = map;
    const ir::Expr sum = ir::load(shared_buffers_ + 1, window.sum->dtype,
                                  {position_in_row(extents_, window.y)}, window.sum->range);
    rest.value = ir::replace(map.value, {{window.sum, sum}});
    results_ = row_program(rest, window.y, set);
  }

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    const Shape sizes = ir::evaluate(extents_, parameters);
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size <= 0; })) return;
    const auto y = static_cast<std::size_t>(window_.y);
    const std::int64_t rows = sizes[y];
    const auto planes = static_cast<std::int64_t>(count_from(sizes, 0) / count_from(sizes, y));
    // Each band starts by adding up a whole window.
    const std::int64_t height =
        std::max(ceil_div(rows, ceil_div(std::int64_t{thread_count()}, planes)), window_.height);
    const std::int64_t bands = ceil_div(rows, height);
    share(planes * bands, [&](Tasks& tasks) {
      while (const auto task = tasks.next()) {
        Shape corner(sizes.size(), 0);
        std::int64_t plane = *task / bands;
        for (std::size_t axis = y; axis-- > 0; plane /= sizes[axis])
          corner[axis] = plane % sizes[axis];
        corner[y] = *task % bands * height;
        run_band(buffers, parameters, one_row(sizes, window_.y), corner,
                 std::min(corner[y] + height, rows));
      }
    });
  }

 private:
  void run_band(std::span<std::byte* const> shared, std::span<const ir::Scalar> parameters,
                const Shape& row, Shape corner, std::int64_t bottom) const {
    Shape longer = row;
    longer[static_cast<std::size_t>(window_.x)] += window_.width - 1;
    std::vector<Sum> terms(count_from(longer, 0));
    std::vector<Sum> columns(terms.size());
    std::vector<Sum> sums(count_from(row, 0));
    std::vector<std::byte*> buffers(shared.begin(), shared.begin() + shared_buffers_);
    buffers.push_back(reinterpret_cast<std::byte*>(terms.data()));
    buffers.push_back(reinterpret_cast<std::byte*>(sums.data()));
    Interpreter term_maker(terms_, buffers, parameters);
    Interpreter result_maker(results_, buffers, parameters);

    std::int64_t& current = corner[static_cast<std::size_t>(window_.y)];
    const auto take_row = [&](std::int64_t number, auto combine) {
      current = number;
      term_maker.run(corner, longer, 0, terms_.shape.blocks_in(longer));
      std::ranges::transform(columns, terms, columns.begin(), combine);
    };
    const std::int64_t top = current;
    for (std::int64_t y = top; y < top + window_.height - 1; ++y) take_row(y, std::plus());
    for (std::int64_t y = top; y < bottom; ++y) {
      take_row(y + window_.height - 1, std::plus());
      slide_across(row, columns, sums);
      current = y;
      result_maker.run(corner, row, 0, results_.shape.blocks_in(row));
      take_row(y, std::minus());
    }
  }

  void slide_across(const Shape& row, const std::vector<Sum>& columns,
                    std::vector<Sum>& sums) const {
    const auto x = static_cast<std::size_t>(window_.x);
    const std::size_t length = count_from(row, x);
    const std::size_t step = count_from(row, x + 1);
    const std::size_t reach = static_cast<std::size_t>(window_.width - 1) * step;
    for (std::size_t line = 0; line < sums.size() / length; ++line) {
      const Sum* const from = columns.data() + line * (length + reach);
      Sum* const to = sums.data() + line * length;
      for (std::size_t channel = 0; channel < step; ++channel) {
        Sum total = 0;
        for (std::size_t i = channel; i < reach; i += step) total += from[i];
        for (std::size_t i = channel; i < length; i += step) {
          total += from[i + reach];
          to[i] = total;
          total -= from[i];
        }
      }
    }
  }

  ir::Extents extents_;
  ir::Window window_;
  /// The caller's buffers that the Map may name. A row of terms and one of sums follow them.
  int shared_buffers_;
  Program terms_;
  Program results_;
};

}  // namespace

std::unique_ptr<Routine> prepare_sliding(const ir::FlatMap& map, const InstructionSet& set) {
  const std::optional<ir::Window> window = ir::find_window(map.value);
  if (!window) return nullptr;
  if (window->sum->dtype == DType::kInt32)
    return std::make_unique<SlidingRoutine<std::uint32_t>>(map, *window, set);
  return std::make_unique<SlidingRoutine<std::uint64_t>>(map, *window, set);
}

}  // namespace pixweld::host
