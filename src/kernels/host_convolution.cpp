// Operands for the convolution's twin on the host, as convolution.hpp describes them.
#include "kernels/convolution_setup.hpp"

namespace pixweld::kernels {
namespace {

Candidates candidates(const ir::Kernel& /*kernel*/, const ir::Target& target) {
  return Candidates(target.kind == ir::DeviceKind::kHost ? 1 : 0);
}

void configure(Setup& setup, const ir::Target& /*target*/, const ir::Attributes& /*tunables*/) {
  constexpr ir::Access kAccess{.raw = true, .contiguous = true};
  const Convolution problem = flatten_pointwise(setup);
  setup.kernel().operands[kInput].access = kAccess;
  if (problem.depthwise()) return pack_depthwise_weights(setup, kAccess);
  const Shape shape{problem.groups, problem.kernel_height, problem.kernel_width,
                    problem.group_channels(), problem.group_filters()};
  setup.set_operand(kWeights, "weights", shape, kAccess, [&](const ir::Indices& at) {
    return setup.element(kWeights, {at[0] * problem.group_filters() + at[4], at[1], at[2], at[3]});
  });
}

}  // namespace

Implementation host_convolution() {
  return {.name = "host",
          .problem = kConvolution,
          .tuned = false,
          .candidates = candidates,
          .configure = configure};
}

}  // namespace pixweld::kernels
