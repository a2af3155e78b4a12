#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "opencl/command.hpp"
#include "opencl/command_buffer.hpp"
#include "runtime/launch_images.hpp"
#include "runtime/opencl_executable.hpp"

namespace pixweld::runtime {

/// A plan's kernel objects, scratch memory and tables on one lane. It remembers the last call's
/// arguments, so that the next does only what differs.
class Instance {
 public:
  explicit Instance(const LoadedPlan& loaded);

  /// Queues a call and commits it. Each input is HostData, or DeviceData of this device.
  /// With no `outputs`, they come from the pool.
  Storages run(Submission& submission, const Storages& inputs,
               std::span<const ir::Scalar> parameters,
               std::span<const std::shared_ptr<const Block>> outputs);

 private:
  struct BoundKernel {
    opencl::Kernel kernel;
    LaunchImages images;
    /// For each argument, a block's serial or a scalar's bits; nothing until it is set.
    std::vector<std::optional<std::uint64_t>> arguments;
    opencl::Range range{};
    bool is_empty = false;
    /// Whether a step on another queue waits for it, and then its end in the present call.
    bool is_awaited = false;
    opencl::Event end{};
    /// For the first of a run of replayed steps: their commands, and how many they are.
    std::shared_ptr<const opencl::CommandBuffer> recording{};
    std::size_t recorded = 0;
  };

  void adapt(Submission& submission, std::span<const ir::Scalar> parameters);
  void resize_scratch(Submission& submission);
  void adapt_launch(const ir::Launch& launch, BoundKernel& bound);
  bool bind_input(Submission& submission, std::size_t buffer, const Storages& inputs);
  void queue_steps(Submission& submission, bool may_replay, opencl::Event* done);
  [[nodiscard]] opencl::StepInCall in_call(std::size_t step) const;
  BoundKernel& kernel_of(std::size_t step);
  BoundKernel& bind_buffers(std::size_t step);
  void launch(Submission& submission, std::size_t step, opencl::Event* done);
  [[nodiscard]] std::shared_ptr<const Block> take_shared(std::size_t buffer) const;
  void launch_beside_border(Submission& submission, std::size_t step, opencl::Event* done);
  std::size_t replay(Submission& submission, std::size_t first, opencl::Event* done);
  void run_on_host(Submission& submission, std::size_t step);
  const HostData& fetch(Submission& submission, std::size_t buffer);
  [[nodiscard]] std::shared_ptr<SmallResults> gather_small_results() const;
  Storages commit(Submission& submission, std::optional<opencl::Event> done);

  const LoadedPlan* loaded_;
  const ir::Plan* plan_;
  /// A CPU's events cost little, and its calls are seldom short.
  bool shares_events_;
  /// The buffers that are inputs or outputs, whose blocks change with each call.
  std::vector<std::size_t> ports_;
  bool has_run_ = false;
  double weight_ = 1;
  std::vector<ir::Scalar> parameters_;

  // For each step.
  std::vector<std::optional<BoundKernel>> kernels_;
  std::vector<bool> table_is_current_;
  /// The last step that queues anything, if that is a launch.
  std::optional<std::size_t> last_launch_;

  /// The events that the launch being queued waits for; a member, to keep its memory.
  std::vector<_cl_event*> waits_;

  // For each buffer.
  std::vector<std::size_t> sizes_;
  std::vector<std::shared_ptr<const Block>> blocks_;
  /// Its present contents on the host, where they are known. Never changed, since a queued copy
  /// may be reading them. Only a table's last beyond the call.
  std::vector<std::shared_ptr<const HostData>> mirrors_;
};

}  // namespace pixweld::runtime
