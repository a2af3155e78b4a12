#include "api/limits_file.hpp"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/check.hpp"
#include "base/lru_cache.hpp"
#include "base/text.hpp"
#include "io/file.hpp"
#include "ir/limits.hpp"
#include "opencl/devices.hpp"
#include "pixweld/device.hpp"

namespace pixweld {
namespace api {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kLimitsVersion = 1;
constexpr std::size_t kMaxLimitsBytes = std::size_t{1} << 20U;

// In the order of their enumerations.
constexpr std::array kKindNames{"host", "cpu", "gpu"};
constexpr std::array kOverlapNames{"none", "queues", "out_of_order"};
constexpr std::array kMatrixNames{"none", "emulated", "warp", "warp_group"};

template <typename Visit>
void for_each_choice(const Visit& visit) {
  visit("kind", &ir::Target::kind, kKindNames);
  visit("overlap", &ir::Target::overlap, kOverlapNames);
  visit("matrix_units", &ir::Target::matrix_units, kMatrixNames);
}

Json limits_json(const ir::Target& target) {
  Json json{{"version", kLimitsVersion}, {"name", target.name}};
  for_each_choice([&](const char* name, auto member, const auto& names) {
    json[name] = names.at(static_cast<std::size_t>(target.*member));
  });
  ir::for_each_limit([&](const char* name, auto member) { json[name] = target.*member; });
  return json;
}

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void read_limit(const Json& value, std::string_view name, bool& flag) {
  if (!value.is_boolean()) refuse("'{}' must be true or false, got {}", name, one_line(value));
  flag = value.get<bool>();
}

template <typename Integer>
void read_limit(const Json& value, std::string_view name, Integer& number) {
  // Tools that hold numbers as doubles write the largest ones with an exponent.
  const double real = value.is_number() ? value.get<double>() : -1;
  if (real < 0 || std::floor(real) != real)
    refuse("'{}' must be a whole number of at least 0, got {}", name, one_line(value));
  constexpr Integer kLargest = std::numeric_limits<Integer>::max();
  number = real >= static_cast<double>(kLargest) ? kLargest : static_cast<Integer>(real);
}

/// Refuses what no OpenCL device reports, and the compiler doesn't expect.
void check_limits(const ir::Target& target) {
  const auto require = [](std::string_view name, std::int64_t value, std::int64_t least,
                          std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
    if (value < least) refuse("'{}' must be at least {}, got {}", name, least, value);
    if (value > most) refuse("'{}' must be at most {}, got {}", name, most, value);
  };
  const auto require_among = [](std::string_view name, int value, std::initializer_list<int> all) {
    if (std::ranges::count(all, value) == 0)
      refuse("'{}' must be one of {}, got {}", name, fmt::join(all, ", "), value);
  };
  if (target.kind == ir::DeviceKind::kHost) refuse("'kind' must be cpu or gpu");
  require_among("c_version", target.c_version, {110, 120, 200, 300});
  require_among("vector_lanes", target.vector_lanes, {4, 8, 16});
  require_among("vector_registers", target.vector_registers, {16, 32});
  require("compute_units", target.compute_units, 1, 65536);
  require("max_group_size", target.max_group_size, 1, 1 << 20);
  require("max_items_per_dimension", target.max_items_per_dimension, 1024);
  require("max_arguments", target.max_arguments, 32);
  require("max_buffer_bytes", target.max_buffer_bytes, 1);
  require("local_memory_bytes", target.local_memory_bytes, 1024);
  if (target.max_instructions != 0) require("max_instructions", target.max_instructions, 512);
  if (target.register_bytes != 0) require("register_bytes", target.register_bytes, 64);
  require("least_lanes", target.least_lanes,
          target.unit_threads + std::int64_t{target.most_lanes} > 0 ? 1 : 0);
  require("most_lanes", target.most_lanes, target.least_lanes, 1024);
  require("line_bytes", target.line_bytes, 4);
  require("local_banks", target.local_banks, 1, 1024);
}

/// What is left out keeps the value of a plain OpenCL 1.2 GPU.
ir::Target parse_limits(Json json) {
  if (!json.is_object() || !json["version"].is_number_integer())
    refuse("the limits have no 'version'; write them with 'pixweld devices --json'");
  if (json["version"] < 1 || json["version"] > kLimitsVersion) {
    refuse("the limits have version {}, but this pixweld reads up to version {}",
           one_line(json["version"]), kLimitsVersion);
  }
  json.erase("version");
  const auto take = [&](const char* name, const auto& read) {
    if (!json.contains(name)) return;
    read(json[name]);
    json.erase(name);
  };
  ir::Target target{.name = "a file", .kind = ir::DeviceKind::kGpu};
  take("name", [&](const Json& value) {
    if (!value.is_string()) refuse("'name' must be text, got {}", one_line(value));
    target.name = printable(value.get<std::string>());
  });
  for_each_choice(
      [&]<typename Choice>(const char* name, Choice ir::Target::*member, const auto& names) {
        take(name, [&](const Json& value) {
          const auto found =
              std::ranges::find_if(names, [&](const char* each) { return value == each; });
          if (found == names.end())
            refuse("'{}' must be one of {}, got {}", name, fmt::join(names, ", "), one_line(value));
          target.*member = static_cast<Choice>(found - names.begin());
        });
      });
  ir::for_each_limit([&](const char* name, auto member) {
    take(name, [&](const Json& value) { read_limit(value, name, target.*member); });
  });
  if (!json.empty()) refuse("there is no limit named '{}'", printable(json.begin().key()));
  check_limits(target);
  return target;
}

/// The values of a file that has one on each line, or a list of them.
std::vector<Json> values_in(std::string text) {
  // PowerShell redirects into UTF-16. All that matters here is ASCII.
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    std::erase_if(text, [](char byte) { return byte == 0 || (byte & 0x80) != 0; });
  std::vector<Json> values;
  std::istringstream stream(text);
  // Copying or printing a value recurses as deep as it is nested.
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > 2000)
    refuse("this holds too much to be a list of devices");
  try {
    for (Json value; (stream >> std::ws).good() && stream >> value;) {
      if (!value.is_array()) value = Json::array({value});
      values.insert(values.end(), value.begin(), value.end());
    }
  } catch (const Json::exception&) {
    refuse("this is not JSON; write the limits with 'pixweld devices --json'");
  }
  return values;
}

/// Of several devices, the one that "auto" chose there: the first GPU, or else the first.
ir::Target limits_in(std::string text) {
  std::vector<ir::Target> found;
  for (const Json& value : values_in(std::move(text))) {
    const bool is_device = value.contains("limits");
    if (!is_device && value.contains("index")) continue;  // The host executor.
    found.push_back(parse_limits(is_device ? value["limits"] : value));
  }
  if (found.empty()) refuse("this describes no OpenCL device");
  const auto gpu = std::ranges::find(found, ir::DeviceKind::kGpu, &ir::Target::kind);
  return gpu != found.end() ? *gpu : found.front();
}

}  // namespace

