#pragma once

#include "opencl/devices.hpp"

namespace pixweld::opencl {

/// `count` of a device's compute units, from `first` on, as a device of their own. Refuses a device
/// that cannot be divided, and units that are not one of its equal parts. `whole` outlives it.
Description describe_part(const Description& whole, int first, int count);

}  // namespace pixweld::opencl
