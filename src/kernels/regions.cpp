#include "kernels/regions.hpp"

#include <algorithm>

#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const std::int64_t items = std::min<std::int64_t>(128, target.max_group_size);
  const ir::Kernel& kernel = setup.kernel();
  const ir::Expr planes = kernel.sizes.at("regions") * kernel.sizes.at("channels");
  const std::int64_t bins = kernel.attributes.at("rows") * kernel.attributes.at("columns");
  setup.launch(parts_of(planes * bins, items), items);
}

}  // namespace

Implementation pool_regions() {
  return {.name = "pool_regions",
          .problem = kPoolRegions,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure};
}

}  // namespace pixweld::kernels
