// Where plans run: an OpenCL device, or the host executor.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/storage.hpp"
#include "ir/plan.hpp"
#include "ir/target.hpp"
#include "pixweld/device.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::runtime {

using Storages = std::vector<std::shared_ptr<const Storage>>;
struct Place;
using Places = std::span<const Place>;

/// A plan made ready for one device. Any number of threads may run it at the same time.
class Executable {
 public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  /// Starts the work and gives the outputs, which may not be written yet. The inputs may be
  /// anywhere, finished or not; one that has no buffer in the plan may be null.
  [[nodiscard]] virtual Storages run(const Storages& inputs,
                                     std::span<const ir::Scalar> parameters) const = 0;
  /// For a device that shares host memory: writes the outputs in these places (shared_result.hpp),
  /// and waits.
  virtual void run_into(const Storages& inputs, std::span<const ir::Scalar> parameters,
                        Places places) const = 0;
};

/// A kernel, once built, cannot have as many work-items in a group as the plan gives it.
class GroupTooLarge : public DeviceError {
 public:
  GroupTooLarge(const std::string& message, int limit) : DeviceError(message), limit_(limit) {}
  [[nodiscard]] int limit() const { return limit_; }

 private:
  int limit_;
};

/// A device lives until the process ends.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// The host's `index` is -1 here: its real one follows the OpenCL devices'.
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// What to compile for. It follows the environment (opencl::current_target).
  [[nodiscard]] virtual ir::Target target() const = 0;
  /// Builds the programs and places the constants. May throw GroupTooLarge.
  [[nodiscard]] virtual std::shared_ptr<const Executable> load(
      std::shared_ptr<const ir::Plan> plan) = 0;
  /// The same bytes, resident on this device.
  [[nodiscard]] virtual std::shared_ptr<const Storage> upload(
      const std::shared_ptr<const Storage>& storage) = 0;
  /// Uninitialised host memory that the device reaches with no staging.
  [[nodiscard]] virtual std::shared_ptr<HostData> allocate_on_host(std::size_t size) = 0;
};

/// Bytes that a device computed or was given.
class Resident : public Storage {
 public:
  [[nodiscard]] virtual Device& device() const = 0;
};

/// Bytes that several devices computed.
class Scattered : public Storage {
 public:
  /// The bytes in host memory, in the fastest way that there is.
  [[nodiscard]] virtual std::shared_ptr<const HostData> gather() const = 0;
};

/// Never touches OpenCL.
Device& host_device();
/// In the order of their indices. The first call loads the drivers.
const std::vector<Device*>& opencl_devices();

/// The bytes in host memory, with no copy if they are there already.
std::shared_ptr<const HostData> on_host(const std::shared_ptr<const Storage>& storage);

}  // namespace pixweld::runtime
