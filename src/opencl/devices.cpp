// The one file that knows vendors by name. Everything else branches on what is filled in here.
#include "opencl/devices.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/address_space.hpp"
#include "base/check.hpp"
#include "base/environment.hpp"
#include "opencl/command_buffer.hpp"
#include "opencl/image.hpp"
#include "opencl/loader.hpp"
#include "opencl/opencl2.hpp"
#include "opencl/svm.hpp"

namespace pixweld::opencl {
namespace {

std::string text(cl_platform_id platform, cl_platform_info name) {
  return query_text([&](std::size_t size, void* value, std::size_t* needed) {
    return functions().clGetPlatformInfo(platform, name, size, value, needed);
  });
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Empty for a query that fails: loaders and drivers say "there are none" with several errors.
template <typename Id, typename Query>
std::vector<Id> query_list(const Query& query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  if (query(count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

/// A CPU device is the processor that this code runs on, and drivers misreport its width.
int processor_lanes(cl_device_id device) {
#if defined(__x86_64__)
  // A driver that is older than the processor compiles for narrower vectors, and says so.
  const bool wide = property<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) >= 16;
  if (wide && __builtin_cpu_supports("avx512f")) return 16;
  return __builtin_cpu_supports("avx") ? 8 : 4;
#else
  static_cast<void>(device);
  return 4;
#endif
}

/// NVIDIA's compute capability, times ten.
cl_uint compute_capability(cl_device_id device) {
  constexpr cl_device_info kMajorCapability = 0x4000;
  constexpr cl_device_info kMinorCapability = 0x4001;
  return 10 * property<cl_uint>(device, kMajorCapability) +
         property<cl_uint>(device, kMinorCapability);
}

void find_tensor_cores(cl_uint capability, ir::Target& target) {
  if (capability >= 80) target.matrix_units = ir::MatrixUnits::kWarp;
  if (capability != 90) return;
  target.matrix_units = ir::MatrixUnits::kWarpGroup;
  // The driver reports 48 KB, but runs kernels that take all of a multiprocessor's.
  target.matrix_local_bytes = std::int64_t{227} * 1024;
}

/// Its PCI id, which ocloc takes for a name. Empty with a driver that is too old to tell.
std::string intel_product(cl_device_id device) {
  constexpr cl_device_info kDeviceId = 0x4251;  // From cl_intel_device_attribute_query.
  const auto id = property<cl_uint>(device, kDeviceId);
  return id == 0 ? "" : fmt::format("{:#06x}", id);
}

int count_of(cl_device_id device, cl_device_info name) {
  return static_cast<int>(property<cl_uint>(device, name));
}

void describe_nvidia_unit(cl_uint capability, ir::Target& target) {
  struct Multiprocessor {
    cl_uint capability;
    int warps, groups, local_kilobytes;
  };
  constexpr std::array<Multiprocessor, 12> kKnown{{
      {50, 64, 32, 64},
      {52, 64, 32, 96},
      {60, 64, 32, 64},
      {61, 64, 32, 96},
      {70, 64, 32, 96},
      {75, 32, 16, 64},
      {80, 64, 32, 164},
      {86, 48, 16, 100},
      {87, 48, 16, 164},
      {89, 48, 24, 100},
      {90, 64, 32, 228},
      {100, 64, 32, 228},
  }};
  target.least_lanes = target.most_lanes = target.local_banks = 32;
  target.line_bytes = 128;
  const auto* const known = std::ranges::find(kKnown, capability, &Multiprocessor::capability);
  if (known == kKnown.end()) return;
  target.unit_threads = known->warps;
  target.unit_groups = known->groups;
  target.unit_local_bytes = known->local_kilobytes * 1024;
  target.unit_register_bytes = 65536 * 4;
}

/// The unit is a sub-slice, from cl_intel_device_attribute_query and
/// cl_intel_required_subgroup_size.
void describe_intel_unit(cl_device_id device, ir::Target& target) {
  constexpr cl_device_info kSubGroupSizes = 0x4108;
  constexpr cl_device_info kExecutionUnits = 0x4254;
  constexpr cl_device_info kThreadsOfEach = 0x4255;
  constexpr int kGen9Threads = 56;
  // A thread has 128 registers of 32 bytes, for at least eight work-items.
  target.register_bytes = 512;
  const auto sizes = property<std::array<std::size_t, 8>>(device, kSubGroupSizes);
  if (sizes.front() == 0) return;
  target.least_lanes = static_cast<int>(sizes.front());
  target.most_lanes = static_cast<int>(std::ranges::max(sizes));
  target.unit_threads = count_of(device, kExecutionUnits) * count_of(device, kThreadsOfEach);
  target.unit_register_bytes = target.unit_threads * target.least_lanes * target.register_bytes;
  target.unit_local_bytes = static_cast<int>(target.local_memory_bytes);
  if (target.unit_threads <= kGen9Threads) target.unit_groups = 16;
  target.spreads_plain_groups = true;
}

/// From cl_amd_device_attribute_query. It doesn't tell a SIMD's wavefronts and registers, which are
/// known here for GCN.
void describe_amd_unit(cl_device_id device, ir::Target& target) {
  constexpr cl_device_info kSimds = 0x4040;
  constexpr cl_device_info kWavefrontWidth = 0x4043;
  constexpr cl_device_info kLocalBytes = 0x4047;
  constexpr cl_device_info kBanks = 0x4048;
  constexpr cl_device_info kGeneration = 0x404A;
  target.least_lanes = target.most_lanes = count_of(device, kWavefrontWidth);
  target.unit_local_bytes = count_of(device, kLocalBytes);
  if (const int banks = count_of(device, kBanks); banks > 0) target.local_banks = banks;
  const int generation = count_of(device, kGeneration);
  if (generation < 6 || generation > 9 || target.least_lanes == 0) return;
  target.unit_threads = 10 * count_of(device, kSimds);
  target.unit_register_bytes = 65536 * count_of(device, kSimds);
}

/// From cl_arm_scheduling_controls and OpenCL 3.0.
void describe_arm_unit(cl_device_id device, ir::Target& target) {
  constexpr cl_device_info kPreferredMultiple = 0x1067;
  constexpr cl_device_info kMostWarps = 0x41EA;
  target.least_lanes = target.most_lanes =
      static_cast<int>(property<std::size_t>(device, kPreferredMultiple));
  if (target.least_lanes > 0) target.unit_threads = count_of(device, kMostWarps);
}

void describe_arithmetic(cl_device_id device, ir::Target& target) {
  const std::string extensions = device_text(device, CL_DEVICE_EXTENSIONS);
  const bool is_full = device_text(device, CL_DEVICE_PROFILE) == "FULL_PROFILE";
  target.has_float64 = contains(extensions, "cl_khr_fp64");
  target.has_int64 = is_full || contains(extensions, "cles_khr_int64");
  target.has_atomics = is_full || (contains(extensions, "cl_khr_global_int32_extended_atomics") &&
                                   contains(extensions, "cl_khr_local_int32_extended_atomics"));
  constexpr cl_device_fp_config kCorrectlyRoundedDivideSqrt = 1U << 7U;  // From OpenCL 1.2.
  const auto floats = property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  target.rounds_to_nearest = (floats & CL_FP_ROUND_TO_NEAREST) != 0;
  target.has_exact_division = (floats & kCorrectlyRoundedDivideSqrt) != 0;
}

/// No query tells of these. Later Vivante GPUs lift them, and have the full profile or atomics.
void add_early_vivante_limits(ir::Target& target) {
  target.max_instructions = 512;
  target.max_items_per_dimension = 65536;
  target.prefers_float4 = true;
}

ir::Target describe_target(cl_device_id device, bool is_cpu) {
  ir::Target target;
  target.name = device_text(device, CL_DEVICE_NAME);
  target.kind = is_cpu ? ir::DeviceKind::kCpu : ir::DeviceKind::kGpu;
  target.compute_units =
      std::max(1, static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)));
  target.max_group_size =
      std::max(1, static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)));
  target.local_memory_bytes =
      static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE));
  target.constant_memory_bytes =
      static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE));
  target.max_constant_arguments =
      static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_CONSTANT_ARGS));
  // No argument is wider than a 64-bit pointer.
  target.max_arguments =
      static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE) / 8);
  describe_arithmetic(device, target);
  // A CPU's local memory is global too, but its schedules ask only whether it fits the cache.
  target.has_own_local_memory =
      is_cpu || property<cl_device_local_mem_type>(device, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
  target.has_fine_grained_svm = best_sharing(device) >= Sharing::kFine;
  target.matrix_local_bytes = target.local_memory_bytes;
  describe_images(device, target);
  describe_language(device, target);
  if (is_cpu) set_vector_lanes(target, processor_lanes(device));
  return target;
}

