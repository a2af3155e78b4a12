#include "codegen/make_plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/check.hpp"
#include "codegen/hazards.hpp"
#include "codegen/map_launches.hpp"
#include "codegen/schedules.hpp"
#include "codegen/user_launch.hpp"
#include "ir/placement.hpp"
#include "ir/user_kernel.hpp"
#include "kernels/obstacles.hpp"
#include "kernels/workloads.hpp"

namespace pixweld::codegen {
namespace {

std::string options_for(const ir::Target& target, const Generated& generated) {
  // For the user's kernels too, so that devices agree.
  std::string options = target.has_exact_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "";
  if (generated.launch.user != nullptr) return options + " " + generated.launch.user->options;
  // Without -cl-std, a driver takes the newest OpenCL C 1.x that it has. A program gets a later one
  // only if it needs it, since there every plain pointer is generic.
  const int version =
      generated.opencl2.empty() ? std::min(target.c_version, 120) : target.c_version;
  if (version != 120) options += fmt::format(" -cl-std=CL{}.{}", version / 100, version / 10 % 10);
  if (version >= 200 && generated.launch.items.empty()) options += " -cl-uniform-work-group-size";
  return options;
}

class Planner {
 public:
  Planner(const ir::Graph& graph, const ir::Target& target, ir::Tuning& tuning, bool shares_borders)
      : graph_(graph), target_(target), tuning_(tuning) {
    plan_.shares_borders = shares_borders;
  }

  ir::Plan run() {
    Hazards hazards(graph_, buffers_);
    plan_.parameters = graph_.parameters;
    plan_.applied = graph_.applied;
    for (const int id : graph_.outputs)
      plan_.outputs.push_back({graph_[id].dtype, graph_[id].shape});
    for (const int id : ir::live_nodes(graph_)) {
      const ir::Node& node = graph_[id];
      if (node.is_stage) continue;
      const auto [group, is_new] = groups_.try_emplace(ir::group_of(graph_, id));
      if (is_new) group->second = add_buffer(id);
      buffers_[id] = group->second;
      if (node.kind == ir::NodeKind::kJoin) writers_[id] = writers_of(node.parts);
      if (!node.value.defined() || std::ranges::count(node.shape, ir::Expr(0)) != 0) continue;
      const std::size_t first = plan_.steps.size();
      add_steps(id);
      for (std::size_t step = first; step < plan_.steps.size(); ++step) {
        plan_.steps[step].needs = hazards.add(static_cast<int>(step), id);
        add_writer(id, step);
      }
    }
    return std::move(plan_);
  }

 private:
  int add_buffer(int id) {
    const ir::Node& node = graph_[id];
    const int next = static_cast<int>(plan_.buffers.size());
    const auto output = std::ranges::find(graph_.outputs, ir::group_of(graph_, id),
                                          [&](int each) { return ir::group_of(graph_, each); });
    ir::Buffer buffer{.bytes = ir::byte_size(node), .zeroed = node.home && node.home->zeroed};
    if (node.kind == ir::NodeKind::kInput) {
      buffer.role = ir::BufferRole::kInput;
      buffer.position = node.input;
    } else if (node.kind == ir::NodeKind::kConstant) {
      buffer.role = ir::BufferRole::kConstant;
      buffer.data = node.data;
    } else if (output != graph_.outputs.end()) {
      buffer.role = ir::BufferRole::kOutput;
      buffer.position = static_cast<int>(output - graph_.outputs.begin());
    } else if (node.shared_buffer >= 0) {
      const int shared = shared_.try_emplace(node.shared_buffer, next).first->second;
      if (shared != next) {
        ir::Expr& bytes = plan_.buffers[static_cast<std::size_t>(shared)].bytes;
        bytes = ir::max(bytes, buffer.bytes);
        return shared;
      }
    }
    plan_.buffers.push_back(std::move(buffer));
    return next;
  }

  [[nodiscard]] std::vector<int> writers_of(const std::vector<int>& nodes) const {
    std::set<int> steps;
    for (const int id : nodes) {
      if (const auto found = writers_.find(id); found != writers_.end())
        steps.insert(found->second.begin(), found->second.end());
    }
    return {steps.begin(), steps.end()};
  }

  /// A Map's launches each write a part of it. A template's phases each pass their work on.
  void add_writer(int id, std::size_t step) {
    std::vector<int>& writers = writers_[id];
    if (graph_[id].kind == ir::NodeKind::kKernel && !writers.empty()) {
      plan_.steps[step].sources.push_back(writers.back());
      writers.clear();
    }
    writers.push_back(static_cast<int>(step));
  }