std::shared_ptr<const Limits> find_limits(const std::string& name) {
  // Never destroyed: other threads may run on at exit.
  static auto* const read = new LruCache<std::shared_ptr<const Limits>>(8);
  std::optional<ir::Target> target = ir::known_limits(name);
  struct stat status {};
  if (!target && stat(name.c_str(), &status) != 0) {
    refuse("limits must be gc2000, gen9 or a file that 'pixweld devices --json' wrote, got '{}'",
           printable(name));
  }
  Hasher version;
  version.add(name).add(status.st_ino).add(status.st_size);
  // A pipe can be read only once, and its times change as it is.
  if (S_ISREG(status.st_mode)) version.add(status.st_ctim.tv_sec).add(status.st_ctim.tv_nsec);
  const Hash key = version.finish();
  if (const auto known = read->find(key)) return *known;
  if (!target)
    target = io::about_file(name, [&] { return limits_in(io::read_file(name, kMaxLimitsBytes)); });
  const Hash identity = Hasher().add(one_line(limits_json(*target))).finish();
  return read->insert(key, std::make_shared<const Limits>(Limits{*target, identity}));
}

}  // namespace api

std::string detail::device_limits(const DeviceInfo& device) {
  for (const opencl::Description& each : opencl::descriptions()) {
    if (each.info.index == device.index) return api::one_line(api::limits_json(each.target));
  }
  return {};
}

}  // namespace pixweld
