#include "api/copies.hpp"

#include <algorithm>

#include "api/compilation.hpp"
#include "base/types.hpp"
#include "runtime/opencl_device.hpp"
#include "runtime/plan_uses.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::api {
namespace {

using runtime::at;
using runtime::DeviceData;
using StoragePointer = std::shared_ptr<const Storage>;

StoragePointer known_storage(const Tensor& tensor) {
  return detail::Access::state(tensor).source().storage;
}

bool is_on_a_device(const StoragePointer& storage) {
  return dynamic_cast<const DeviceData*>(storage.get()) != nullptr;
}

/// A lazy tensor is computed where it is needed.
bool is_resident(const Tensor& tensor, const runtime::Device& device) {
  const StoragePointer storage = known_storage(tensor);
  if (storage == nullptr) return !graph::type_of(tensor).plain;
  const auto* resident = dynamic_cast<const runtime::Resident*>(storage.get());
  return resident != nullptr && &resident->device() == &device;
}

/// Whether kernels read the bytes from `offset` on in host memory. The runtime's own is aligned.
bool is_in_place(const opencl::Description& device, const StoragePointer& storage,
                 std::size_t offset) {
  if (const auto* data = dynamic_cast<const HostData*>(storage.get())) {
    return runtime::reads_in_place(device, data->data() + offset);
  }
  return device.shares_host_memory && offset % device.host_alignment == 0;
}

/// What the steps on the host read from the device and write to it. A table is made only when its
/// parameters change, as they do from band to band.
std::size_t host_step_bytes(const ir::Plan& plan, const runtime::PlanUses& uses,
                            const std::vector<std::size_t>& sizes, std::vector<bool> is_on_host,
                            bool is_band) {
  std::size_t bytes = 0;
  const auto fetch = [&](int buffer) {
    if (!is_on_host[at(buffer)] && plan.buffers[at(buffer)].role != ir::BufferRole::kConstant)
      bytes += sizes[at(buffer)];
    is_on_host[at(buffer)] = true;
  };
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const ir::Step& step = plan.steps[index];
    const bool is_launch = std::holds_alternative<ir::Launch>(step.work);
    const runtime::StepUse& use = uses.steps[index];
    const bool runs = !is_launch && (!use.is_table || (is_band && !use.parameters.empty()));
    if (runs) std::ranges::for_each(step.reads, fetch);
    for (const int buffer : step.writes) {
      if (runs && uses.buffers[at(buffer)].first_writer < index) fetch(buffer);
      if (runs && uses.buffers[at(buffer)].on_device) bytes += sizes[at(buffer)];
      is_on_host[at(buffer)] = !is_launch;
    }
  }
  return bytes;
}

std::size_t total(const ir::Plan& plan, const std::vector<std::size_t>& sizes,
                  ir::BufferRole role) {
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (plan.buffers[index].role == role) bytes += sizes[index];
  }
  return bytes;
}

struct Call {
  const ir::Plan& plan;
  const runtime::OpenClDevice& device;
  const std::vector<Tensor>& inputs;
  runtime::PlanUses uses = runtime::find_uses(plan);

  [[nodiscard]] std::size_t whole(const std::vector<std::size_t>& sizes) const {
    std::size_t bytes = 0;
    std::vector<bool> is_on_host(sizes.size());
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      if (plan.buffers[index].role != ir::BufferRole::kInput) continue;
      const Tensor& input = inputs[at(plan.buffers[index].position)];
      if (is_resident(input, device)) continue;
      is_on_host[index] = true;
      const StoragePointer storage = known_storage(input);
      if (is_on_a_device(storage)) bytes += sizes[index];
      if (uses.buffers[index].on_device && !is_in_place(device.description(), storage, 0))
        bytes += sizes[index];
    }
    return bytes + host_step_bytes(plan, uses, sizes, is_on_host, false);
  }

  [[nodiscard]] std::size_t band(const Bands& bands, const Band& band,
                                 const std::vector<std::size_t>& sizes) const {
    const bool is_first = &band == &bands.bands.front();
    std::size_t bytes = total(plan, sizes, ir::BufferRole::kOutput);
    std::vector<bool> is_on_host(sizes.size());
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      if (plan.buffers[index].role != ir::BufferRole::kInput) continue;
      const std::size_t position = at(plan.buffers[index].position);
      if (position < inputs.size()) {
        if (is_first && !is_resident(inputs[position], device)) bytes += sizes[index];
        continue;
      }
      is_on_host[index] = true;
      const auto& [cut, input, constant] = bands.inputs[position - inputs.size()];
      const StoragePointer source = constant ? constant : known_storage(inputs[at(input)]);
      const std::size_t size = byte_count(cut.shape, cut.dtype);
      if (is_first && (source == nullptr || is_on_a_device(source))) bytes += size;
      // A window that is not one run of bytes is gathered into aligned memory.
      const bool is_run =
          cut.axis < 0 || std::all_of(cut.shape.begin(), cut.shape.begin() + cut.axis,
                                      [](auto extent) { return extent == 1; });
      const std::int64_t first = is_run && cut.axis >= 0 ? band.windows[at(cut.window)].first : 0;
      const std::size_t offset =
          size / static_cast<std::size_t>(cut.rows()) * static_cast<std::size_t>(first);
      const bool in_place = is_in_place(device.description(), is_run ? source : nullptr, offset);
      if (uses.buffers[index].on_device && !in_place) bytes += sizes[index];
    }
    return bytes + host_step_bytes(plan, uses, sizes, is_on_host, true);
  }
};

}  // namespace

void count_copies(Explanation& explanation, const ir::Plan& plan, const Bands* bands,
                  const runtime::Device& device, const std::vector<Tensor>& inputs) {
  std::vector<ir::Scalar> parameters = size_parameters(plan, types_of(inputs));
  std::size_t bytes = 0;
  const auto* opencl = dynamic_cast<const runtime::OpenClDevice*>(&device);
  if (opencl == nullptr) {
    for (const ir::Buffer& buffer : plan.buffers) {
      if (buffer.role != ir::BufferRole::kInput || at(buffer.position) >= inputs.size()) continue;
      const StoragePointer storage = known_storage(inputs[at(buffer.position)]);
      if (is_on_a_device(storage)) bytes += storage->size();
    }
  } else if (const Call call{plan, *opencl, inputs}; bands != nullptr) {
    for (const Band& band : bands->bands) {
      band.set_parameters(parameters);
      bytes += call.band(*bands, band, runtime::buffer_sizes(plan, parameters));
    }
  } else {
    const std::vector<std::size_t> sizes = runtime::buffer_sizes(plan, parameters);
    bytes = call.whole(sizes);
    if (!opencl->description().shares_host_memory) {
      explanation.result_bytes_copied =
          static_cast<std::int64_t>(total(plan, sizes, ir::BufferRole::kOutput));
    }
  }
  explanation.bytes_copied = static_cast<std::int64_t>(bytes);
}

}  // namespace pixweld::api
