// What is left of SURF in a build with PIXWELD_SURF off.
#include "base/check.hpp"
#include "ops/features/operators.hpp"
#include "pixweld/surf.hpp"

#ifdef PIXWELD_WITHOUT_SURF
namespace pixweld {

std::vector<const graph::Operator*> ops::surf_operators() { return {}; }

SurfResult surf(const Tensor& /*image*/, const SurfOptions& /*options*/) {
  refuse("surf: this build leaves SURF out; configure it with -DPIXWELD_SURF=ON");
}

}  // namespace pixweld
#endif
