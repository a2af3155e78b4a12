// NVIDIA's driver compiles source for sm_90, which lacks wgmma, but its binaries are PTX text and
// may name sm_90a. So a kernel holds such instructions as comments that start "//sm_90a ", and is
// built a second time from its PTX, with those marks taken away.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace pixweld::opencl {

bool has_deferred_instructions(std::string_view source);
/// Throws a BuildError if the binary is not PTX for sm_90 that has kept its comments.
std::vector<std::byte> enable_deferred_instructions(const std::vector<std::byte>& binary);

}  // namespace pixweld::opencl
