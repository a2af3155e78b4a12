#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.hpp"

namespace pixweld::api {

/// The devices that a name such as "cpu+gpu" has share the work.
struct Team {
  /// At least two. Only the host executor may be there twice.
  std::vector<runtime::Device*> members;
  /// The members' shares, which add up to 1. Empty where they follow the measured times.
  std::vector<double> ratio;
  /// The member that is likely the fastest.
  std::size_t lead = 0;
  std::string name;
};

struct Selection {
  /// Of a team, its lead.
  runtime::Device* device = nullptr;
  /// Null for one device.
  std::shared_ptr<const Team> team{};
};

/// What CompileOptions::device names. "host" loads no driver.
Selection select_devices(const std::string& name);
inline runtime::Device& select_device(const std::string& name) {
  return *select_devices(name).device;
}

}  // namespace pixweld::api
