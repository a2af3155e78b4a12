// Every launch starts on queue 0. Each branch in turn moves to the queue where a simulation of the
// host and the device ends soonest, and stays where it is unless that is clearly sooner. So a
// network that waits for the host's launches, which events would only make dearer, keeps one queue.
#include <algorithm>
#include <array>
#include <bitset>
#include <span>
#include <utility>

#include "passes/order_steps.hpp"

namespace pixweld::passes {
namespace {

constexpr std::size_t kQueues = 4;
/// The search takes the square of a run's length, so longer ones are cut.
constexpr std::size_t kMaxRun = 256;
constexpr double kMarginShare = 0.01;

/// In the device's cycles.
struct Costs {
  /// The host's time for a launch, and what its event and each wait add.
  double launch = 0;
  double event = 0;
  double wait = 0;
  /// The device's pause before a launch, and what a wait for another queue adds.
  double gap = 0;
  double crossing = 0;
  /// The least gain that the estimates can be trusted with.
  double margin = 0;
};

/// As measured on an H100, where a launch takes the host 6 microseconds.
constexpr Costs kGpuCosts{
    .launch = 11000, .event = 3000, .wait = 2000, .gap = 2500, .crossing = 3500, .margin = 3000};
/// A CPU driver's workers sleep between launches, and its events cost next to nothing.
constexpr Costs kCpuCosts{.launch = 2000, .wait = 100, .gap = 10000, .margin = 1000};

/// A launch within a run. All numbers are positions in the run.
struct Task {
  /// With none that another of them implies.
  std::vector<std::size_t> needs;
  double cycles = 0;
  /// The part of the device that it keeps busy.
  double share = 1;
};

struct Place {
  std::size_t queue = 0;
  std::vector<std::size_t> waits{};
  bool is_awaited = false;
};

double share_of(const ir::Launch& launch, const ir::Target& target) {
  // A GPU's unit hides its latencies only with about this many work-items.
  constexpr double kItemsPerUnit = 768;
  double items = 1;
  for (const ir::Expr& count : launch.groups) items *= count->value.as_double();
  if (target.kind == ir::DeviceKind::kGpu) {
    items *= static_cast<double>(element_count(launch.group_size)) / kItemsPerUnit;
  }
  return std::min(items / target.compute_units, 1.0);
}

/// Some drivers fail when one program runs on two grids at the same time.
bool differ_in_grid_alone(const ir::Step& one, const ir::Step& other) {
  const auto& a = std::get<ir::Launch>(one.work);
  const auto& b = std::get<ir::Launch>(other.work);
  return a.program == b.program && a.groups != b.groups;
}

std::vector<Task> make_tasks(std::span<const ir::Step> steps, std::size_t first,
                             const ir::Target& target) {
  std::vector<Task> tasks(steps.size());
  std::vector<std::bitset<kMaxRun>> ancestors(steps.size());
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const ir::Step& step = steps[index];
    tasks[index].cycles = step.cycles;
    tasks[index].share = share_of(std::get<ir::Launch>(step.work), target);
    for (std::size_t earlier = index; earlier-- > 0;) {
      const bool is_needed =
          earlier == 0 || index + 1 == steps.size() ||
          std::ranges::count(step.needs, static_cast<int>(first + earlier)) > 0 ||
          differ_in_grid_alone(step, steps[earlier]);
      if (!is_needed || ancestors[index][earlier]) continue;
      tasks[index].needs.push_back(earlier);
      ancestors[index] |= ancestors[earlier];
      ancestors[index].set(earlier);
    }
  }
  return tasks;
}

/// The chains of tasks in which each needs only the one before, and is all that needs it. The
/// first and the last task are in none.
std::vector<std::vector<std::size_t>> find_branches(const std::vector<Task>& tasks) {
  std::vector<int> successors(tasks.size());
  for (const Task& task : tasks) {
    for (const std::size_t need : task.needs) ++successors[need];
  }
  std::vector<std::vector<std::size_t>> branches;
  std::vector<std::size_t> branch_of(tasks.size());
  for (std::size_t index = 1; index + 1 < tasks.size(); ++index) {
    const std::vector<std::size_t>& needs = tasks[index].needs;
    const bool continues = needs.size() == 1 && needs[0] != 0 && successors[needs[0]] == 1;
    branch_of[index] = continues ? branch_of[needs[0]] : branches.size();
    if (!continues) branches.emplace_back();
    branches[branch_of[index]].push_back(index);
  }
  return branches;
}

/// Sets the fewest waits that, with each queue's order, give every task what it needs.
void connect(const std::vector<Task>& tasks, std::vector<Place>& places) {
  // For each queue, how many of the run's tasks lie up to its last one that is known to be over.
  using Progress = std::array<std::size_t, kQueues>;
  std::array<Progress, kQueues> on_queue{};
  std::vector<Progress> after_task(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    Place& place = places[index];
    place = {.queue = place.queue};
    Progress& known = on_queue.at(place.queue);
    for (const std::size_t need : tasks[index].needs) {  // The latest first.
      if (need < known.at(places[need].queue)) continue;
      place.waits.push_back(need);
      places[need].is_awaited = true;
      std::ranges::transform(known, after_task[need], known.begin(), std::ranges::max);
    }
    known.at(place.queue) = index + 1;
    after_task[index] = known;
  }
}

/// When the run ends.
double simulate(const std::vector<Task>& tasks, const std::vector<Place>& places,
                const Costs& costs) {
  double host = 0;
  // When the work so far would be done, if it were packed to fill the device.
  double device = 0;
  std::array<double, kQueues> idle{};
  std::vector<double> ends(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    const Place& place = places[index];
    host += costs.launch + (place.is_awaited ? costs.event : 0) +
            static_cast<double>(place.waits.size()) * costs.wait;
    double start = std::max(host, idle.at(place.queue) + costs.gap);
    for (const std::size_t wait : place.waits) {
      start = std::max(start, ends[wait] + costs.gap + costs.crossing);
    }
    device = std::max(device, start) + task.cycles * task.share;
    ends[index] = idle.at(place.queue) = std::max(start + task.cycles, device);
  }
  return ends.back();
}

/// Gives the places, and adds the number of branches that leave queue 0 to `moved`.
std::vector<Place> choose_places(const std::vector<Task>& tasks, const Costs& costs, int& moved) {
  std::vector<Place> best(tasks.size());
  double best_end = simulate(tasks, best, costs);
  for (const std::vector<std::size_t>& branch : find_branches(tasks)) {
    // The longer a branch, the less exact its estimate, and the more of the cache it takes.
    double margin = costs.margin;
    for (const std::size_t index : branch) margin += kMarginShare * tasks[index].cycles;
    std::vector<Place> trial = best;
    for (std::size_t queue = 1; queue < kQueues; ++queue) {
      for (const std::size_t index : branch) trial[index].queue = queue;
      connect(tasks, trial);
      const double end = simulate(tasks, trial, costs);
      if (end + margin > best_end) continue;
      best = trial;
      best_end = end;
    }
    if (best[branch.front()].queue != 0) ++moved;
  }
  return best;
}

/// An out-of-order queue stands in for all the queues but 0, so their order becomes waits.
void apply(const std::vector<Place>& places, std::size_t first, ir::Plan& plan) {
  std::array<int, kQueues> latest{};
  latest.fill(-1);
  for (std::size_t index = 0; index < places.size(); ++index) {
    const Place& place = places[index];
    ir::Step& step = plan.steps[first + index];
    step.queue = static_cast<int>(place.queue);
    for (const std::size_t wait : place.waits) step.after.push_back(static_cast<int>(first + wait));
    if (plan.out_of_order && place.queue != 0) {
      const int before = std::exchange(latest.at(place.queue), static_cast<int>(first + index));
      if (before >= 0) step.after.push_back(before);
      step.queue = 1;
    }
    std::ranges::sort(step.after);
  }
}

}  // namespace

void overlap_branches(ir::Plan& plan, const ir::Target& target) {
  plan.out_of_order = target.overlap == ir::Overlap::kOutOfOrder;
  const Costs& costs = target.kind == ir::DeviceKind::kGpu ? kGpuCosts : kCpuCosts;
  int moved = 0;
  for (std::size_t first = 0; first < plan.steps.size();) {
    const std::span rest = std::span(plan.steps).subspan(first);
    const auto run = rest.first(std::min(
        kMaxRun,
        static_cast<std::size_t>(std::ranges::find_if_not(rest, has_fixed_grid) - rest.begin())));
    if (!run.empty())
      apply(choose_places(make_tasks(run, first, target), costs, moved), first, plan);
    first += std::max<std::size_t>(run.size(), 1);
  }
  if (moved != 0) plan.applied["concurrent_branches"] = moved;
}

}  // namespace pixweld::passes
