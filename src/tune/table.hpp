// A tuning table's contents, and its stored form, which docs/tuning.md describes.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ir/target.hpp"
#include "ir/tuning.hpp"
#include "pixweld/device.hpp"

namespace pixweld::tuner {

/// What timings hold for.
struct DeviceKey {
  std::string name;
  std::string driver;
  /// Part of a GPU, or fewer cores, favours other choices.
  std::int64_t compute_units = 0;
  /// "gpu" or "cpu".
  std::string schedules;

  static DeviceKey of(const DeviceInfo& info, const ir::Target& target);
  friend auto operator<=>(const DeviceKey&, const DeviceKey&) = default;
};

struct Winner {
  ir::Choice choice;
  /// Its time, where the default's is 1.
  double relative_time = 1;
};

struct Entry {
  /// None while the default is the best that is known.
  std::optional<Winner> winner{};
  /// Relative times by ir::to_string(Choice); none for a candidate that failed. Only the tuner
  /// reads them, to go on where it stopped.
  std::map<std::string, std::optional<double>> tried{};
};

/// By the problem's key.
using Entries = std::map<std::string, Entry>;
using Table = std::map<DeviceKey, Entries>;

/// Refuses all but a whole table of a known version.
Table parse_table(std::string_view text);
std::string table_text(const Table& table);

}  // namespace pixweld::tuner
