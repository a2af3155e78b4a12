#pragma once

#include "host/executor.hpp"

namespace pixweld::host {

/// It takes the addresses of HostBorder::buffers alone, in their order.
std::unique_ptr<Routine> prepare(const ir::HostBorder& border);

}  // namespace pixweld::host
