#pragma once

#include <string>

#include "commands.hpp"

namespace pixweld::cli {

/// What --platform, --type and --device choose together, as CompileOptions::device.
std::string chosen_device(const Request& request);

}  // namespace pixweld::cli
