#include "opencl/deferred_ptx.hpp"

#include <span>
#include <string>

#include "opencl/objects.hpp"

namespace pixweld::opencl {
namespace {

constexpr std::string_view kMark = "//sm_90a ";

}  // namespace

bool has_deferred_instructions(std::string_view source) {
  return source.find("\n#define WARP_GROUPS 1\n") != std::string_view::npos;
}

std::vector<std::byte> enable_deferred_instructions(const std::vector<std::byte>& binary) {
  std::string text;
  for (const std::byte letter : binary) text += static_cast<char>(letter);
  constexpr std::string_view kTarget = "\n.target sm_90";
  const std::size_t target = text.find(kTarget);
  if (target == std::string::npos || text.find(kMark) == std::string::npos) {
    throw BuildError(
        "this driver's binaries are not PTX for sm_90, so wgmma is out of reach; disable "
        "warp_groups");
  }
  if (text[target + kTarget.size()] != 'a') text.insert(target + kTarget.size(), "a");
  for (std::size_t at = text.find(kMark); at != std::string::npos; at = text.find(kMark, at))
    text.replace(at, kMark.size(), kMark.size(), ' ');
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

}  // namespace pixweld::opencl
