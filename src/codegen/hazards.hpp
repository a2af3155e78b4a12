#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/plan.hpp"

namespace pixweld::codegen {

/// Works out Step::needs, for steps that are given in their order.
class Hazards {
 public:
  /// `buffers` gives the plan's buffer for each node, by the time that a step uses it.
  Hazards(const ir::Graph& graph, const std::map<int, int>& buffers)
      : graph_(graph), buffers_(buffers) {}

  /// The earlier steps that step number `step` needs, which computes node `id`.
  std::vector<int> add(int step, int id);

 private:
  /// The steps that use a buffer's present contents, and those that used the contents before.
  struct Tenancy {
    int tenant = -1;
    std::set<int> users;
    std::set<int> former_users;
  };

  void write(int step, int id, std::set<int>& needs);

  const ir::Graph& graph_;
  const std::map<int, int>& buffers_;
  std::map<int, int> last_step_;
  std::map<int, Tenancy> tenancies_;
};

}  // namespace pixweld::codegen
