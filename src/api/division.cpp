#include "api/division.hpp"

#include <algorithm>

#include "runtime/opencl_device.hpp"

namespace pixweld::api {

std::vector<std::size_t> working_members(const Stretches& stretches) {
  std::vector<std::size_t> members;
  for (std::size_t member = 0; member < stretches.size(); ++member) {
    if (stretches[member].count() > 0) members.push_back(member);
  }
  std::ranges::stable_sort(members, std::greater(),
                           [&](std::size_t member) { return stretches[member].count(); });
  return members;
}

std::size_t host_alignment(const runtime::Device& device) {
  const opencl::Description* description = runtime::description_of(device);
  if (description == nullptr) return 1;
  return description->shares_host_memory ? description->host_alignment : 0;
}

}  // namespace pixweld::api
