#include "api/explain.hpp"

#include <algorithm>

#include "graph/state.hpp"
#include "passes/fusion_stop.hpp"
#include "profile/describe.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld {
namespace api {

using runtime::at;

Explanation explain(const ir::Plan& plan, const Bands* bands, const ir::Target& target,
                    const std::vector<Tensor>& inputs, Assembler& assembler) {
  std::vector<ir::Scalar> parameters = size_parameters(plan, types_of(inputs));
  Explanation result{.device = target.name, .disabled = plan.disabled};
  for (const auto& [name, count] : plan.applied) {
    if (count > 0) result.optimizations[name] = count;
  }
  if (bands != nullptr) {
    result.bands = std::ssize(bands->bands);
    const auto rows = [](const Band& band) {
      std::int64_t total = 0;
      for (const passes::Rows& window : band.windows) total += window.count();
      return total;
    };
    std::ranges::max_element(bands->bands, {}, rows)->set_parameters(parameters);
  }
  result.notes = plan.tuning_notes;
  const std::vector<Assembly> assemblies = assembler.assemble(plan.programs);
  std::vector<int> positions;  // Of each step among the kernels.
  for (const ir::Step& step : plan.steps) {
    positions.push_back(static_cast<int>(result.kernels.size()));
    KernelInfo info = profiling::describe(plan, step, target, parameters);
    if (std::ranges::count(info.work_items, 0) != 0) continue;
    for (const int earlier : step.after) info.after.push_back(positions[at(earlier)]);
    if (const auto* launch = std::get_if<ir::Launch>(&step.work))
      info.assembly = assemblies[at(launch->program)];
    const bool is_aside = info.on_host && target.kind != ir::DeviceKind::kHost;
    (is_aside ? result.host_steps : result.kernels).push_back(std::move(info));
  }
  if (plan.shares_borders && std::ranges::none_of(result.kernels, &KernelInfo::shares_border))
    result.notes.emplace_back("shared borders are not used: no kernel here is an image's stencil");
  for (const ir::Buffer& buffer : plan.buffers) {
    if (buffer.role == ir::BufferRole::kInput) continue;
    const bool is_weight = buffer.role == ir::BufferRole::kConstant;
    (is_weight ? result.weight_bytes : result.peak_bytes) +=
        runtime::value_of(buffer.bytes, parameters).integer;
  }
  return result;
}

void reword_results(Explanation& piece, const std::string& purpose) {
  for (std::vector<KernelInfo>* steps : {&piece.kernels, &piece.host_steps}) {
    for (KernelInfo& step : *steps) {
      if (step.fusion_stop == passes::kIsResult) step.fusion_stop = purpose;
    }
  }
}

void append(Explanation& whole, Explanation piece, bool aside) {
  const auto before = static_cast<int>(whole.kernels.size());
  for (KernelInfo& kernel : piece.kernels) {
    for (int& earlier : kernel.after) earlier += before;
    (aside ? whole.host_steps : whole.kernels).push_back(std::move(kernel));
  }
  whole.host_steps.insert(whole.host_steps.end(), piece.host_steps.begin(), piece.host_steps.end());
  whole.notes.insert(whole.notes.end(), piece.notes.begin(), piece.notes.end());
  whole.peak_bytes += piece.peak_bytes;
  whole.weight_bytes += piece.weight_bytes;
  whole.bytes_copied += piece.bytes_copied;
  whole.result_bytes_copied = piece.result_bytes_copied;
  whole.bands = std::max(whole.bands, piece.bands);
  if (whole.split.empty()) whole.split = std::move(piece.split);
  whole.disabled = std::move(piece.disabled);
  for (const auto& [name, count] : piece.optimizations) whole.optimizations[name] += count;
}

}  // namespace api

Explanation explain(const Model& model, const std::vector<Tensor>& inputs,
                    const ExplainOptions& options) {
  return Pipeline(model, detail::Access::state(model).options).explain(inputs, options);
}

}  // namespace pixweld
