// Where a band's rows lie in a tensor's bytes.
#pragma once

#include <cstddef>
#include <memory>

#include "base/storage.hpp"
#include "passes/bands.hpp"

namespace pixweld::api {

/// A tensor as [planes, rows, bytes], with the axis that is cut in the middle.
struct BandLayout {
  explicit BandLayout(const passes::Cut& cut);

  /// In one plane.
  [[nodiscard]] std::size_t bytes(std::int64_t rows) const {
    return static_cast<std::size_t>(rows) * row_bytes;
  }
  /// Copies `rows` between two buffers, each of which holds a window that includes them.
  void copy(const passes::Rows& rows, const std::byte* from, const passes::Rows& from_window,
            std::byte* to, const passes::Rows& to_window) const;

  std::size_t planes = 1;
  std::size_t row_bytes;
};

inline passes::Rows all_rows(const passes::Cut& cut) { return {.first = 0, .end = cut.rows()}; }

/// The window's rows: in place if they lie together, and otherwise a copy.
std::shared_ptr<const HostData> part_of(const std::shared_ptr<const HostData>& whole,
                                        const passes::Cut& cut, const passes::Rows& window);

}  // namespace pixweld::api
