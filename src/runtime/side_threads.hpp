// Threads that drive devices beside the caller's. With a thread for each device, all have their
// work queued and flushed whichever is waited for, also where a driver works in the queuing call.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <vector>

namespace pixweld::runtime {

/// Starts the job at once, on an idle thread or else a new one. Dropping the future doesn't wait.
std::future<void> run_aside(std::function<void()> job);

/// Runs `job` for each of the numbers at the same time, the first on this thread. Returns when all
/// have, and rethrows an exception from any of them.
void run_together(const std::vector<std::size_t>& numbers,
                  const std::function<void(std::size_t)>& job);

}  // namespace pixweld::runtime
