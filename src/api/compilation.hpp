// From an operator graph to something that runs, through the process's cache of plans.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "api/bands.hpp"
#include "api/select_device.hpp"
#include "graph/operator_graph.hpp"
#include "runtime/device.hpp"
#include "tune/advice.hpp"

namespace pixweld::api {

class Split;

/// All that a plan depends on, besides its graph.
struct Destination {
  /// Of a team, its lead.
  runtime::Device* device = nullptr;
  /// Null for one device.
  std::shared_ptr<const Team> team;
  ir::Target target;
  /// Its `device` is not read.
  CompileOptions options;
  /// Of the limits that `target` is within; zero for none.
  Hash limits{};
  /// Their name or path, as it was given.
  std::string limits_name{};

  /// The host executor has no limits.
  Destination(runtime::Device& where, CompileOptions how);
  /// The host alone, with limits in the options, stands for that device: its plans can't be run.
  Destination(Selection where, CompileOptions how);
  /// The device or devices that the options name.
  explicit Destination(const CompileOptions& how);
  /// From the tuning table as it is now.
  [[nodiscard]] tuner::Advice advice() const;
  [[nodiscard]] Hash key(const tuner::Advice& advice) const;
};

/// One graph's plan for one destination. Each stage happens once, however many threads ask.
class Compilation {
 public:
  using MakePlan = std::function<Planned(const ir::Target&)>;

  Compilation(runtime::Device& device, ir::Target target, MakePlan make_plan);
  /// For a team. Its plan and bands are those of the lead alone.
  explicit Compilation(std::shared_ptr<Split> split) : split_(std::move(split)) {}

  /// Builds no program.
  [[nodiscard]] std::shared_ptr<const ir::Plan> plan();
  /// Null unless the plan runs once for each of these.
  [[nodiscard]] std::shared_ptr<const Bands> bands();
  /// Queues the work, or with bands does it. Each input has storage or is a plain number.
  [[nodiscard]] runtime::Storages run(const std::vector<Tensor>& inputs);
  /// Builds the programs, which may change the plan. Not for a team.
  const runtime::Executable& executable();
  /// Null for one device.
  [[nodiscard]] const std::shared_ptr<Split>& split() const { return split_; }

 private:
  void make_plan();
  void load();

  std::shared_ptr<Split> split_;
  runtime::Device* device_ = nullptr;
  std::mutex mutex_;
  ir::Target target_;
  /// Dropped after loading, and with it the graph and its models.
  MakePlan make_plan_;
  std::shared_ptr<const ir::Plan> plan_;
  std::shared_ptr<const Bands> bands_;
  std::shared_ptr<const runtime::Executable> executable_;
  /// Once it is set, nothing above changes.
  std::atomic<bool> loaded_ = false;
};

/// Optimises a lowered graph, and generates its code.
ir::Plan compile_lowered(ir::Graph lowered, const ir::Target& target, const CompileOptions& options,
                         const tuner::Advice& advice);

/// The cached compilation, with its plan made. A graph's first image size gets a plan of its own,
/// and all later sizes share one, if its operators can take their sizes at run time. A size
/// that needs bands has its own too.
std::shared_ptr<Compilation> find_compilation(graph::OperatorGraph graph,
                                              const Destination& destination);

std::vector<graph::TensorType> types_of(const std::vector<Tensor>& tensors);
/// A call's run-time parameters. Those of bands are left for each band to set.
std::vector<ir::Scalar> parameters_of(const std::vector<ir::ParameterSource>& sources,
                                      const std::vector<Tensor>& inputs);
/// The bytes of a tensor that has storage or is a plain number.
std::shared_ptr<const Storage> storage_of(const Tensor& tensor);

}  // namespace pixweld::api
