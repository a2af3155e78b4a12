// Shared virtual memory. The host and kernels use the fine-grained kinds at the same time, with no
// mapping, and each sees the other's writes once a command is queued or has ended. The host uses
// the coarse-grained kind only while it is mapped, and kernels only while it is not.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "base/storage.hpp"
#include "opencl/objects.hpp"
#include "pixweld/shared_memory.hpp"

namespace pixweld::opencl {

/// Nothing for a device without such memory.
std::optional<Sharing> best_sharing(_cl_device_id* device);

/// Uninitialised. `size` is not 0. The context outlives the memory, and the memory outlives the
/// commands that use it.
std::shared_ptr<HostData> allocate_svm(const Context& context, std::size_t size,
                                       Sharing sharing = Sharing::kFine);

/// Each queues a command for one allocation.
void map_svm(const Queue& queue, HostData& memory);
void unmap_svm(const Queue& queue, HostData& memory);

void set_svm_argument(Kernel& kernel, std::size_t index, const void* address);
/// Names all the allocations that the kernel may reach through pointers that it finds in memory.
void set_reachable_svm(Kernel& kernel, std::span<void* const> allocations);

}  // namespace pixweld::opencl
