#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/tuning.hpp"

namespace pixweld::codegen {

/// Lets a tuning table, or the tuner, set the parameters of one Map's schedule. All of them give
/// the same bytes.
class Tunables {
 public:
  /// The values that each parameter may have.
  using Ranges = std::map<std::string, std::vector<std::int64_t>>;
  using Test = std::function<bool(const ir::Attributes&)>;

  Tunables(ir::Tuning& tuning, const ir::Graph& graph, int id)
      : tuning_(&tuning), graph_(&graph), id_(id) {}

  /// `standard`, unless a combination from `ranges` that `is_allowed` is wanted instead. A
  /// schedule asks once. Tuning tables store the names.
  [[nodiscard]] ir::Attributes choose(const char* schedule, const ir::Attributes& standard,
                                      const Ranges& ranges, const Test& is_allowed = {}) const;

 private:
  [[nodiscard]] std::string key(const char* schedule) const;

  ir::Tuning* tuning_;
  const ir::Graph* graph_;
  int id_;
};

}  // namespace pixweld::codegen