  void add_steps(int id) {
    const ir::Node& node = graph_[id];
    ir::Step step;
    step.node = id;
    // Source text gets operators' names only. Nodes' names are the user's text, and would also
    // keep equal layers from sharing a program.
    std::vector<std::string> ops;
    for (const int index : node.origins) {
      const ir::Origin& origin = graph_.origins[static_cast<std::size_t>(index)];
      if (std::ranges::count(ops, origin.op) == 0) ops.push_back(origin.op);
      step.ops.push_back(origin.name.empty() ? origin.op : origin.op + " " + origin.name);
    }
    step.name = kernel_name(ops);
    step.padding = node.kernel.padding;
    step.fusion_stop = node.fusion_stop;
    const std::vector<int> sources = ir::step_sources(graph_, id);
    for (const int source : sources) step.reads.push_back(buffers_.at(source));
    step.sources = writers_of(sources);
    step.workload = std::make_shared<ir::Workload>(kernels::workload_of(graph_, id, sources));
    step.writes = {buffers_.at(id)};
    for (const int source : ir::sources(node)) {
      if (graph_[source].kind == ir::NodeKind::kScratch) step.writes.push_back(buffers_.at(source));
    }

    if (node.kernel.user != nullptr) {
      Generated generated = user_launch(graph_, id, target_);
      step.name = generated.program.entry;
      add_launch(std::move(step), std::move(generated));
      return;
    }
    for (const ir::Phase& phase : node.kernel.phases) {
      Unit unit(target_, graph_, ops, id);
      Generated generated = instantiate_template(unit, graph_, id, phase);
      expect(target_.max_instructions == 0 || broken_limit(generated, target_).empty(),
             "a template leaves room for what is fused into it");
      add_launch(step, std::move(generated));
      if (&phase != &node.kernel.phases.back())
        plan_.steps.back().fusion_stop = "the next launch needs all of its work-groups to finish";
    }
    if (!node.kernel.phases.empty()) return;
    if (target_.kind == ir::DeviceKind::kHost || node.host_table) {
      add_host_step(step, "");
    } else if (const std::string why = kernels::obstacle(node, target_); !why.empty()) {
      add_host_step(step, why);
    } else if (node.kernel.raw) {
      add_host_step(step, "the device has too little local memory");
    } else {
      add_map_steps(step, ops);
    }
  }

  void add_map_steps(const ir::Step& step, const std::vector<std::string>& ops) {
    std::vector<Generated> launches =
        map_launches(Unit(target_, graph_, ops, step.node), graph_, step.node,
                     Tunables(tuning_, graph_, step.node), plan_.shares_borders);
    const std::string why =
        target_.max_instructions == 0 ? "" : broken_limit(launches.front(), target_);
    if (!why.empty()) return add_host_step(step, why);
    for (Generated& generated : launches) {
      // A template's features were counted when it was selected.
      for (const std::string_view feature : generated.opencl2)
        ++plan_.applied[std::string(feature)];
      add_launch(step, std::move(generated));
    }
  }

  void add_host_step(ir::Step step, const std::string& why) {
    set_host_work(step, step.node);
    if (!why.empty()) step.schedule += ", since " + why;
    plan_.steps.push_back(std::move(step));
  }

  void set_host_work(ir::Step& step, int id) const {
    ir::FlatMap map = ir::place(graph_, id);
    ir::renumber_buffers(map, [&](int node) { return buffers_.at(node); });
    if (graph_[id].kind == ir::NodeKind::kMap) {
      step.schedule = graph_[id].host_table ? "table" : "interpreted";
      step.work = std::move(map);
      return;
    }
    const ir::Kernel& kernel = graph_[id].kernel;
    ir::HostKernel twin{.problem = kernel.problem,
                        .attributes = kernel.attributes,
                        .sizes = kernel.sizes,
                        .operands = {},
                        .store = std::move(map)};
    for (const ir::Operand& operand : kernel.operands) {
      twin.operands.push_back(
          kernel.raw ? ir::StridedView{.buffer = operand.value->id, .dtype = operand.value->dtype}
                     : ir::as_strided_view(graph_, operand.value, operand.shape).value());
      twin.operands.back().buffer = buffers_.at(twin.operands.back().buffer);
    }
    step.schedule = kernel.problem;
    step.work = std::move(twin);
  }

  void add_launch(ir::Step step, Generated generated) {
    for (int& buffer : generated.launch.buffers) buffer = buffers_.at(buffer);
    if (generated.border) {
      for (int& buffer : generated.border->buffers) buffer = buffers_.at(buffer);
      generated.launch.border = std::make_shared<ir::HostBorder>(std::move(*generated.border));
    }
    ir::Program& program = generated.program;
    program.options = options_for(target_, generated);
    const auto same = std::ranges::find_if(plan_.programs, [&](const ir::Program& other) {
      return other.source == program.source && other.entry == program.entry &&
             other.options == program.options;
    });
    generated.launch.program = static_cast<int>(same - plan_.programs.begin());
    if (same == plan_.programs.end()) plan_.programs.push_back(std::move(program));
    step.schedule = std::move(generated.schedule);
    step.work = std::move(generated.launch);
    const ir::Decision* decision = tuning_.decision_for(step.node);
    step.tuned = decision != nullptr && decision->taken;
    const ir::Kernel& kernel = graph_[step.node].kernel;
    const bool is_fixed =
        !kernel.phases.empty() && (kernel.is_only_choice || kernel.user != nullptr);
    step.awaits_tuning = !is_fixed && (decision == nullptr || !tuning_.was_tried(*decision));
    // A template's text has its parameters already.
    if (step.tuned && !decision->is_kernel) step.schedule += ": " + ir::to_string(*decision->taken);
    plan_.steps.push_back(std::move(step));
  }

  const ir::Graph& graph_;
  const ir::Target& target_;
  ir::Tuning& tuning_;
  ir::Plan plan_;
  /// The plan's buffer for each node, each group of them, and each Node::shared_buffer.
  std::map<int, int> buffers_;
  std::map<int, int> groups_;
  std::map<int, int> shared_;
  /// The steps that write each node.
  std::map<int, std::vector<int>> writers_;
};

}  // namespace

ir::Plan make_plan(const ir::Graph& graph, const ir::Target& target, ir::Tuning& tuning,
                   bool shares_borders) {
  return Planner(graph, target, tuning, shares_borders).run();
}

}  // namespace pixweld::codegen