Description describe(cl_platform_id platform, cl_device_id device, int index) {
  const std::string platform_name = text(platform, CL_PLATFORM_NAME);
  const bool is_pocl = contains(platform_name, "Portable Computing Language");
  const bool is_oclgrind = contains(platform_name, "Oclgrind");
  const bool is_nvidia = contains(platform_name, "NVIDIA");
  // Oclgrind claims every type at once. It counts as a GPU, whose schedules have races to find.
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  const bool is_cpu = !is_gpu && (type & CL_DEVICE_TYPE_CPU) != 0;

  Description result{.platform = platform, .id = device};
  result.target = describe_target(device, is_cpu);
  result.target.has_clang_vectors =
      is_pocl || is_oclgrind || (is_cpu && contains(platform_name, "Intel"));
  if (contains(platform_name, "Vivante") && !result.target.has_atomics)
    add_early_vivante_limits(result.target);
  if (is_gpu && contains(platform_name, "Intel")) describe_intel_unit(device, result.target);
  if (is_gpu && contains(platform_name, "AMD")) describe_amd_unit(device, result.target);
  if (is_gpu && contains(platform_name, "ARM")) describe_arm_unit(device, result.target);
  if (is_nvidia) {
    describe_nvidia_unit(compute_capability(device), result.target);
    find_tensor_cores(compute_capability(device), result.target);
    // The device reports 1024, but each kernel, once built, 256.
    result.target.max_group_size = std::min(result.target.max_group_size, 256);
  }
  // llvmpipe runs work-items in a vector's lanes, as a GPU does. It also ends an item's loops after
  // 65,535 turns, silently, and an item of a CPU's schedule takes more.
  if (result.target.name.starts_with("llvmpipe")) result.target.kind = ir::DeviceKind::kGpu;
  // The device reports 1024 and each kernel 32, so that each plan would be compiled twice.
  if (platform_name == "rusticl" && device_text(device, CL_DRIVER_VERSION).starts_with("22."))
    result.target.max_group_size = std::min(result.target.max_group_size, 32);
  result.info = {
      .index = index,
      .name = result.target.name,
      .type = is_cpu ? "cpu" : "accelerator",
      .platform = platform_name,
      .driver = device_text(device, CL_DRIVER_VERSION),
      .compute_units = result.target.compute_units,
      .memory_bytes =
          static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
  };
  if (is_gpu) result.info.type = "gpu";
  result.aliases = fmt::format("{}\n{}\n{}", platform_name, text(platform, CL_PLATFORM_VERSION),
                               device_text(device, CL_DEVICE_VENDOR));

  // Without -w, PoCL prints its compiler's warnings on the program's standard error.
  result.build_options = "-w";
  result.binary_format =
      fmt::format("{}\n{}\n{}\n{}\n{}", platform_name, text(platform, CL_PLATFORM_VERSION),
                  result.info.name, device_text(device, CL_DEVICE_VERSION), result.info.driver);

  result.max_buffer_bytes =
      addressable_part(property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  result.target.max_buffer_bytes = static_cast<std::int64_t>(result.max_buffer_bytes);
  result.shares_host_memory =
      is_cpu || (!is_oclgrind && property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0);
  if (is_cpu) {
    const std::size_t bits = property<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
    result.host_alignment = std::max<std::size_t>(128, bits / 8);
  }
  // PoCL compiles under one lock, and Oclgrind is not thread-safe.
  result.builds_in_parallel = !is_pocl && !is_oclgrind;
  // PoCL 3.1 aborts when two queues run one kernel on grids of different sizes. One kernel fills
  // all of its cores anyway.
  result.overlaps_queues = !is_pocl && !is_oclgrind;
  // Its devices share their compiled kernels, unless the options differ.
  if (is_pocl && index > 0) result.build_options += fmt::format(" -DDEVICE_{}", index);
  const auto queues = property<cl_command_queue_properties>(device, CL_DEVICE_QUEUE_PROPERTIES);
  result.has_out_of_order_queues = (queues & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  result.needs_flushes = !is_nvidia;
  // NVIDIA accepts an out-of-order queue, and runs it in order.
  if (is_gpu && result.overlaps_queues) {
    const bool reorders = result.has_out_of_order_queues && !is_nvidia;
    result.target.overlap = reorders ? ir::Overlap::kOutOfOrder : ir::Overlap::kQueues;
  }
  // Within a plan, launches of one kernel on different grids are kept apart.
  if (is_pocl && is_cpu && result.target.compute_units > 1) {
    result.target.overlap = ir::Overlap::kQueues;
  }
  // No driver that was measured replays sooner than it launches, so `replays_launches` stays false.
  result.has_command_buffers = has_command_buffers(platform, device);
  // A user who sets PoCL's own variable, to either value, has decided.
  result.pins_workers = is_pocl && is_cpu && environment("POCL_AFFINITY").empty();
  result.checks_bounds = is_oclgrind;
  result.has_ptx_binaries = is_nvidia;
  if (is_gpu && contains(platform_name, "Intel")) result.ocloc_product = intel_product(device);
  return result;
}

/// Some loaders cut their list of drivers up where it lies, in the environment, so that a child
/// process would find only the first. This puts it together again.
std::vector<cl_platform_id> find_platforms() {
  char* const drivers = std::getenv("OCL_ICD_FILENAMES");  // NOLINT(concurrency-mt-unsafe)
  const std::string whole = drivers != nullptr ? drivers : "";
  auto platforms = query_list<cl_platform_id>(functions().clGetPlatformIDs);
  if (drivers != nullptr && whole != drivers) std::ranges::copy(whole, drivers);
  return platforms;
}

std::vector<Description> find_devices() {
  std::vector<Description> found;
  if (!has_loader()) return found;
  for (cl_platform_id platform : find_platforms()) {
    const auto query = [&](cl_uint size, cl_device_id* ids, cl_uint* count) {
      return functions().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, ids, count);
    };
    for (cl_device_id device : query_list<cl_device_id>(query)) {
      if (property<cl_bool>(device, CL_DEVICE_AVAILABLE) == 0) continue;
      if (property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == 0) continue;
      found.push_back(describe(platform, device, static_cast<int>(found.size())));
    }
  }
  return found;
}

}  // namespace

const std::vector<Description>& descriptions() {
  // Never destroyed: tensors in static variables may outlive any static of ours.
  static const auto* const found = new std::vector<Description>(find_devices());
  return *found;
}

void set_vector_lanes(ir::Target& target, int lanes) {
  target.vector_lanes = lanes;
  // AVX-512 and NEON have 32 registers; AVX2 and SSE have 16.
#if defined(__aarch64__)
  target.vector_registers = 32;
#else
  target.vector_registers = lanes == 16 ? 32 : 16;
#endif
}

}  // namespace pixweld::opencl
