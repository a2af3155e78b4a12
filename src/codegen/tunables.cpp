#include "codegen/tunables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/check.hpp"
#include "ir/cost.hpp"
#include "ir/placement.hpp"

namespace pixweld::codegen {
namespace {

/// Such as "uint8[1080x1920x3]", with the sizes in memory's order.
std::string type_text(const ir::Node& node) {
  ir::Extents sizes;
  for (const int axis : ir::memory_order(node)) {
    sizes.push_back(node.shape[static_cast<std::size_t>(axis)]);
  }
  return fmt::format("{}[{}]", dtype_name(node.dtype), ir::sizes_text(sizes));
}

std::vector<ir::Attributes> combinations(const Tunables::Ranges& ranges) {
  std::vector<ir::Attributes> all(1);
  for (const auto& [name, values] : ranges) {
    std::vector<ir::Attributes> longer;
    for (const ir::Attributes& start : all) {
      for (const std::int64_t value : std::set(values.begin(), values.end())) {
        longer.emplace_back(start)[name] = value;
      }
    }
    all = std::move(longer);
  }
  return all;
}

}  // namespace

std::string Tunables::key(const char* schedule) const {
  const ir::Graph& graph = *graph_;
  const ir::Node& node = graph[id_];
  std::set<std::string> operators;
  for (const int origin : node.origins) {
    operators.insert(graph.origins[static_cast<std::size_t>(origin)].op);
  }
  std::set<std::string> sources;
  for (const int source : ir::step_sources(graph, id_)) sources.insert(type_text(graph[source]));
  double work = ir::work(node.value);
  for (const int stage : node.stages) work += ir::work(graph[stage].value);
  return fmt::format("map operators={} reads={} writes={} stages={} cost={} schedule={}",
                     fmt::join(operators, ","), fmt::join(sources, ","), type_text(node),
                     node.stages.size(), ir::cost_class(work), schedule);
}

ir::Attributes Tunables::choose(const char* schedule, const ir::Attributes& standard,
                                const Ranges& ranges, const Test& is_allowed) const {
  // A Map that a Kernel's choice added is timed as part of that choice.
  if (!tuning_->is_active() || tuning_->decision_for(id_) != nullptr) return standard;
  const auto list_options = [&] {
    std::vector<ir::Option> options{{.choice = {schedule, standard}}};
    for (ir::Attributes& values : combinations(ranges)) {
      if (values == standard || (is_allowed && !is_allowed(values))) continue;
      options.push_back({.choice = {schedule, std::move(values)}});
    }
    return options;
  };
  const auto wanted = tuning_->decide({.problem = key(schedule), .nodes = {id_}}, list_options);
  return wanted ? wanted->parameters : standard;
}

}  // namespace pixweld::codegen
