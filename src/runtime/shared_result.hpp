// A result in host memory that several devices write at the same time, each its own range.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/storage.hpp"
#include "opencl/objects.hpp"

namespace pixweld::runtime {

class SharedResult {
 public:
  /// The memory is aligned for all the devices.
  explicit SharedResult(std::shared_ptr<HostData> data) : data_(std::move(data)) {}

  [[nodiscard]] const std::shared_ptr<HostData>& data() const { return data_; }
  /// A sub-buffer of the one buffer that the context has for the memory.
  [[nodiscard]] opencl::Buffer part(const opencl::Context& context, std::size_t offset,
                                    std::size_t size);

 private:
  std::shared_ptr<HostData> data_;
  std::mutex mutex_;
  std::map<const _cl_context*, opencl::Buffer> buffers_;
};

/// One device's range. Its offset is aligned for that device, and it overlaps no other's.
struct Place {
  SharedResult* result = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
};

}  // namespace pixweld::runtime
