#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/memory.hpp"

namespace pixweld::runtime {

/// Below this size, a result's way to the host is mostly waiting for the driver.
inline constexpr std::size_t kSmallResultBytes = std::size_t{256} << 10U;

/// One call's small results, such as scores and their indices. Whoever reads one is likely to want
/// the others, so they all come to the host in that one wait.
class SmallResults {
 public:
  /// Only before the first read().
  void add(const std::shared_ptr<const Block>& block, std::size_t size);
  /// Copies an added block's bytes. The results are written by the time `queue` gets to a copy.
  void read(Memory& memory, const opencl::Queue& queue, const Block& block,
            std::span<std::byte> destination);

 private:
  struct Result {
    /// Weak, so that holding one result doesn't keep the others out of the pool.
    std::weak_ptr<const Block> block;
    std::size_t size = 0;
    std::shared_ptr<const HostData> copy{};
  };

  void fetch(Memory& memory, const opencl::Queue& queue);

  std::mutex mutex_;
  std::vector<Result> results_;
  bool fetched_ = false;
};

}  // namespace pixweld::runtime
