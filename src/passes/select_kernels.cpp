#include <algorithm>

#include "base/check.hpp"
#include "kernels/implementation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {

namespace {

struct Choice {
  const kernels::Implementation* implementation = nullptr;
  kernels::Candidate candidate;
};

Choice cheapest(const ir::Kernel& kernel, const ir::Target& target,
                const std::vector<std::string>& disabled) {
  const auto is_disabled = [&](std::string_view name) {
    return std::ranges::count(disabled, name) != 0;
  };
  Choice best;
  for (const kernels::Implementation& implementation : kernels::implementations()) {
    if (implementation.problem != kernel.problem) continue;
    if (implementation.tuned && is_disabled("tuned_kernels")) continue;
    for (kernels::Candidate& candidate : implementation.candidates(kernel, target)) {
      if (best.implementation != nullptr && candidate.cycles >= best.candidate.cycles) continue;
      if (std::ranges::none_of(candidate.features, is_disabled))
        best = {&implementation, std::move(candidate)};
    }
  }
  expect(best.implementation != nullptr, "every problem has a template that always applies");
  return best;
}

}  // namespace

void select_kernels(ir::Graph& graph, const ir::Target& target,
                    const std::vector<std::string>& disabled) {
  for (const int id : ir::live_nodes(graph)) {
    if (graph[id].kind != ir::NodeKind::kKernel) continue;
    // A raw Kernel's twin needs no setting up. It also serves a device that lacks its type.
    if (graph[id].kernel.raw &&
        (target.kind == ir::DeviceKind::kHost || !ir::can_compute(target, graph[id].value))) {
      continue;
    }
    ir::Kernel& kernel = graph[id].kernel;
    const auto [implementation, candidate] = cheapest(kernel, target, disabled);
    kernel.implementation = implementation->name;
    kernel.tunables = candidate.tunables;
    kernel.cycles = candidate.cycles;
    for (const std::string_view feature : candidate.features) ++graph.applied[std::string(feature)];
    kernels::Setup setup(graph, id);
    implementation->configure(setup, target, candidate.tunables);
  }
}

}  // namespace pixweld::passes
