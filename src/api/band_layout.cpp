#include "api/band_layout.hpp"

#include <cstring>

#include "runtime/plan_values.hpp"

namespace pixweld::api {

using passes::Rows;

BandLayout::BandLayout(const passes::Cut& cut) : row_bytes(dtype_size(cut.dtype)) {
  for (int axis = 0; axis < std::ssize(cut.shape); ++axis) {
    const auto size = static_cast<std::size_t>(cut.shape[runtime::at(axis)]);
    if (axis < cut.axis) planes *= size;
    if (axis > cut.axis) row_bytes *= size;
  }
}

void BandLayout::copy(const Rows& rows, const std::byte* from, const Rows& from_window,
                      std::byte* to, const Rows& to_window) const {
  for (std::size_t plane = 0; plane < planes; ++plane) {
    const auto offset = [&](const Rows& window) {
      return plane * bytes(window.count()) + bytes(rows.first - window.first);
    };
    std::memcpy(to + offset(to_window), from + offset(from_window), bytes(rows.count()));
  }
}

std::shared_ptr<const HostData> part_of(const std::shared_ptr<const HostData>& whole,
                                        const passes::Cut& cut, const Rows& window) {
  const BandLayout layout(cut);
  const std::size_t size = layout.planes * layout.bytes(window.count());
  if (layout.planes == 1) {
    return std::make_shared<HostData>(runtime::routine_address(*whole) + layout.bytes(window.first),
                                      size, whole);
  }
  const std::shared_ptr<HostData> part = HostData::allocate(size);
  layout.copy(window, whole->data(), all_rows(cut), part->data(), window);
  return part;
}

}  // namespace pixweld::api
