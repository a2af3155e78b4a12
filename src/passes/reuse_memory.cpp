// A buffer is free once the last step that uses its contents has run. Whatever takes it over must
// wait for those steps, so where branches may run at the same time, some memory is spent to keep
// them apart.
#include <algorithm>
#include <map>

#include "ir/cost.hpp"
#include "ir/placement.hpp"
#include "passes/analysis.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

/// What a buffer holds at one time: a node, or all the nodes of a group. Steps are numbered.
struct Tenant {
  std::vector<int> nodes;
  std::set<std::size_t> writers;
  std::set<std::size_t> users;
};

/// Which steps come after which others because of what they read.
class Precedence {
 public:
  Precedence(const ir::Graph& graph, const std::vector<int>& steps) : before_(graph) {
    for (std::size_t step = 0; step < steps.size(); ++step) {
      Bits& own = before_[steps[step]];
      own.resize(step / kWord + 1);
      own.back() = std::uint64_t{1} << step % kWord;
      const auto inherit = [&](int source) {
        for (std::size_t word = 0; word < before_[source].size(); ++word)
          own[word] |= before_[source][word];
      };
      for (const int source : ir::step_sources(graph, steps[step])) {
        inherit(source);
        std::ranges::for_each(graph[source].parts, inherit);
      }
    }
  }

  /// For a step that is numbered before the node's own.
  [[nodiscard]] bool precedes(std::size_t step, int node) const {
    return (before_[node][step / kWord] >> step % kWord & 1U) != 0;
  }

 private:
  static constexpr std::size_t kWord = 64;
  using Bits = std::vector<std::uint64_t>;
  NodeTable<Bits> before_;
};

/// In the order of their first steps.
std::vector<Tenant> find_tenants(const ir::Graph& graph, const std::vector<int>& steps) {
  std::map<int, Tenant> all;
  for (const int id : ir::live_nodes(graph)) all[ir::group_of(graph, id)].nodes.push_back(id);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    Tenant& written = all[ir::group_of(graph, steps[step])];
    written.writers.insert(step);
    written.users.insert(step);
    for (const int source : ir::step_sources(graph, steps[step])) {
      Tenant& read = all[ir::group_of(graph, source)];
      read.users.insert(step);
      if (graph[source].kind == ir::NodeKind::kScratch) read.writers.insert(step);
    }
  }
  std::vector<Tenant> tenants;
  for (auto& [group, tenant] : all) {
    // A table outlives the call: it is computed again only when sizes change.
    const auto lasts = [&](int id) { return graph[id].host_table || graph.is_output(id); };
    if (!tenant.writers.empty() && std::ranges::none_of(tenant.nodes, lasts))
      tenants.push_back(std::move(tenant));
  }
  std::ranges::stable_sort(tenants, {}, [](const Tenant& each) { return *each.writers.begin(); });
  return tenants;
}

/// A zeroed margin stays zero only among values that leave the same elements alone.
bool may_share(const ir::Graph& graph, const Tenant& a, const Tenant& b) {
  const ir::Node& one = graph[a.nodes.front()];
  const ir::Node& other = graph[b.nodes.front()];
  const auto has_margin = [](const ir::Node& node) { return node.home && node.home->zeroed; };
  if (!has_margin(one) || !has_margin(other)) return has_margin(one) == has_margin(other);
  return one.dtype == other.dtype && one.home->position == other.home->position;
}

class Allocator {
 public:
  Allocator(ir::Graph& graph, const std::vector<int>& steps)
      : graph_(graph), steps_(steps), tenants_(find_tenants(graph, steps)) {}

  /// Gives each tenant a slot, and returns their bytes in all. With an `order`, it spends up to
  /// `spare` bytes on slots that are taken only so that no step waits for another branch.
  double run(const Precedence* order, double spare) {
    std::vector<Slot> slots;
    for (const Tenant& tenant : tenants_) {
      const double bytes = ir::typical(ir::byte_size(graph_[tenant.nodes.front()]));
      const auto growth = [&](auto slot) {
        return slot == slots.end() ? bytes : std::max(bytes - slot->bytes, 0.0);
      };
      auto best = choose(slots, tenant, bytes, nullptr);
      if (const auto apart = choose(slots, tenant, bytes, order);
          growth(apart) - growth(best) <= spare) {
        spare -= growth(apart) - growth(best);
        best = apart;
      }
      if (best == slots.end()) best = slots.insert(slots.end(), Slot{});
      *best = {.bytes = std::max(best->bytes, bytes), .last = &tenant};
      for (const int id : tenant.nodes)
        graph_[id].shared_buffer = static_cast<int>(best - slots.begin());
    }
    double total = 0;
    for (const Slot& slot : slots) total += slot.bytes;
    return total;
  }

 private:
  struct Slot {
    double bytes = 0;
    const Tenant* last = nullptr;
  };

  [[nodiscard]] bool is_free(const Slot& slot, const Tenant& tenant,
                             const Precedence* order) const {
    if (*slot.last->users.rbegin() >= *tenant.writers.begin() ||
        !may_share(graph_, *slot.last, tenant))
      return false;
    return order == nullptr || std::ranges::all_of(tenant.writers, [&](std::size_t writer) {
             return std::ranges::all_of(slot.last->users, [&](std::size_t user) {
               return order->precedes(user, steps_[writer]);
             });
           });
  }

  /// The smallest free slot that is large enough, else the largest free one, else the end.
  std::vector<Slot>::iterator choose(std::vector<Slot>& slots, const Tenant& tenant, double bytes,
                                     const Precedence* order) const {
    const auto best = std::ranges::min_element(slots, {}, [&](const Slot& slot) {
      return std::tuple(!is_free(slot, tenant, order), slot.bytes < bytes,
                        std::abs(slot.bytes - bytes));
    });
    return best != slots.end() && is_free(*best, tenant, order) ? best : slots.end();
  }

  ir::Graph& graph_;
  const std::vector<int>& steps_;
  std::vector<Tenant> tenants_;
};

}  // namespace

void reuse_memory(ir::Graph& graph, bool branches_overlap) {
  std::vector<int> steps = ir::live_nodes(graph);
  std::erase_if(steps, [&](int id) { return graph[id].is_stage || !graph[id].value.defined(); });
  Allocator allocator(graph, steps);
  const double least = allocator.run(nullptr, 0);
  if (branches_overlap) {
    constexpr double kSpareShare = 0.125;
    const Precedence order(graph, steps);
    allocator.run(&order, kSpareShare * least);
  }

  std::map<int, std::set<int>> groups;
  for (const int id : steps) {
    if (graph[id].shared_buffer >= 0)
      groups[graph[id].shared_buffer].insert(ir::group_of(graph, id));
  }
  for (const auto& [slot, held] : groups)
    graph.applied["reuse_memory"] += static_cast<int>(held.size()) - 1;
}

}  // namespace pixweld::passes
