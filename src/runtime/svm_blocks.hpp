// Blocks in fine-grained shared virtual memory (opencl/svm.hpp). Their `host` is the very memory
// that kernels use, and both sides may write it at the same time.
#pragma once

#include "runtime/memory.hpp"

namespace pixweld::runtime {

class SvmBlocks {
 public:
  explicit SvmBlocks(const opencl::Context& context);

  /// A block from the pool. Hold it until the commands that use it are done.
  std::shared_ptr<const Block> take(std::size_t capacity) { return pool_.take(capacity); }

 private:
  /// Clear of Memory's.
  std::atomic<std::uint64_t> serials_ = std::uint64_t{1} << 63U;
  Pool<Block> pool_;
};

}  // namespace pixweld::runtime
