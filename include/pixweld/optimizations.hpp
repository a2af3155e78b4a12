#pragma once

#include <string>
#include <vector>

namespace pixweld {

struct OptimizationInfo {
  std::string name;
  /// One line.
  std::string help;
};

/// The optimisations that CompileOptions::disable can name, in the order in which they act.
const std::vector<OptimizationInfo>& optimizations();

}  // namespace pixweld
