#include "codegen/user_launch.hpp"

#include "base/check.hpp"
#include "ir/user_kernel.hpp"

namespace pixweld::codegen {

Generated user_launch(const ir::Graph& graph, int id, const ir::Target& target) {
  const ir::Kernel& kernel = graph[id].kernel;
  const ir::UserKernel& user = *kernel.user;
  if (target.kind == ir::DeviceKind::kHost) {
    refuse("kernel: the host executor cannot run OpenCL C, such as '{}'; choose an OpenCL device",
           user.name);
  }

  ir::Launch launch{.buffers = {},
                    .scalars = user.scalars,
                    .groups = {},
                    .group_size = user.group.empty() ? Shape(user.items.size(), 1) : user.group,
                    .user = kernel.user};
  for (std::size_t axis = 0; axis < user.items.size(); ++axis)
    launch.groups.emplace_back(user.items[axis] / launch.group_size[axis]);
  for (const int operand : user.buffers) {
    launch.buffers.push_back(operand == ir::UserKernel::kResult
                                 ? id
                                 : kernel.operands[static_cast<std::size_t>(operand)].value->id);
  }
  // Nothing goes before the source: some compilers' logs ignore #line.
  return {.program = {.entry = user.name, .source = user.source},
          .launch = std::move(launch),
          .schedule = "own kernel"};
}

}  // namespace pixweld::codegen
