#include "runtime/plan_uses.hpp"

#include <algorithm>
#include <set>

#include "ir/rewrite.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::runtime {
namespace {

std::set<std::size_t> own_parameters(const ir::Plan& plan, const ir::Step& step) {
  const auto* kernel = std::get_if<ir::HostKernel>(&step.work);
  const ir::FlatMap& map = kernel != nullptr ? kernel->store : std::get<ir::FlatMap>(step.work);
  std::vector<ir::Expr> expressions = map.extents;
  expressions.push_back(map.value);
  expressions.push_back(map.position);
  for (const int buffer : step.writes) expressions.push_back(plan.buffers[at(buffer)].bytes);

  std::set<std::size_t> slots;
  for (const ir::Expr& expression : expressions) {
    for (const ir::Expr& parameter : ir::find_all(expression, ir::Op::kParameter)) {
      slots.insert(at(parameter->id));
    }
  }
  return slots;
}

void find_tables(const ir::Plan& plan, const std::vector<int>& writers, PlanUses& uses) {
  const auto is_settled = [&](int buffer) {
    return plan.buffers[at(buffer)].role == ir::BufferRole::kConstant ||
           uses.buffers[at(buffer)].is_table;
  };
  const auto is_private = [&](int buffer) {
    return plan.buffers[at(buffer)].role == ir::BufferRole::kScratch && writers[at(buffer)] == 1;
  };
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const ir::Step& step = plan.steps[index];
    if (std::holds_alternative<ir::Launch>(step.work)) continue;
    if (!std::ranges::all_of(step.reads, is_settled)) continue;
    if (!std::ranges::all_of(step.writes, is_private)) continue;

    std::set<std::size_t> slots = own_parameters(plan, step);
    for (const int buffer : step.reads) {
      const BufferUse& source = uses.buffers[at(buffer)];
      if (!source.is_table) continue;
      const std::vector<std::size_t>& inherited = uses.steps[source.first_writer].parameters;
      slots.insert(inherited.begin(), inherited.end());
    }
    uses.steps[index] = {.is_table = true, .parameters = {slots.begin(), slots.end()}};
    for (const int buffer : step.writes) uses.buffers[at(buffer)].is_table = true;
  }
}

}  // namespace

PlanUses find_uses(const ir::Plan& plan) {
  PlanUses uses{.buffers = std::vector<BufferUse>(plan.buffers.size()),
                .steps = std::vector<StepUse>(plan.steps.size())};
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    uses.buffers[index].on_device = plan.buffers[index].role == ir::BufferRole::kOutput;
  }
  std::vector<int> writers(plan.buffers.size());
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const ir::Step& step = plan.steps[index];
    for (const int buffer : step.writes) {
      if (writers[at(buffer)]++ == 0) uses.buffers[at(buffer)].first_writer = index;
    }
    if (const auto* launch = std::get_if<ir::Launch>(&step.work)) {
      for (const int buffer : launch->buffers) uses.buffers[at(buffer)].on_device = true;
      if (launch->border == nullptr) continue;
      for (const int buffer : launch->border->buffers) {
        const ir::BufferRole role = plan.buffers[at(buffer)].role;
        uses.buffers[at(buffer)].on_device = true;
        uses.buffers[at(buffer)].is_shared =
            role == ir::BufferRole::kScratch || role == ir::BufferRole::kOutput;
      }
    } else {
      for (const int buffer : step.reads) uses.buffers[at(buffer)].on_host = true;
      for (const int buffer : step.writes) uses.buffers[at(buffer)].on_host = true;
    }
  }
  find_tables(plan, writers, uses);
  return uses;
}

}  // namespace pixweld::runtime
