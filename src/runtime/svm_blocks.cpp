#include "runtime/svm_blocks.hpp"

#include "opencl/svm.hpp"
#include "runtime/counters.hpp"

namespace pixweld::runtime {
namespace {

constexpr std::size_t kMaxIdleBytes = std::size_t{512} << 20U;

}  // namespace

SvmBlocks::SvmBlocks(const opencl::Context& context)
    : pool_(kMaxIdleBytes, [this, &context](std::size_t capacity) {
        counters().device_allocations.add();
        const std::shared_ptr<HostData> memory = opencl::allocate_svm(context, capacity);
        return std::make_shared<Block>(
            Block{.host = memory,
                  .buffer = opencl::Buffer::in_svm(context, {memory->data(), capacity}),
                  .capacity = capacity,
                  .serial = ++serials_});
      }) {}

}  // namespace pixweld::runtime
