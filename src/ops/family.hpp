// Registry entries that one file defines as a table.
#pragma once

#include <string_view>
#include <vector>

#include "base/check.hpp"
#include "graph/operator.hpp"

namespace pixweld::ops {

using Family = std::vector<graph::Operator>;

/// The family's operator of this name.
inline const graph::Operator& member(const Family& family, std::string_view name) {
  for (const graph::Operator& op : family) {
    if (op.info.name == name) return op;
  }
  report_bug("an operator is in its family's table");
}

}  // namespace pixweld::ops
