#include "tonemap_devices.hpp"

#include <algorithm>
#include <cctype>

#include "messages.hpp"
#include "pixweld/device.hpp"
#include "pixweld/pipeline.hpp"

namespace pixweld::cli {
namespace {

using Devices = std::vector<DeviceInfo>;

bool has_part(std::string_view text, std::string_view part) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto alike = [&](char a, char b) { return lower(a) == lower(b); };
  return !part.empty() &&
         std::search(text.begin(), text.end(), part.begin(), part.end(), alike) != text.end();
}

/// The name of the platform that a number, or part of a name, stands for.
std::string find_platform(const Devices& all, const std::string& wanted) {
  std::vector<std::string> platforms;
  for (const DeviceInfo& device : all) {
    if (std::ranges::count(platforms, device.platform) == 0) platforms.push_back(device.platform);
  }
  const bool is_number = wanted.find_first_not_of("0123456789") == std::string::npos;
  std::vector<std::string> listing;
  for (const std::string& platform : platforms) {
    const std::string number = std::to_string(listing.size());
    if (is_number ? wanted == number : has_part(platform, wanted)) return platform;
    listing.push_back(fmt::format("{} {}", number, platform));
  }
  try {
    // Devices also go by their driver's short name, such as "pocl".
    const auto same = [](const Tensor& tensor) { return tensor; };
    const std::string name = is_number ? "" : compile(same, {.device = wanted}).device();
    if (const auto found = std::ranges::find(all, name, &DeviceInfo::name); found != all.end())
      return found->platform;
  } catch (const InputError&) {
    // The message below lists platforms instead.
  }
  reject("--platform '{}': no OpenCL platform has that number or name; {}", wanted,
         listing.empty() ? "there is none" : "the platforms are " + joined(listing));
}

/// The index of the platform's largest device of that type. With no type, a GPU comes first.
std::string find_device(Devices all, const std::string& platform, std::string_view type) {
  std::erase_if(all, [&](const DeviceInfo& device) {
    return device.platform != platform || (!type.empty() && device.type != type);
  });
  if (all.empty()) {
    reject("the platform '{}' has no {}; without --platform, every platform is searched", platform,
           type);
  }
  const auto rank = [](const DeviceInfo& device) {
    return std::pair(device.type == "gpu", device.compute_units);
  };
  return std::to_string(std::ranges::max(all, {}, rank).index);
}

}  // namespace

std::string chosen_device(const Request& request) {
  const TonemapRequest& own = request.tonemap;
  if (!own.platform && own.type.empty()) return request.compile.device;
  if (!request.compile.device.empty()) reject("give --device, or --platform and --type, not both");
  if (!own.platform) return own.type;

  Devices all = devices();
  std::erase_if(all, [](const DeviceInfo& device) { return device.type == "host"; });
  const std::string platform = find_platform(all, *own.platform);
  if (own.type != "cpu+gpu") return find_device(all, platform, own.type);
  const std::string cpu = find_device(all, platform, "cpu");
  return cpu + "+" + find_device(all, platform, "gpu");
}

}  // namespace pixweld::cli
