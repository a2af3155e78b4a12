#include "runtime/small_results.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace pixweld::runtime {

void SmallResults::add(const std::shared_ptr<const Block>& block, std::size_t size) {
  results_.push_back({.block = block, .size = size});
}

void SmallResults::read(Memory& memory, const opencl::Queue& queue, const Block& block,
                        std::span<std::byte> destination) {
  const std::lock_guard lock(mutex_);
  if (!fetched_) fetch(memory, queue);
  const auto found = std::ranges::find_if(
      results_, [&](const Result& result) { return result.block.lock().get() == &block; });
  expect(found != results_.end(), "a small result is among its call's");
  found->copy->read(destination.data());
}

void SmallResults::fetch(Memory& memory, const opencl::Queue& queue) {
  Held held;
  std::vector<Download> downloads;
  for (Result& result : results_) {
    const std::shared_ptr<const Block> block = result.block.lock();
    if (block == nullptr) continue;
    const std::shared_ptr<HostData> copy = HostData::allocate(result.size);
    downloads.push_back({.block = block.get(), .destination = {copy->data(), copy->size()}});
    held.push_back(block);
    result.copy = copy;
  }
  memory.read_together(queue, downloads);
  fetched_ = true;
}

}  // namespace pixweld::runtime
