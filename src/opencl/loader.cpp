#include "opencl/loader.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <optional>

#include "base/check.hpp"
#include "opencl/process.hpp"

namespace pixweld::opencl {
namespace {

struct ProcessState {
  std::atomic<bool> forked = false;
  std::atomic<bool> exiting = false;
};

ProcessState& process() {
  static constinit ProcessState state;
  return state;
}

/// A preloaded library comes first, as it would if pixweld were linked to the loader. That is how
/// Oclgrind and tracing tools take over.
template <typename Function>
bool find(void* library, const char* name, Function& function) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr && library != nullptr) address = dlsym(library, name);
  function = reinterpret_cast<Function>(address);
  return address != nullptr;
}

std::optional<Functions> load() {
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) library = dlopen("libOpenCL.so", RTLD_NOW | RTLD_LOCAL);
  Functions table;
  bool complete = true;
#define PIXWELD_FIND(name) complete &= find(library, #name, table.name);
  PIXWELD_OPENCL_FUNCTIONS(PIXWELD_FIND)
#undef PIXWELD_FIND
  if (!complete) return std::nullopt;
  find(library, "clGetExtensionFunctionAddressForPlatform", table.find_extension);
  find(library, "clCreateCommandQueueWithProperties", table.create_queue);
  find(library, "clCreateImage", table.create_image);
  find(library, "clSVMAlloc", table.svm_allocate);
  find(library, "clSVMFree", table.svm_free);
  find(library, "clEnqueueSVMMap", table.svm_map);
  find(library, "clEnqueueSVMUnmap", table.svm_unmap);
  find(library, "clSetKernelArgSVMPointer", table.set_svm_argument);
  find(library, "clSetKernelExecInfo", table.set_execution_info);
  find(library, "clEnqueueBarrierWithWaitList", table.enqueue_barrier);
  find(library, "clCreateSubDevices", table.create_sub_devices);
  pthread_atfork(nullptr, nullptr, [] { process().forked = true; });
  return table;
}

const std::optional<Functions>& loaded() {
  static const std::optional<Functions> table = load();
  return table;
}

/// Such as "CL_OUT_OF_RESOURCES".
std::string status_name(cl_int status) {
#define PIXWELD_NAME(name) \
  case name:               \
    return #name;
  switch (status) {
    PIXWELD_NAME(CL_SUCCESS)
    PIXWELD_NAME(CL_DEVICE_NOT_FOUND)
    PIXWELD_NAME(CL_DEVICE_NOT_AVAILABLE)
    PIXWELD_NAME(CL_COMPILER_NOT_AVAILABLE)
    PIXWELD_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    PIXWELD_NAME(CL_OUT_OF_RESOURCES)
    PIXWELD_NAME(CL_OUT_OF_HOST_MEMORY)
    PIXWELD_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    PIXWELD_NAME(CL_BUILD_PROGRAM_FAILURE)
    PIXWELD_NAME(CL_MAP_FAILURE)
    PIXWELD_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    PIXWELD_NAME(CL_INVALID_VALUE)
    PIXWELD_NAME(CL_INVALID_PLATFORM)
    PIXWELD_NAME(CL_INVALID_DEVICE)
    PIXWELD_NAME(CL_INVALID_CONTEXT)
    PIXWELD_NAME(CL_INVALID_QUEUE_PROPERTIES)
    PIXWELD_NAME(CL_INVALID_COMMAND_QUEUE)
    PIXWELD_NAME(CL_INVALID_HOST_PTR)
    PIXWELD_NAME(CL_INVALID_MEM_OBJECT)
    PIXWELD_NAME(CL_INVALID_BINARY)
    PIXWELD_NAME(CL_INVALID_BUILD_OPTIONS)
    PIXWELD_NAME(CL_INVALID_PROGRAM)
    PIXWELD_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    PIXWELD_NAME(CL_INVALID_KERNEL_NAME)
    PIXWELD_NAME(CL_INVALID_KERNEL_DEFINITION)
    PIXWELD_NAME(CL_INVALID_KERNEL)
    PIXWELD_NAME(CL_INVALID_ARG_INDEX)
    PIXWELD_NAME(CL_INVALID_ARG_VALUE)
    PIXWELD_NAME(CL_INVALID_ARG_SIZE)
    PIXWELD_NAME(CL_INVALID_KERNEL_ARGS)
    PIXWELD_NAME(CL_INVALID_WORK_DIMENSION)
    PIXWELD_NAME(CL_INVALID_WORK_GROUP_SIZE)
    PIXWELD_NAME(CL_INVALID_WORK_ITEM_SIZE)
    PIXWELD_NAME(CL_INVALID_EVENT_WAIT_LIST)
    PIXWELD_NAME(CL_INVALID_EVENT)
    PIXWELD_NAME(CL_INVALID_OPERATION)
    PIXWELD_NAME(CL_INVALID_BUFFER_SIZE)
    PIXWELD_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    default:
      return fmt::format("error {}", status);
  }
#undef PIXWELD_NAME
}

}  // namespace

bool usable() { return !process().forked.load(std::memory_order_relaxed); }

void expect_usable() {
  if (usable()) return;
  throw DeviceError(
      "OpenCL cannot be used in a process that was forked after its parent used it: spawn the "
      "process instead (in Python, multiprocessing.get_context('spawn')), or use device 'host'");
}

void stop_releasing() { process().exiting = true; }

bool may_release() { return usable() && !process().exiting.load(std::memory_order_relaxed); }

bool has_loader() { return loaded().has_value(); }

const Functions& functions() {
  expect_usable();
  const std::optional<Functions>& table = loaded();
  if (!table) report_bug("OpenCL is called only where it has a loader");
  return *table;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  throw DeviceError(fmt::format("OpenCL could not {}: {}", action, status_name(status)));
}

}  // namespace pixweld::opencl
