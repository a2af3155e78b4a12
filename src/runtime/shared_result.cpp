#include "runtime/shared_result.hpp"

#include "base/types.hpp"

namespace pixweld::runtime {

opencl::Buffer SharedResult::part(const opencl::Context& context, std::size_t offset,
                                  std::size_t size) {
  const std::lock_guard lock(mutex_);
  auto whole = buffers_.find(context.get());
  if (whole == buffers_.end()) {
    // Integrated GPUs copy unless the size is whole cache lines, as the allocation's is.
    const auto lines = round_up(static_cast<std::int64_t>(data_->size()), 64);
    const std::span memory(data_->data(), static_cast<std::size_t>(lines));
    whole = buffers_.emplace(context.get(), opencl::Buffer::wrap(context, memory, true)).first;
  }
  return whole->second.part(offset, size);
}

}  // namespace pixweld::runtime
