#include "runtime/opencl_executable.hpp"

#include <algorithm>
#include <utility>

#include "base/check.hpp"
#include "runtime/instance.hpp"
#include "runtime/plan_values.hpp"
#include "runtime/recorder.hpp"
#include "runtime/shared_result.hpp"
#include "runtime/shared_use.hpp"

namespace pixweld::runtime {
namespace {

void check_group_sizes(const LoadedPlan& loaded) {
  std::size_t limit = 0;
  std::string message;
  for (const ir::Step& step : loaded.plan->steps) {
    const auto* launch = std::get_if<ir::Launch>(&step.work);
    if (launch == nullptr) continue;
    const auto wanted = static_cast<std::size_t>(element_count(launch->group_size));
    const std::size_t allowed = loaded.programs[at(launch->program)]->max_group_size();
    if (launch->user != nullptr && wanted > allowed) {
      refuse("kernel: group must have at most {} work-items for '{}' on {}, got {}", allowed,
             step.name, loaded.device->info().name, shape_text(launch->group_size));
    }
    if (wanted <= allowed || (!message.empty() && allowed >= limit)) continue;
    limit = allowed;
    message = fmt::format("kernel '{}' needs work-groups of {}, but {} allows it only {}",
                          step.name, wanted, loaded.device->info().name, allowed);
  }
  if (!message.empty()) throw GroupTooLarge(message, static_cast<int>(limit));
}

/// Before the others, since a mistake in one of these is not the device's.
void build_user_kernels(ProgramCache& programs, const ir::Plan& plan) {
  for (const ir::Step& step : plan.steps) {
    const auto* launch = std::get_if<ir::Launch>(&step.work);
    if (launch == nullptr || launch->user == nullptr) continue;
    try {
      programs.build({&plan.programs[at(launch->program)], 1});
    } catch (const opencl::BuildError& error) {
      throw InputError(error.what());
    }
  }
}

std::shared_ptr<const LoadedPlan> load_plan(OpenClDevice& device,
                                            std::shared_ptr<const ir::Plan> plan) {
  OpenClDevice::Resources& resources = device.resources();
  auto loaded = std::make_shared<LoadedPlan>();
  loaded->plan = std::move(plan);
  loaded->device = &device;
  loaded->memory = &resources.memory;
  loaded->pointers = ir::shared_pointers(*loaded->plan);
  build_user_kernels(resources.programs, *loaded->plan);
  loaded->programs = resources.programs.build(loaded->plan->programs);
  check_group_sizes(*loaded);
  loaded->uses = find_uses(*loaded->plan);
  loaded->routines = prepare_routines(*loaded->plan);
  loaded->borders = prepare_borders(*loaded->plan);
  loaded->constants.resize(loaded->plan->buffers.size());
  for (std::size_t index = 0; index < loaded->constants.size(); ++index) {
    const ir::Buffer& buffer = loaded->plan->buffers[index];
    if (buffer.role == ir::BufferRole::kConstant && loaded->uses.buffers[index].on_device) {
      loaded->constants[index] = resources.memory.constant(buffer.data);
    }
  }
  return loaded;
}

}  // namespace

OpenClExecutable::OpenClExecutable(OpenClDevice& device, std::shared_ptr<const ir::Plan> plan)
    : lanes_(&device.resources().lanes),
      loaded_(load_plan(device, std::move(plan))),
      has_unsaved_programs_(std::ranges::any_of(loaded_->programs, &Program::is_unsaved)) {}

OpenClExecutable::~OpenClExecutable() = default;

Storages OpenClExecutable::run(const Storages& inputs,
                               std::span<const ir::Scalar> parameters) const {
  return start(inputs, parameters, {});
}

void OpenClExecutable::run_into(const Storages& inputs, std::span<const ir::Scalar> parameters,
                                Places places) const {
  Memory& memory = *loaded_->memory;
  Blocks blocks;
  for (const Place& place : places) blocks.push_back(memory.wrap(place));
  for (const std::shared_ptr<const Storage>& output : start(inputs, parameters, blocks))
    output->wait();
  // Only a mapping obliges the driver to show the host what the kernels wrote.
  const opencl::Queue& queue = memory.transfers();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::byte* address = nullptr;
    static_cast<void>(queue.map(blocks[i]->buffer, places[i].size, false, address));
    queue.unmap(blocks[i]->buffer, address).wait();
  }
}

Storages OpenClExecutable::start(const Storages& inputs, std::span<const ir::Scalar> parameters,
                                 const Blocks& outputs) const {
  // Before a lane is borrowed, since this waits for the other device.
  Storages reachable = inputs;
  SharedUse shared(*loaded_->device);
  for (const ir::Buffer& buffer : loaded_->plan->buffers) {
    if (buffer.role != ir::BufferRole::kInput || at(buffer.position) >= inputs.size()) continue;
    std::shared_ptr<const Storage>& input = reachable[at(buffer.position)];
    if (input == nullptr || DeviceData::on(*loaded_->device, *input) != nullptr) continue;
    if (!shared.take_in_place(input)) input = on_host(input);
  }
  shared.add(loaded_->pointers, parameters);

  if (!has_unsaved_programs_) return submit(reachable, parameters, outputs, shared, false);
  // A driver may finish compiling a kernel only when that is launched, or saved.
  const HostSpan span = HostSpan::compiling("first run");
  Storages results = submit(reachable, parameters, outputs, shared, true);
  if (has_unsaved_programs_.exchange(false)) {
    save_binaries(loaded_->programs);
    static std::once_flag compiler_has_run;
    std::call_once(compiler_has_run, drain_devices_at_exit);
  }
  return results;
}

Storages OpenClExecutable::submit(const Storages& inputs, std::span<const ir::Scalar> parameters,
                                  const Blocks& outputs, SharedUse& shared, bool wait) const {
  const auto turn = shared.take_turn();
  Submission submission(*lanes_);
  shared.begin(submission.queue());
  submission.held().push_back(loaded_);  // Kernels may read the constants in place.
  // An instance that an error interrupts is dropped, with whatever it believed about the device.
  std::unique_ptr<Instance>& slot = instances_.at(submission.lane().index());
  std::unique_ptr<Instance> instance = std::move(slot);
  if (instance == nullptr) instance = std::make_unique<Instance>(*loaded_);
  Storages results = instance->run(submission, inputs, parameters, outputs);
  shared.end(submission.queue());
  if (wait) submission.queue().finish();
  slot = std::move(instance);
  return results;
}

}  // namespace pixweld::runtime
