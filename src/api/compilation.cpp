#include "api/compilation.hpp"

#include <algorithm>
#include <utility>

#include "api/limits_file.hpp"
#include "api/split.hpp"
#include "base/check.hpp"
#include "base/environment.hpp"
#include "base/lru_cache.hpp"
#include "base/rounding.hpp"
#include "codegen/make_plan.hpp"
#include "graph/lowering.hpp"
#include "ir/limits.hpp"
#include "passes/optimize.hpp"
#include "passes/order_steps.hpp"
#include "runtime/constants.hpp"
#include "runtime/recorder.hpp"

namespace pixweld::api {
namespace {

using detail::Access;
using graph::Sizes;

/// The graphs that differ only in their images' sizes.
struct Family {
  explicit Family(Hash first) : first_member(first) {}

  Hash first_member;
  std::atomic<bool> needs_fixed_sizes = false;
  /// For a team, how many members it has had.
  std::atomic<int> sizes = 0;
};

struct Caches {
  LruCache<std::shared_ptr<Compilation>> plans{128};
  LruCache<std::shared_ptr<Family>> families{4096};
};

Caches& caches() {
  // Never destroyed: at exit, other threads may be using it and the drivers may be gone.
  static auto* const all = new Caches;
  return *all;
}

/// Devices live as long as the process, and the parts of one share its index.
std::uintptr_t address_of(const runtime::Device* device) {
  return reinterpret_cast<std::uintptr_t>(device);
}

bool has_empty_input(const graph::OperatorGraph& graph) {
  return std::ranges::any_of(
      graph.inputs, [](const graph::TensorType& type) { return element_count(type.shape) == 0; });
}

/// Makes the plan, unless the cache has it or another thread is making it.
std::shared_ptr<Compilation> plan_once(const Hash& key,
                                       const std::shared_ptr<const graph::OperatorGraph>& graph,
                                       Sizes sizes, const Destination& destination,
                                       const tuner::Advice& advice) {
  const auto make_plan = [graph, sizes, advice,
                          options = destination.options](const ir::Target& target) {
    const auto lower = [&] { return graph::lower(*graph, sizes); };
    const auto compile = [&](ir::Graph lowered) {
      return compile_lowered(std::move(lowered), target, options, advice);
    };
    return sizes == Sizes::kFixed ? plan_to_fit(lower, compile, target) : Planned{compile(lower())};
  };
  std::shared_ptr<Compilation> compilation = caches().plans.insert(
      key, std::make_shared<Compilation>(*destination.device, destination.target, make_plan));
  try {
    static_cast<void>(compilation->plan());
  } catch (...) {
    caches().plans.erase(key);
    throw;
  }
  return compilation;
}

ir::Scalar number_of(const Tensor& tensor) {
  const graph::Source source = Access::state(tensor).source();
  if (source.number) return *source.number;
  // A plain number that operators computed from others.
  const ir::Scalar value =
      ir::Scalar::read(tensor.dtype(), runtime::on_host(source.storage)->data());
  return is_float(value.dtype) ? ir::convert(ir::Op::kCast, DType::kFloat64, value) : value;
}

}  // namespace

Destination::Destination(runtime::Device& where, CompileOptions how)
    : device(&where), target(where.target()), options(std::move(how)) {
  const std::string name = options.limits.empty() ? environment("PIXWELD_LIMITS") : options.limits;
  if (!name.empty() && target.kind != ir::DeviceKind::kHost) {
    const std::shared_ptr<const Limits> found = find_limits(name);
    target = ir::within(target, found->target);
    limits_name = name;
    limits = found->identity;
  }
  if (options.shared_borders && !target.has_fine_grained_svm) {
    refuse(
        "shared borders need an OpenCL device with fine-grained shared virtual memory, which '{}' "
        "is not; choose another device, or leave the option out",
        target.name);
  }
}

Destination::Destination(Selection where, CompileOptions how)
    : Destination(*where.device, std::move(how)) {
  team = std::move(where.team);
  if (team != nullptr && options.shared_borders)
    refuse("shared borders are for one device; choose one, or leave the option out");
  if (team == nullptr && !options.limits.empty() && target.kind == ir::DeviceKind::kHost) {
    const std::shared_ptr<const Limits> found = find_limits(options.limits);
    target = found->target;
    limits_name = options.limits;
    limits = found->identity;
  }
}

Destination::Destination(const CompileOptions& how)
    : Destination(select_devices(how.device), how) {}

tuner::Advice Destination::advice() const { return {options, device->info(), target}; }

Hash Destination::key(const tuner::Advice& advice) const {
  Hasher hasher;
  hasher.add(advice.identity());
  // The rest of the target is the device's own, and never changes.
  hasher.add(address_of(device)).add(target.kind).add(limits);
  if (team != nullptr) {
    hasher.add_all(team->ratio);
    for (const runtime::Device* member : team->members) hasher.add(address_of(member));
  }
  hasher.add(target.vector_lanes).add(target.vector_registers).add(target.max_buffer_bytes);
  hasher.add(target.overlap).add(target.replays_launches).add(target.matrix_units);
  return hasher.add(options.shared_borders)
      .add(options.precision)
      .add_all(options.disable)
      .finish();
}

Compilation::Compilation(runtime::Device& device, ir::Target target, MakePlan make_plan)
    : device_(&device), target_(std::move(target)), make_plan_(std::move(make_plan)) {}

void Compilation::make_plan() {
  if (plan_ != nullptr) return;
  const auto span = runtime::HostSpan::compiling("planning");
  const NearestRounding rounding;
  Planned planned = make_plan_(target_);
  runtime::share_constants(planned.plan);
  plan_ = std::make_shared<const ir::Plan>(std::move(planned.plan));
  bands_ = std::move(planned.bands);
}

std::shared_ptr<const ir::Plan> Compilation::plan() {
  if (split_ != nullptr) return split_->lead()->plan();
  if (loaded_) return plan_;
  const std::lock_guard lock(mutex_);
  make_plan();
  return plan_;
}

std::shared_ptr<const Bands> Compilation::bands() {
  if (split_ != nullptr) return split_->lead()->bands();
  const std::lock_guard lock(mutex_);
  make_plan();
  return bands_;
}

void Compilation::load() {
  const std::lock_guard lock(mutex_);
  if (device_ == &runtime::host_device() && target_.kind != ir::DeviceKind::kHost) {
    refuse("running within the limits of {} needs an OpenCL device; the host can only explain it",
           target_.name);
  }
  while (executable_ == nullptr) {
    make_plan();
    try {
      const auto span = runtime::HostSpan::compiling("loading");
      executable_ = device_->load(plan_);
    } catch (const runtime::GroupTooLarge& error) {
      // How many registers a kernel takes, and so how large its groups can be, shows only now.
      if (error.limit() < 1 || error.limit() >= target_.max_group_size) throw;
      target_.max_group_size = error.limit();
      plan_ = nullptr;
    }
  }
  make_plan_ = nullptr;
  loaded_ = true;
}

const runtime::Executable& Compilation::executable() {
  if (!loaded_) load();
  return *executable_;
}

runtime::Storages Compilation::run(const std::vector<Tensor>& inputs) {
  if (split_ != nullptr) return split_->run(inputs);
  if (!loaded_) load();
  std::vector<ir::Scalar> parameters = parameters_of(plan_->parameters, inputs);
  runtime::Storages storages(inputs.size());
  for (const ir::Buffer& buffer : plan_->buffers) {
    const auto position = static_cast<std::size_t>(buffer.position);
    if (buffer.role != ir::BufferRole::kInput || position >= inputs.size()) continue;
    storages[position] = storage_of(inputs[position]);
    // An input that every band reads whole is moved once.
    if (bands_ != nullptr) storages[position] = device_->upload(storages[position]);
  }
  if (bands_ == nullptr) return executable_->run(storages, parameters);

  std::vector<std::shared_ptr<const HostData>> sources;
  for (const passes::CutInput& part : bands_->inputs) {
    sources.push_back(runtime::on_host(
        part.constant != nullptr ? part.constant
                                 : storage_of(inputs[static_cast<std::size_t>(part.input)])));
  }
  return bands_->run(*executable_, storages, sources, std::move(parameters));
}

ir::Plan compile_lowered(ir::Graph lowered, const ir::Target& target, const CompileOptions& options,
                         const tuner::Advice& advice) {
  ir::Tuning tuning = advice.tuning();
  passes::optimize(lowered, target, options, tuning);
  ir::Plan plan = codegen::make_plan(lowered, passes::without(target, options.disable), tuning,
                                     options.shared_borders);
  plan.tuning_notes = advice.notes(tuning);
  passes::order_steps(plan, lowered, target, options);
  plan.disabled = options.disable;
  return plan;
}

std::shared_ptr<Compilation> find_compilation(graph::OperatorGraph graph,
                                              const Destination& destination) {
  const tuner::Advice advice = destination.advice();
  const Hash where = destination.key(advice);
  const auto key_for = [&](const graph::OperatorGraph& keyed, Sizes sizes) {
    return Hasher().add(where).add(sizes).add(graph::fingerprint(keyed, sizes)).finish();
  };
  const Hash fixed = key_for(graph, Sizes::kFixed);
  if (const auto known = caches().plans.find(fixed)) {
    // Another thread may still be making it.
    if (destination.team == nullptr) static_cast<void>((*known)->plan());
    return *known;
  }

  if (destination.team != nullptr) {
    const auto family =
        caches().families.insert(key_for(graph, Sizes::kGeneral), std::make_shared<Family>(fixed));
    const auto split = std::make_shared<Split>(std::move(graph), destination, family->sizes++);
    return caches().plans.insert(fixed, std::make_shared<Compilation>(split));
  }

  const auto shared = std::make_shared<const graph::OperatorGraph>(std::move(graph));
  if (!has_empty_input(*shared)) {
    const Hash general = key_for(*shared, Sizes::kGeneral);
    const auto family = caches().families.insert(general, std::make_shared<Family>(fixed));
    if (family->first_member != fixed && !family->needs_fixed_sizes) {
      try {
        auto compilation = plan_once(general, shared, Sizes::kGeneral, destination, advice);
        const auto plan = compilation->plan();
        if (fits(*plan, destination.target, size_parameters(*plan, shared->inputs)))
          return compilation;
      } catch (const graph::NeedsFixedSizes&) {
        family->needs_fixed_sizes = true;
      }
    }
  }
  return plan_once(fixed, shared, Sizes::kFixed, destination, advice);
}

std::vector<graph::TensorType> types_of(const std::vector<Tensor>& tensors) {
  std::vector<graph::TensorType> types(tensors.size());
  std::ranges::transform(tensors, types.begin(), graph::type_of);
  return types;
}

std::vector<ir::Scalar> parameters_of(const std::vector<ir::ParameterSource>& sources,
                                      const std::vector<Tensor>& inputs) {
  std::vector<ir::Scalar> parameters;
  parameters.reserve(sources.size());
  for (const auto& [position, axis] : sources) {
    if (position < 0) {
      parameters.emplace_back();
      continue;
    }
    const Tensor& input = inputs[static_cast<std::size_t>(position)];
    parameters.push_back(
        axis < 0
            ? number_of(input)
            : ir::Scalar::of_integer(DType::kInt32, input.shape()[static_cast<std::size_t>(axis)]));
  }
  return parameters;
}

std::shared_ptr<const Storage> storage_of(const Tensor& tensor) {
  graph::Source source = Access::state(tensor).source();
  if (source.storage != nullptr) return std::move(source.storage);
  if (!source.number) report_bug("an evaluated tensor has values");
  const std::shared_ptr<HostData> data = HostData::allocate(dtype_size(tensor.dtype()));
  ir::convert(ir::Op::kCast, tensor.dtype(), *source.number).write(data->data());
  return data;
}

}  // namespace pixweld::api
