#include "opencl/svm.hpp"

#include "base/check.hpp"
#include "opencl/loader.hpp"
#include "opencl/process.hpp"

namespace pixweld::opencl {
namespace {

// From OpenCL 2.0.
constexpr cl_device_info kSvmCapabilities = 0x1053;
constexpr cl_bitfield kHasFineGrainedBuffers = 1U << 1U;
constexpr cl_bitfield kFineGrained = 1U << 10U;

}  // namespace

bool has_fine_grained_svm(cl_device_id device) {
  return functions().svm_allocate != nullptr && functions().svm_free != nullptr &&
         (property<cl_bitfield>(device, kSvmCapabilities) & kHasFineGrainedBuffers) != 0;
}

std::shared_ptr<HostData> allocate_svm(const Context& context, std::size_t size) {
  const Description& device = context.device();
  expect(device.target.has_fine_grained_svm, "only a device that has shared memory allocates it");
  // An alignment of 0 is that of the largest type, 128 bytes.
  void* const start =
      functions().svm_allocate(context.get(), CL_MEM_READ_WRITE | kFineGrained, size, 0);
  if (start == nullptr) {
    throw DeviceError(fmt::format("OpenCL could not allocate {} bytes of shared memory on {}", size,
                                  device.info.name));
  }
  const auto release = [owner = context.get()](void* memory) {
    if (may_release()) functions().svm_free(owner, memory);
  };
  return std::make_shared<HostData>(start, size, std::shared_ptr<void>(start, release));
}

Buffer Buffer::in_svm(const Context& context, std::span<std::byte> memory) {
  return {context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, memory.size(), memory.data()};
}

}  // namespace pixweld::opencl
