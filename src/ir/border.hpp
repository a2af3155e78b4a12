#pragma once

#include "ir/plan.hpp"

namespace pixweld::ir {

/// What the host computes beside the step, or null.
inline const HostBorder* border_of(const Step& step) {
  const auto* launch = std::get_if<Launch>(&step.work);
  return launch != nullptr ? launch->border.get() : nullptr;
}

}  // namespace pixweld::ir
