// How a device's plan divides its buffers between launches and steps on the host.
#pragma once

#include <cstddef>
#include <vector>

#include "ir/plan.hpp"

namespace pixweld::runtime {

struct BufferUse {
  /// Whether a launch takes it, or it is an output.
  bool on_device = false;
  /// Whether a step on the host reads or writes it.
  bool on_host = false;
  /// Whether it lies in shared virtual memory: the plan writes it, and a border's routine uses it.
  bool is_shared = false;
  /// Whether a table's step writes it, so that its contents last from call to call.
  bool is_table = false;
  /// The first step that writes it.
  std::size_t first_writer = 0;
};

struct StepUse {
  /// A step on the host whose result depends on parameters and constants alone, and has its
  /// buffers to itself. It runs again only when one of `parameters` changes.
  bool is_table = false;
  std::vector<std::size_t> parameters;
};

struct PlanUses {
  std::vector<BufferUse> buffers;
  std::vector<StepUse> steps;
};

PlanUses find_uses(const ir::Plan& plan);

}  // namespace pixweld::runtime
