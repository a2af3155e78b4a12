// Fine-grained shared virtual memory, which the host and kernels use at the same time, with no
// mapping. Each sees the other's writes once a command is queued or has ended.
#pragma once

#include <cstddef>
#include <memory>

#include "base/storage.hpp"
#include "opencl/objects.hpp"

namespace pixweld::opencl {

bool has_fine_grained_svm(_cl_device_id* device);

/// Uninitialised. `size` is not 0. The context outlives the memory, and the memory outlives the
/// commands that use it.
std::shared_ptr<HostData> allocate_svm(const Context& context, std::size_t size);

}  // namespace pixweld::opencl
