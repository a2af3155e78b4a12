#include "kernels/scatter.hpp"

#include <algorithm>

#include "kernels/implementation.hpp"

namespace pixweld::kernels {
namespace {

void configure(Setup& setup, const ir::Target& target, const ir::Attributes& /*tunables*/) {
  const std::int64_t items = std::min<std::int64_t>(256, target.max_group_size);
  const auto sizes = setup.kernel().sizes;
  setup.add_scratch("heads", DType::kInt32, sizes.at("rows"));
  setup.add_scratch("links", DType::kInt32, sizes.at("count"));
  setup.launch(parts_of(sizes.at("rows"), items), items, "clear");
  setup.launch(parts_of(sizes.at("count"), items), items, "link");
  setup.launch(parts_of(sizes.at("rows") * sizes.at("width"), items), items, "merge");
}

}  // namespace

Implementation scatter() {
  return {.name = "scatter",
          .problem = kScatter,
          .tuned = false,
          .candidates = on_any_device,
          .configure = configure};
}

}  // namespace pixweld::kernels
