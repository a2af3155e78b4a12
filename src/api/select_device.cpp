#include "api/select_device.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>

#include "base/check.hpp"
#include "base/environment.hpp"
#include "base/lru_cache.hpp"
#include "base/text.hpp"
#include "opencl/process.hpp"
#include "runtime/opencl_device.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld {
namespace api {
namespace {

using opencl::Description;
using Devices = std::vector<runtime::Device*>;

/// Not by the locale, in some of which "I" is not the capital of "i".
std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

/// All of the text as a number.
template <typename Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

/// Greater for a device that is likely faster.
auto rank(const runtime::Device& device) {
  const Description* description = runtime::description_of(device);
  return std::tuple(description != nullptr, device.info().type == "gpu",
                    description != nullptr && !description->shares_host_memory,
                    device.info().compute_units);
}

/// The best of the OpenCL devices that are `wanted`, or null. One that is `taken` comes last.
runtime::Device* best(const std::function<bool(const Description&)>& wanted, const Devices& taken) {
  const auto order = [&](const runtime::Device* device) {
    return std::pair(std::ranges::count(taken, device) == 0, rank(*device));
  };
  runtime::Device* choice = nullptr;
  for (const Description& description : opencl::descriptions()) {
    if (!wanted(description)) continue;
    runtime::Device* device = runtime::opencl_devices()[runtime::at(description.info.index)];
    if (choice == nullptr || order(device) > order(choice)) choice = device;
  }
  return choice;
}

runtime::Device* by_type(std::string_view type, const Devices& taken) {
  return best([&](const Description& device) { return device.info.type == type; }, taken);
}

runtime::Device* by_name(const std::string& part, const Devices& taken) {
  const auto has_part = [&](const std::string& text) {
    return lower_case(text).find(part) != std::string::npos;
  };
  runtime::Device* found =
      best([&](const Description& device) { return has_part(device.info.name); }, taken);
  if (found != nullptr) return found;
  return best([&](const Description& device) { return has_part(device.aliases); }, taken);
}

runtime::Device* by_index(const std::string& digits, const Devices& taken) {
  const Devices& all = runtime::opencl_devices();
  const auto index = parse<std::size_t>(digits);
  if (index && *index < all.size()) return all[*index];
  if (index == all.size()) return &runtime::host_device();
  // A longer number is part of a name, such as "4090".
  return digits.size() > 2 ? by_name(digits, taken) : nullptr;
}

runtime::Device* find_whole(const std::string& name, const Devices& taken) {
  if (name == "host") return &runtime::host_device();
  if (runtime::Device* adopted = runtime::adopted_device(name)) return adopted;
  if (name == "gpu" || name == "cpu") return by_type(name, taken);
  if (name.empty() || name == "auto") {
    if (runtime::Device* gpu = by_type("gpu", taken)) return gpu;
    if (runtime::Device* cpu = by_type("cpu", taken)) return cpu;
    return &runtime::host_device();
  }
  const bool is_index = name.find_first_not_of("0123456789") == std::string::npos;
  return is_index ? by_index(name, taken) : by_name(name, taken);
}

[[noreturn]] void refuse_missing(const std::string& name) {
  if (name == "gpu") refuse("no OpenCL GPU was found (is its driver installed?)");
  if (name == "cpu") refuse("no OpenCL driver for the CPU was found ('host' needs none)");
  refuse("no device has that index or name");
}

/// A whole device, or some of its compute units, as in "cpu:0" and "cpu:4-7".
runtime::Device& find_device(const std::string& name, const Devices& taken) {
  if (runtime::Device* device = find_whole(name, taken)) return *device;
  const std::size_t colon = name.rfind(':');
  if (colon == std::string::npos) refuse_missing(name);
  runtime::Device* whole = find_whole(name.substr(0, colon), {});
  if (whole == nullptr) refuse_missing(name.substr(0, colon));
  const std::string units = name.substr(colon + 1);
  const std::size_t dash = units.find('-');
  const auto first = parse<std::uint16_t>(units.substr(0, dash));
  const auto last =
      dash == std::string::npos ? first : parse<std::uint16_t>(units.substr(dash + 1));
  if (!first || !last || *last < *first)
    refuse("a colon is followed by compute units, as in cpu:0 or cpu:0-3");
  const Description* description = runtime::description_of(*whole);
  if (description == nullptr) refuse("the host executor cannot be divided");
  return runtime::opencl_part(*description, *first, *last - *first + 1);
}

void add_member(Team& team, std::string name) {
  if (const std::size_t equals = name.rfind('='); equals != std::string::npos) {
    const auto weight = parse<double>(trimmed(name.substr(equals + 1)));
    constexpr double kLargestWeight = 1e9;
    if (!weight || !(*weight >= 0 && *weight <= kLargestWeight))
      refuse("a share is a number from 0 up, as in cpu=1+gpu=3");
    team.ratio.push_back(*weight);
    name.resize(equals);
  }
  name = trimmed(name);
  if (name.empty()) refuse("a plus sign stands between two devices, as in cpu+gpu");
  runtime::Device& device = find_device(name, team.members);
  // The host executor may work beside itself, which tests a split with no kernel to compile.
  if (&device != &runtime::host_device() && std::ranges::count(team.members, &device) != 0)
    refuse("it names {} twice", printable(device.info().name));
  team.members.push_back(&device);
  team.name += (team.name.empty() ? "" : " + ") + device.info().name;
}

/// Members of one platform that use the host's memory write sub-buffers of one result.
void share_contexts(Devices& members) {
  std::map<const void*, Devices> platforms;
  for (runtime::Device* member : members) {
    const Description* description = runtime::description_of(*member);
    if (description != nullptr && description->shares_host_memory)
      platforms[description->platform].push_back(member);
  }
  for (const auto& [platform, devices] : platforms) {
    if (devices.size() < 2) continue;
    const Devices sharing = runtime::in_one_context(devices);
    for (std::size_t i = 0; i < devices.size(); ++i)
      std::ranges::replace(members, devices[i], sharing[i]);
  }
}

Team find_team(const std::string& name) {
  Team team;
  for (std::size_t start = 0; start <= name.size();) {
    const std::size_t end = std::min(name.find('+', start), name.size());
    add_member(team, name.substr(start, end - start));
    start = end + 1;
  }
  if (!team.ratio.empty()) {
    if (team.ratio.size() != team.members.size())
      refuse("give every device a share, as in cpu=1+gpu=3, or none");
    const double total = std::accumulate(team.ratio.begin(), team.ratio.end(), 0.0);
    if (total == 0) refuse("at least one share must be above 0");
    for (double& share : team.ratio) share /= total;
  }
  share_contexts(team.members);
  const auto order = [&](std::size_t member) {
    return std::pair(team.ratio.empty() || team.ratio[member] > 0, rank(*team.members[member]));
  };
  for (std::size_t member = 1; member < team.members.size(); ++member) {
    if (order(member) > order(team.lead)) team.lead = member;
  }
  return team;
}

Selection find_devices(const std::string& name) {
  if (name.find('+') == std::string::npos) return {.device = &find_device(name, {})};
  opencl::expect_usable();  // Before any lock, which a thread of the parent may have held.
  // A name is looked up in every call. Never destroyed, like the devices.
  static auto* const known = new LruCache<Selection>(64);
  const Hash key = hash_bytes(name.data(), name.size());
  if (std::optional<Selection> selection = known->find(key)) return std::move(*selection);
  // Some devices have a plus sign in their names.
  if (runtime::Device* device = by_name(name, {}); device != nullptr && name != "+")
    return known->insert(key, {.device = device});
  const auto team = std::make_shared<const Team>(find_team(name));
  return known->insert(key, {.device = team->members[team->lead], .team = team});
}

}  // namespace

Selection select_devices(const std::string& name) {
  const std::string given = name.empty() ? environment("PIXWELD_DEVICE") : name;
  try {
    return find_devices(lower_case(given));
  } catch (const InputError& error) {
    std::string list;
    for (const DeviceInfo& device : devices()) {
      list += fmt::format("{}{} {}", list.empty() ? "" : ", ", device.index, device.name);
      if (device.type != "host") list += fmt::format(" ({})", device.type);
    }
    refuse("{} '{}': {}; the devices are {}", name.empty() ? "PIXWELD_DEVICE" : "device",
           printable(given), error.what(), list);
  }
}

}  // namespace api

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> list;
  for (const opencl::Description& device : opencl::descriptions()) list.push_back(device.info);
  list.push_back(runtime::host_device().info());
  list.back().index = static_cast<int>(list.size()) - 1;
  return list;
}

DeviceInfo detail::find_device(const std::string& name) {
  const api::Selection selection = api::select_devices(name);
  if (selection.team != nullptr)
    refuse("device '{}' names several devices; choose one", printable(name));
  return selection.device == &runtime::host_device() ? devices().back() : selection.device->info();
}

}  // namespace pixweld
