// The OpenCL devices of this machine, and what each can do.
#pragma once

#include <string>
#include <vector>

#include "ir/target.hpp"
#include "pixweld/device.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): OpenCL's own names.
struct _cl_platform_id;
struct _cl_device_id;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace pixweld::opencl {

struct Description {
  _cl_platform_id* platform = nullptr;
  _cl_device_id* id = nullptr;
  /// For some of a device's compute units (sub_devices.hpp), that device.
  const Description* whole = nullptr;
  DeviceInfo info;
  /// Other text that people know it by, such as its vendor and its driver's short name.
  std::string aliases;
  /// As the device reports itself. Compile for current_target().
  ir::Target target;
  std::string build_options;
  /// Changes whenever a program's binary might: with the device, the platform or the driver.
  std::string binary_format;
  std::size_t max_buffer_bytes = 0;
  /// Whether kernels read host memory in place, and the alignment that it needs.
  bool shares_host_memory = false;
  std::size_t host_alignment = 4096;
  /// Whether two threads build two programs sooner than one thread does.
  bool builds_in_parallel = false;
  /// Whether kernels may run on several queues at the same time.
  bool overlaps_queues = false;
  /// Whether a command may stay on the host until its queue is flushed.
  bool needs_flushes = true;
  /// What the driver offers. `target` says which of it pays.
  bool has_out_of_order_queues = false;
  bool has_command_buffers = false;
  /// Whether its worker threads should each be given a core (pin_workers.hpp).
  bool pins_workers = false;
  /// Whether it is a simulator that reports accesses outside a buffer.
  bool checks_bounds = false;
  /// Where its assembly comes from: its own binaries, or ocloc, which knows it by this name.
  bool has_ptx_binaries = false;
  std::string ocloc_product{};
};

/// Every device that can compile and run kernels. Empty where there is no loader or no driver.
const std::vector<Description>& descriptions();

/// Sets a CPU's vector width, and the number of registers that goes with it.
void set_vector_lanes(ir::Target& target, int lanes);

/// The device's target under the environment's present overrides, such as PIXWELD_SCHEDULE, which
/// let tests run any schedule on any device. docs/building.md lists them.
ir::Target current_target(const Description& device);

}  // namespace pixweld::opencl
