#pragma once

#include "pixweld/types.hpp"
#include "tune/table_file.hpp"

namespace pixweld::tuner {

/// What the tuning table in use says to one device's compilations.
class Advice {
 public:
  /// Reads no file for the host executor, or if the options disable the table.
  Advice(const CompileOptions& options, const DeviceInfo& device, const ir::Target& target);

  /// For the plan cache's key.
  [[nodiscard]] Hash identity() const;
  /// For one compilation.
  [[nodiscard]] ir::Tuning tuning() const;
  /// After it: why entries for its problems were not used.
  [[nodiscard]] std::vector<std::string> notes(const ir::Tuning& tuning) const;

 private:
  std::string path_;
  DeviceKey device_;
  /// Null if the table is not used.
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace pixweld::tuner
