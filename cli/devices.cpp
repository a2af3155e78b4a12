// pixweld devices.
#include "devices.hpp"

#include "messages.hpp"

namespace pixweld::cli {
namespace {

/// All of them, unless --device names one.
std::vector<DeviceInfo> devices_asked_for(const Request& request) {
  if (request.compile.device.empty()) return devices();
  return {detail::find_device(request.compile.device)};
}

void print_device(const DeviceInfo& device) {
  std::vector<std::string> facts{
      device.platform, device.driver,
      counted(static_cast<std::size_t>(device.compute_units), "compute unit")};
  std::erase(facts, "");
  if (device.memory_bytes > 0)
    facts.push_back(fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) * 0x1p-30));
  fmt::print("{}  {:4}  {} ({})\n", device.index, device.type, device.name, joined(facts));
}

}  // namespace

Json describe_device(const DeviceInfo& device) {
  Json json{{"index", device.index},
            {"name", device.name},
            {"type", device.type},
            {"platform", device.platform},
            {"driver", device.driver},
            {"compute_units", device.compute_units},
            {"memory_bytes", device.memory_bytes}};
  if (device.type != "host") json["limits"] = Json::parse(detail::device_limits(device));
  return json;
}

int list_devices(const Request& request) {
  const std::vector<DeviceInfo> chosen = devices_asked_for(request);
  if (request.checks_devices) return check_devices(chosen, request);
  for (const DeviceInfo& device : chosen)
    request.json ? print_json(describe_device(device)) : print_device(device);
  return kSuccess;
}

}  // namespace pixweld::cli
