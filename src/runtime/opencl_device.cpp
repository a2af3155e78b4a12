#include "runtime/opencl_device.hpp"

#include <cstdlib>
#include <deque>
#include <map>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "base/check.hpp"
#include "opencl/foreign.hpp"
#include "opencl/pin_workers.hpp"
#include "opencl/process.hpp"
#include "opencl/sub_devices.hpp"
#include "runtime/opencl_executable.hpp"

namespace pixweld::runtime {
namespace {

constexpr std::string_view kAdoptedPrefix = "context#";

/// The devices that were made on request.
struct Derived {
  std::mutex mutex;
  std::deque<OpenClDevice> devices;
  /// By the whole device's index, the first compute unit and their number.
  std::map<std::tuple<int, int, int>, Device*> parts;
  std::map<std::vector<Device*>, std::vector<Device*>> sharing;
  /// Those in users' contexts, and their names.
  std::map<std::string, OpenClDevice*> adopted;
  std::map<std::pair<_cl_device_id*, _cl_context*>, std::string> adopted_names;
};

Derived& derived() {
  static auto* const all = new Derived;  // Never destroyed, like the listed devices.
  return *all;
}

}  // namespace

OpenClDevice::OpenClDevice(opencl::Description description)
    : description_(std::move(description)) {}

OpenClDevice::OpenClDevice(opencl::Description description,
                           std::vector<const opencl::Description*> all, OpenClDevice* first)
    : description_(std::move(description)), context_devices_(std::move(all)), first_(first) {}

OpenClDevice::OpenClDevice(opencl::Description description, opencl::Handle<_cl_context> context)
    : description_(std::move(description)),
      resources_(std::make_unique<Resources>(opencl::Context(description_, std::move(context)))) {
  drain_devices_at_exit();
}

ir::Target OpenClDevice::target() const {
  opencl::expect_usable();
  return opencl::current_target(description_);
}

std::shared_ptr<const Executable> OpenClDevice::load(std::shared_ptr<const ir::Plan> plan) {
  return std::make_shared<OpenClExecutable>(*this, std::move(plan));
}

std::shared_ptr<const Storage> OpenClDevice::upload(const std::shared_ptr<const Storage>& storage) {
  if (DeviceData::on(*this, *storage) != nullptr) return storage;
  Memory& memory = resources().memory;
  std::shared_ptr<const Block> block = memory.take(storage->size());
  memory.write_now(*block, *on_host(storage));
  return std::make_shared<DeviceData>(*this, std::move(block), storage->size(),
                                      DeviceData::Writer{});
}

std::shared_ptr<HostData> OpenClDevice::allocate_on_host(std::size_t size) {
  return resources().memory.allocate_on_host(size);
}

// NOLINTNEXTLINE(misc-no-recursion): the first of a context asks no other.
OpenClDevice::Resources& OpenClDevice::resources() {
  opencl::expect_usable();
  const std::lock_guard lock(opening_);
  if (resources_ == nullptr) {
    if (context_devices_.empty()) context_devices_ = {&description_};
    resources_ = std::make_unique<Resources>(
        first_ != nullptr ? opencl::Context(description_, first_->resources().context)
                          : opencl::Context(description_, context_devices_));
    if (description_.pins_workers && description_.whole != nullptr) {
      opencl::pin_workers(opencl::Context(*description_.whole));
    } else if (description_.pins_workers) {
      opencl::pin_workers(resources_->context);
    }
    drain_devices_at_exit();
  }
  return *resources_;
}

void OpenClDevice::drain() noexcept {
  if (!opencl::usable()) return;
  const std::lock_guard lock(opening_);
  if (resources_ == nullptr) return;
  resources_->lanes.drain();
  resources_->memory.transfers().drain();
}

void drain_devices_at_exit() {
  // If there is no room for a handler, the exit is merely less tidy.
  static_cast<void>(std::atexit([] {
    const auto drain_all = [] {
      for (Device* device : opencl_devices()) dynamic_cast<OpenClDevice&>(*device).drain();
      if (!opencl::usable()) return;
      const std::lock_guard lock(derived().mutex);
      for (OpenClDevice& device : derived().devices) device.drain();
    };
    try {
      // This thread's thread-local objects are destroyed by now, the drivers' own among them.
      std::thread(drain_all).join();
    } catch (const std::system_error&) {
      drain_all();
    }
    opencl::stop_releasing();
  }));
}

const std::vector<Device*>& opencl_devices() {
  // Never destroyed: tensors in static variables, and other threads, may outlive a static of ours.
  static const auto* const devices = [] {
    auto list = std::make_unique<std::vector<Device*>>();
    for (const opencl::Description& description : opencl::descriptions()) {
      list->push_back(new OpenClDevice(description));
    }
    return list.release();
  }();
  return *devices;
}

const opencl::Description* description_of(const Device& device) {
  const auto* known = dynamic_cast<const OpenClDevice*>(&device);
  return known != nullptr ? &known->description() : nullptr;
}

Device* described_device(const opencl::Description& description) {
  for (Device* device : opencl_devices()) {
    if (description_of(*device) == &description) return device;
  }
  const std::lock_guard lock(derived().mutex);
  for (OpenClDevice& device : derived().devices) {
    if (&device.description() == &description) return &device;
  }
  return nullptr;
}

Device& opencl_part(const opencl::Description& whole, int first, int count) {
  opencl::expect_usable();
  const std::tuple key(whole.info.index, first, count);
  Derived& all = derived();
  const std::lock_guard lock(all.mutex);
  if (!all.parts.contains(key))
    all.parts.emplace(key, &all.devices.emplace_back(opencl::describe_part(whole, first, count)));
  return *all.parts.at(key);
}

std::vector<Device*> in_one_context(const std::vector<Device*>& devices) {
  std::vector<const opencl::Description*> descriptions;
  for (const Device* device : devices) descriptions.push_back(description_of(*device));
  Derived& all = derived();
  const std::lock_guard lock(all.mutex);
  std::vector<Device*>& sharing = all.sharing[devices];
  if (!sharing.empty()) return sharing;
  OpenClDevice* first = nullptr;
  for (const opencl::Description* description : descriptions) {
    sharing.push_back(&all.devices.emplace_back(*description, descriptions, first));
    if (first == nullptr) first = &all.devices.back();
  }
  return sharing;
}

std::string adopt_context(const opencl::Description& device, _cl_context* context) {
  Derived& all = derived();
  const std::lock_guard lock(all.mutex);
  std::string& name = all.adopted_names[{device.id, context}];
  if (!name.empty()) return name;
  const std::size_t number = all.adopted.size();
  opencl::Description own = device;
  // Where two queues cannot run one kernel, two contexts cannot either, so each gets its own.
  if (!device.overlaps_queues) own.build_options += fmt::format(" -DCONTEXT_{}", number);
  OpenClDevice& adopted = all.devices.emplace_back(std::move(own), opencl::retain_context(context));
  name = fmt::format("{}{}", kAdoptedPrefix, number);
  all.adopted[name] = &adopted;
  return name;
}

OpenClDevice* adopted_device(const std::string& name) {
  if (!name.starts_with(kAdoptedPrefix)) return nullptr;
  opencl::expect_usable();
  Derived& all = derived();
  const std::lock_guard lock(all.mutex);
  const auto found = all.adopted.find(name);
  return found != all.adopted.end() ? found->second : nullptr;
}

}  // namespace pixweld::runtime
