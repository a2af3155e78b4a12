// OpenCL's entry points, found at run time. Only this folder's sources include this file.
#pragma once

#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace pixweld::opencl {

// All are in OpenCL 1.1. A later entry point must be optional, since old drivers lack it.
#define PIXWELD_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram)                 \
  X(clCreateBuffer)                 \
  X(clCreateCommandQueue)           \
  X(clCreateContext)                \
  X(clCreateImage2D)                \
  X(clCreateKernel)                 \
  X(clCreateProgramWithBinary)      \
  X(clCreateProgramWithSource)      \
  X(clCreateSubBuffer)              \
  X(clEnqueueCopyBuffer)            \
  X(clEnqueueCopyBufferToImage)     \
  X(clEnqueueMapBuffer)             \
  X(clEnqueueMarker)                \
  X(clEnqueueNativeKernel)          \
  X(clEnqueueNDRangeKernel)         \
  X(clEnqueueReadBuffer)            \
  X(clEnqueueUnmapMemObject)        \
  X(clEnqueueWriteBuffer)           \
  X(clFinish)                       \
  X(clFlush)                        \
  X(clGetCommandQueueInfo)          \
  X(clGetDeviceIDs)                 \
  X(clGetDeviceInfo)                \
  X(clGetEventInfo)                 \
  X(clGetEventProfilingInfo)        \
  X(clGetKernelWorkGroupInfo)       \
  X(clGetMemObjectInfo)             \
  X(clGetPlatformIDs)               \
  X(clGetPlatformInfo)              \
  X(clGetProgramBuildInfo)          \
  X(clGetProgramInfo)               \
  X(clReleaseCommandQueue)          \
  X(clReleaseContext)               \
  X(clReleaseEvent)                 \
  X(clReleaseKernel)                \
  X(clReleaseMemObject)             \
  X(clReleaseProgram)               \
  X(clRetainCommandQueue)           \
  X(clRetainContext)                \
  X(clRetainEvent)                  \
  X(clRetainMemObject)              \
  X(clSetKernelArg)                 \
  X(clWaitForEvents)

struct Functions {
#define PIXWELD_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(*-macro-parentheses)
  PIXWELD_OPENCL_FUNCTIONS(PIXWELD_DECLARE)
#undef PIXWELD_DECLARE
  /// clGetExtensionFunctionAddressForPlatform, from OpenCL 1.2. It may be null.
  void*(CL_API_CALL* find_extension)(cl_platform_id, const char*) = nullptr;
  /// clCreateImage, likewise.
  cl_mem(CL_API_CALL* create_image)(cl_context, cl_mem_flags, const cl_image_format*, const void*,
                                    void*, cl_int*) = nullptr;
  /// clEnqueueBarrierWithWaitList, likewise.
  cl_int(CL_API_CALL* enqueue_barrier)(cl_command_queue, cl_uint, const cl_event*,
                                       cl_event*) = nullptr;
  /// clCreateSubDevices, likewise.
  cl_int(CL_API_CALL* create_sub_devices)(cl_device_id, const std::intptr_t*, cl_uint,
                                          cl_device_id*, cl_uint*) = nullptr;
  /// clCreateCommandQueueWithProperties, from OpenCL 2.0. It may be null.
  cl_command_queue(CL_API_CALL* create_queue)(cl_context, cl_device_id, const cl_ulong*,
                                              cl_int*) = nullptr;
  /// Those for shared virtual memory, from OpenCL 2.0. They may be null.
  void*(CL_API_CALL* svm_allocate)(cl_context, cl_bitfield, std::size_t, cl_uint) = nullptr;
  void(CL_API_CALL* svm_free)(cl_context, void*) = nullptr;
  cl_int(CL_API_CALL* svm_map)(cl_command_queue, cl_bool, cl_map_flags, void*, std::size_t, cl_uint,
                               const cl_event*, cl_event*) = nullptr;
  cl_int(CL_API_CALL* svm_unmap)(cl_command_queue, void*, cl_uint, const cl_event*,
                                 cl_event*) = nullptr;
  cl_int(CL_API_CALL* set_svm_argument)(cl_kernel, cl_uint, const void*) = nullptr;
  cl_int(CL_API_CALL* set_execution_info)(cl_kernel, cl_uint, std::size_t, const void*) = nullptr;
};

/// Whether this machine has an OpenCL loader.
bool has_loader();
/// Needs has_loader(). Throws DeviceError in a forked child, where a driver would hang.
const Functions& functions();

/// Throws DeviceError unless `status` is success. `action` follows "OpenCL could not".
void check(cl_int status, std::string_view action);

/// Zero where the driver doesn't know the property.
template <typename T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  const cl_int status = functions().clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return status == CL_SUCCESS ? value : T{};
}

/// An extension's entry point, or null.
template <typename Function>
Function find_extension(cl_platform_id platform, const char* name) {
  const auto find = functions().find_extension;
  return find == nullptr ? nullptr : reinterpret_cast<Function>(find(platform, name));
}

/// The text that `query(size, destination, size_needed)` gives, without its padding.
template <typename Query>
std::string query_text(const Query& query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(size, text.data(), nullptr) != CL_SUCCESS) return {};
  constexpr std::string_view kPadding(" \n\0", 3);
  text.erase(text.find_last_not_of(kPadding) + 1);
  text.erase(0, text.find_first_not_of(kPadding));
  return text;
}

inline std::string device_text(cl_device_id device, cl_device_info name) {
  return query_text([&](std::size_t size, void* value, std::size_t* needed) {
    return functions().clGetDeviceInfo(device, name, size, value, needed);
  });
}

}  // namespace pixweld::opencl
