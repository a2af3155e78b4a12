// The environment's overrides of what a device reports.
#include <algorithm>
#include <array>
#include <charconv>

#include "base/check.hpp"
#include "base/environment.hpp"
#include "opencl/devices.hpp"

namespace pixweld::opencl {
namespace {

ir::Overlap parse_overlap(const std::string& name, const Description& device) {
  if (name == "none") return ir::Overlap::kNone;
  if (name == "queues") return ir::Overlap::kQueues;
  if (name != "out_of_order") {
    refuse("PIXWELD_OVERLAP must be none, queues or out_of_order, got '{}'", name);
  }
  if (!device.has_out_of_order_queues) {
    refuse("PIXWELD_OVERLAP: {} has no out-of-order queues", device.info.name);
  }
  return ir::Overlap::kOutOfOrder;
}

bool parse_replay(const std::string& value, const Description& device) {
  if (value != "0" && value != "1") refuse("PIXWELD_REPLAY must be 0 or 1, got '{}'", value);
  if (value == "1" && !device.has_command_buffers) {
    refuse("PIXWELD_REPLAY: {} has no command buffers of a version from 0.9.0 to 0.9.7",
           device.info.name);
  }
  return value == "1";
}

}  // namespace

ir::Target current_target(const Description& device) {
  ir::Target target = device.target;
  if (const std::string schedule = environment("PIXWELD_SCHEDULE"); !schedule.empty()) {
    if (schedule != "gpu" && schedule != "cpu") {
      refuse("PIXWELD_SCHEDULE must be gpu or cpu, got '{}'", schedule);
    }
    target.kind = schedule == "gpu" ? ir::DeviceKind::kGpu : ir::DeviceKind::kCpu;
  }
  if (const std::string lanes = environment("PIXWELD_VECTOR_LANES"); !lanes.empty()) {
    if (lanes != "4" && lanes != "8" && lanes != "16") {
      refuse("PIXWELD_VECTOR_LANES must be 4, 8 or 16, got '{}'", lanes);
    }
    set_vector_lanes(target, std::stoi(lanes));
  }
  if (const std::string units = environment("PIXWELD_MATRIX_UNITS"); !units.empty()) {
    constexpr std::array kNames{"none", "emulated", "warp", "warp_group"};
    const auto* const found = std::ranges::find(kNames, units);
    if (found == kNames.end()) {
      refuse("PIXWELD_MATRIX_UNITS must be none, emulated, warp or warp_group, got '{}'", units);
    }
    target.matrix_units = static_cast<ir::MatrixUnits>(found - kNames.begin());
  }
  if (const std::string overlap = environment("PIXWELD_OVERLAP"); !overlap.empty()) {
    target.overlap = parse_overlap(overlap, device);
  }
  if (const std::string replay = environment("PIXWELD_REPLAY"); !replay.empty()) {
    target.replays_launches = parse_replay(replay, device);
  }
  if (const std::string limit = environment("PIXWELD_MAX_BUFFER_BYTES"); !limit.empty()) {
    std::int64_t bytes = 0;
    const char* const end = limit.data() + limit.size();
    if (std::from_chars(limit.data(), end, bytes).ptr != end || bytes < 1) {
      refuse("PIXWELD_MAX_BUFFER_BYTES must be a positive number of bytes, got '{}'", limit);
    }
    target.max_buffer_bytes = std::min(target.max_buffer_bytes, bytes);
  }
  return target;
}

}  // namespace pixweld::opencl
