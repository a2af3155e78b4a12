#include "codegen/hazards.hpp"

#include <utility>

#include "ir/placement.hpp"

namespace pixweld::codegen {

std::vector<int> Hazards::add(int step, int id) {
  std::set<int> needs;
  const auto await = [&](int node) {
    if (const auto writer = last_step_.find(node); writer != last_step_.end())
      needs.insert(writer->second);
  };
  await(id);  // The phase before.
  for (const int source : ir::step_sources(graph_, id)) {
    await(source);
    for (const int part : graph_[source].parts) await(part);
    if (graph_[source].kind == ir::NodeKind::kScratch) write(step, source, needs);
    tenancies_[buffers_.at(source)].users.insert(step);
  }
  write(step, id, needs);
  return {needs.begin(), needs.end()};
}

void Hazards::write(int step, int id, std::set<int>& needs) {
  const int tenant = ir::group_of(graph_, id);
  Tenancy& tenancy = tenancies_[buffers_.at(id)];
  if (std::exchange(tenancy.tenant, tenant) != tenant)
    tenancy.former_users = std::exchange(tenancy.users, {});
  needs.insert(tenancy.former_users.begin(), tenancy.former_users.end());
  tenancy.users.insert(step);
  last_step_[id] = step;
}

}  // namespace pixweld::codegen
