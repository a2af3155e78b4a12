#pragma once

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pixweld {

struct DeviceInfo {
  /// Selects it as CompileOptions::device.
  int index = 0;
  std::string name;
  /// "gpu", "cpu", "accelerator" or "host".
  std::string type;
  std::string platform;
  std::string driver;
  int compute_units = 0;
  std::int64_t memory_bytes = 0;
};

/// Every OpenCL device, then the host executor, which is always there.
std::vector<DeviceInfo> devices();

namespace detail {

/// The device that a name selects, as CompileOptions::device. Several, as in "cpu+gpu", are
/// refused.
DeviceInfo find_device(const std::string& name);

/// All that the compiler knows about an OpenCL device, as one line of JSON; empty for the host.
/// In a file, it serves as CompileOptions::limits on another machine.
std::string device_limits(const DeviceInfo& device);

}  // namespace detail

}  // namespace pixweld
#pragma GCC visibility pop
