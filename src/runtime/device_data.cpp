// Waiting for a tensor's bytes on a device, and bringing them to the host.
#include <algorithm>
#include <utility>

#include "opencl/process.hpp"
#include "runtime/opencl_device.hpp"

namespace pixweld::runtime {

void read_part(const std::shared_ptr<const Storage>& storage, std::size_t offset,
               std::span<std::byte> destination) {
  if (const auto* data = dynamic_cast<const DeviceData*>(storage.get())) {
    data->read_part(offset, destination);
  } else {
    std::copy_n(on_host(storage)->data() + offset, destination.size(), destination.data());
  }
}

DeviceData::DeviceData(OpenClDevice& device, std::shared_ptr<const Block> block, std::size_t size,
                       Writer writer)
    : device_(&device), block_(std::move(block)), size_(size), writer_(std::move(writer)) {}

void DeviceData::wait() const {
  opencl::expect_usable();
  if (writer_.done != nullptr) writer_.lane->wait_for(*writer_.done);
}

void DeviceData::read(std::byte* destination) const {
  Memory& memory = device_->resources().memory;
  const bool is_small = size_ <= kSmallResultBytes && writer_.done != nullptr;
  // A copy that is queued behind the call needs no wait of its own before it.
  const bool follows = is_small && writer_.lane->ends_with(*writer_.done);
  if (!follows) wait();
  const opencl::Queue& queue = follows ? writer_.lane->queue() : memory.transfers();
  if (is_small && writer_.small_results != nullptr) {
    writer_.small_results->read(memory, queue, *block_, {destination, size_});
  } else {
    memory.read(queue, *block_, {destination, size_});
  }
  if (follows) wait();
}

Fetch DeviceData::fetch() const {
  const bool is_shared = device_->description().shares_host_memory;
  if (block_->is_foreign || size_ <= (is_shared ? 0 : kSmallResultBytes)) return {};
  Memory& memory = device_->resources().memory;
  const bool follows = writer_.done != nullptr && writer_.lane->ends_with(*writer_.done);
  if (!follows) wait();
  const opencl::Queue& queue = follows ? writer_.lane->queue() : memory.transfers();
  return is_shared ? memory.map(queue, block_, size_, false)
                   : memory.download(queue, *block_, size_);
}

std::shared_ptr<HostData> DeviceData::map_alone() const {
  // Below this, the two commands of a mapping take longer than a copy.
  constexpr std::size_t kLeastBytes = std::size_t{64} << 10U;
  const std::size_t least = writer_.small_results != nullptr ? kSmallResultBytes + 1 : kLeastBytes;
  if (!device_->description().shares_host_memory || size_ < least) return nullptr;
  wait();
  if (block_->is_foreign || block_.use_count() != 1) return nullptr;
  Memory& memory = device_->resources().memory;
  const Fetch mapped = memory.map(memory.transfers(), block_, size_, true);
  mapped.done.wait();
  return mapped.data;
}

void DeviceData::read_part(std::size_t offset, std::span<std::byte> destination) const {
  wait();
  Memory& memory = device_->resources().memory;
  memory.read(memory.transfers(), *block_, destination, offset);
}

const std::shared_ptr<const Block>& DeviceData::block_for(const Lane& lane) const {
  // Only a result handed over by another thread is on another lane. The host waits for it, which
  // works on every driver and spares the common case a wait list.
  if (writer_.lane != &lane) wait();
  return block_;
}

const DeviceData* DeviceData::on(const Device& device, const Storage& storage) {
  const auto* data = dynamic_cast<const DeviceData*>(&storage);
  return data != nullptr && data->device_ == &device ? data : nullptr;
}

}  // namespace pixweld::runtime
