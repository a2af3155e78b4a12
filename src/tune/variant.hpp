// One call, compiled with some set of choices.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/tuning.hpp"
#include "runtime/opencl_device.hpp"

namespace pixweld::tuner {

/// The call that is tuned.
struct Job {
  runtime::OpenClDevice* device = nullptr;
  ir::Target target;
  CompileOptions options;
  /// As lowered, before any pass.
  ir::Graph graph;
  /// In host memory.
  runtime::Storages inputs;
  std::vector<ir::Scalar> parameters;
};

/// The steps that one decision is about, or one step that no decision is.
struct Part {
  std::string problem;
  /// The node that holds its result.
  int node = 0;
  bool is_kernel = false;
  std::vector<std::size_t> steps{};
  /// The problem of the first Kernel that its result reaches, if there is one. Whether this part
  /// is needed may depend on that Kernel's choice.
  std::string reader{};
};

struct Variant {
  Variant(const Job& job, ir::Tuning wanted);

  /// How many parts solve the problem.
  [[nodiscard]] std::int64_t count(const std::string& problem) const;

  ir::Tuning tuning;
  /// Optimised.
  ir::Graph graph;
  std::shared_ptr<const ir::Plan> plan;
  /// In the order of their first steps.
  std::vector<Part> parts;
  /// For each step.
  std::vector<std::size_t> part_of;
};

}  // namespace pixweld::tuner
