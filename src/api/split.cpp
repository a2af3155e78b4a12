#include "api/split.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "api/copies.hpp"
#include "api/explain.hpp"
#include "base/check.hpp"
#include "graph/user_call.hpp"
#include "ir/rewrite.hpp"
#include "runtime/recorder.hpp"

namespace pixweld::api {
namespace {

using runtime::CallTimes;

// Bands are compiled for one size. Photographs of many sizes would spend all their time on that,
// so after the first few, a size must recur.
constexpr int kSizesSplitAtOnce = 4;
constexpr int kCallsOfRecurringSize = 8;
/// The first compiles, and the second may still fill pools.
constexpr int kRunsToWarmUp = 3;

/// Whole units in about these proportions. Every share above 0 gets at least one.
Stretches stretches_for(const std::vector<double>& shares, std::int64_t units) {
  Stretches stretches;
  auto waiting = std::ranges::count_if(shares, [](double share) { return share > 0; });
  double total = 0;
  std::int64_t end = 0;
  for (const double share : shares) {
    const std::int64_t first = end;
    total += share;
    if (share > 0) {
      const std::int64_t nearest = std::llround(total * static_cast<double>(units));
      --waiting;
      end = waiting == 0 ? units : std::clamp(nearest, first + 1, units - waiting);
    }
    stretches.push_back({.first = first, .end = end});
  }
  return stretches;
}

/// The devices deliver their parts at the same time.
CallTimes with_reads(CallTimes times, const ReadTimes& reads) {
  double longest = 0;
  for (std::size_t member = 0; member < times.shares.size(); ++member) {
    const double seconds = times.shares[member] * reads.seconds(member);
    times.seconds[member] += seconds;
    longest = std::max(longest, seconds);
  }
  times.total += longest;
  return times;
}

runtime::Storages finished(runtime::Storages results) {
  for (const std::shared_ptr<const Storage>& result : results) result->wait();
  return results;
}

template <typename ShareOf>
void record_shares(const std::vector<Destination>& members, const ShareOf& share_of) {
  if (!runtime::Recorder::is_recording()) return;
  std::vector<runtime::Allotment::Part> parts;
  for (std::size_t member = 0; member < members.size(); ++member)
    parts.push_back({.device = members[member].target.name, .share = share_of(member)});
  runtime::record_allotment(std::move(parts));
}

}  // namespace

Split::Split(graph::OperatorGraph graph, const Destination& destination, int other_sizes)
    : graph_(std::move(graph)),
      team_(destination.team),
      alone_(team_->members.size()),
      calls_to_wait_(
          team_->ratio.empty() && other_sizes >= kSizesSplitAtOnce ? kCallsOfRecurringSize : 0) {
  for (runtime::Device* member : team_->members)
    members_.emplace_back(*member, destination.options);
  if (graph::calls_user_kernel(graph_))
    refuse("a kernel of your own runs on one device, so it cannot be split over {}", team_->name);
}

void Split::choose_division() {
  std::call_once(chosen_, [this] {
    const auto span = runtime::HostSpan::compiling("dividing");
    const ir::Graph lowered = graph::lower(graph_, graph::Sizes::kFixed);
    division_ = divide_rows(lowered, members_, obstacle_);
    is_by_rows_ = division_ != nullptr;
    if (!is_by_rows_) division_ = divide_batch(graph_, lowered, members_);
    std::vector<std::size_t> bytes;
    for (const int id : lowered.outputs) {
      results_.push_back(
          {.dtype = lowered[id].dtype, .shape = ir::evaluate(lowered[id].shape, {})});
      bytes.push_back(byte_count(results_.back().shape, results_.back().dtype));
    }
    if (division_ == nullptr) frames_ = std::make_shared<FrameSharing>(team_, std::move(bytes));
    while (homes_.size() <= members_.size())
      homes_.push_back(std::make_unique<Home>(members_.size(), results_.size()));
  });
}

std::shared_ptr<Compilation> Split::alone(std::size_t member) {
  Alone& own = alone_[member];
  std::call_once(own.found, [&] { own.compilation = find_compilation(graph_, members_[member]); });
  return own.compilation;
}

std::size_t Split::place_of(const std::vector<Tensor>& inputs) const {
  std::size_t largest = 0;
  const runtime::Device* device = nullptr;
  for (const Tensor& input : inputs) {
    const std::shared_ptr<const Storage> storage = detail::Access::state(input).source().storage;
    if (storage == nullptr || storage->size() <= largest) continue;
    largest = storage->size();
    const auto* resident = dynamic_cast<const runtime::Resident*>(storage.get());
    device = resident != nullptr ? &resident->device() : nullptr;
  }
  const std::vector<runtime::Device*>& all = team_->members;
  return static_cast<std::size_t>(std::ranges::find(all, device) - all.begin());
}

runtime::Storages Split::run(const std::vector<Tensor>& inputs) {
  if (calls_to_wait_ > 0 && calls_to_wait_-- > 0) return run_untimed(team_->lead, inputs);
  choose_division();
  if (frames_ != nullptr) {
    const FrameSharing::Turn turn = frames_->next();
    note_untimed(turn.member);
    return frames_->run(
        turn, [&] { return alone(turn.member); }, inputs);
  }
  Home& home = *homes_[place_of(inputs)];
  if (!team_->ratio.empty()) return run_timed(home, {}, team_->ratio, inputs);

  std::call_once(home.warmed_up, [&] { warm_up(home, inputs); });
  std::unique_lock lock(mutex_);
  for (auto& [turn, times] : home.unreported)
    home.balancer.report(turn, with_reads(std::move(times), *home.reads));
  home.unreported.clear();
  const Turn turn = home.balancer.next();
  const std::vector<double> shares = turn.alone ? std::vector<double>() : home.balancer.shares();
  lock.unlock();
  if (turn.alone && !turn.timed) return run_untimed(*turn.alone, inputs);
  return run_timed(home, turn, shares, inputs);
}

/// Compiles every kernel now, so that later calls neither pause nor mislead the balancer.
void Split::warm_up(Home& home, const std::vector<Tensor>& inputs) {
  const std::vector<double> even(members_.size(), 1 / static_cast<double>(members_.size()));
  std::vector<double> seconds(members_.size());
  static_cast<void>(division_->run(inputs, stretches_for(even, division_->units()), seconds));
  // A network takes so long to compile for the whole batch that it waits for a trial to need it.
  if (!is_by_rows_) return;
  for (std::size_t member = 0; member < members_.size(); ++member) {
    double least = std::numeric_limits<double>::infinity();
    for (int run = 0; run < kRunsToWarmUp; ++run) {
      const double start = now();
      finished(alone(member)->run(inputs));
      least = std::min(least, now() - start);
    }
    alone_[member].has_run = true;
    const std::lock_guard lock(mutex_);
    home.balancer.expect_alone(member, least);
  }
}

void Split::note_untimed(std::size_t member) {
  record_shares(members_, [&](std::size_t other) { return other == member ? 1.0 : 0.0; });
  const std::lock_guard lock(mutex_);
  latest_ = {.alone = member};
}

runtime::Storages Split::run_untimed(std::size_t member, const std::vector<Tensor>& inputs) {
  note_untimed(member);
  return alone(member)->run(inputs);
}

runtime::Storages Split::run_timed(Home& home, const Turn& turn, const std::vector<double>& shares,
                                   const std::vector<Tensor>& inputs) {
  CallTimes times{.shares = std::vector<double>(members_.size()),
                  .seconds = std::vector<double>(members_.size())};
  std::vector<Pieces> pieces;
  runtime::Storages results;
  bool counts = team_->ratio.empty();
  const double start = now();
  if (turn.alone) {
    const std::size_t member = *turn.alone;
    counts = alone_[member].has_run.exchange(true);
    results = finished(alone(member)->run(inputs));
    times.shares[member] = 1;
    times.seconds[member] = now() - start;
    // Where the inputs are on a device, the results probably stay there, and aren't read.
    for (std::size_t i = 0; &home == homes_.back().get() && i < results.size(); ++i)
      pieces.push_back({results_[i], {{member, results[i], {0, 1}, {0, 1}}}});
  } else {
    const std::int64_t units = division_->units();
    const Stretches stretches = stretches_for(shares, units);
    pieces = division_->run(inputs, stretches, times.seconds);
    for (std::size_t member = 0; member < members_.size(); ++member) {
      times.shares[member] =
          static_cast<double>(stretches[member].count()) / static_cast<double>(units);
    }
  }
  times.total = now() - start;
  record_shares(members_, [&](std::size_t member) { return times.shares[member]; });
  results.resize(results_.size());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    results[i] = std::make_shared<SplitResult>(std::move(pieces[i]), *members_[team_->lead].device,
                                               home.reads, i);
  }

  const std::lock_guard lock(mutex_);
  if (counts) home.unreported.emplace_back(turn, times);
  latest_ = {.alone = turn.alone, .times = std::move(times), .home = &home};
  return results;
}

std::vector<DeviceShare> Split::shares() const {
  const std::lock_guard lock(mutex_);
  if (!latest_.alone && latest_.home == nullptr) return {};
  std::vector<DeviceShare> shares;
  for (const Destination& member : members_) shares.push_back({.device = member.target.name});
  if (latest_.alone) shares[*latest_.alone].share = 1;
  if (latest_.home == nullptr) return shares;
  const CallTimes times = with_reads(latest_.times, *latest_.home->reads);
  for (std::size_t member = 0; member < shares.size(); ++member) {
    shares[member].share = times.shares[member];
    shares[member].ms = 1000 * times.seconds[member];
  }
  return shares;
}

Explanation Split::explain(const std::vector<Tensor>& inputs, Assembler& assembler) {
  choose_division();
  const std::size_t member = team_->lead;
  const bool is_fixed = !team_->ratio.empty();
  Explanation result;
  if (division_ != nullptr) {
    std::unique_lock lock(mutex_);
    const runtime::Balancer& balancer = homes_[place_of(inputs)]->balancer;
    const std::optional<std::size_t> chosen = is_fixed ? std::nullopt : balancer.chosen();
    std::vector<double> shares = is_fixed ? team_->ratio : balancer.shares();
    lock.unlock();
    result =
        division_->explain(inputs, member, stretches_for(shares, division_->units()), assembler);
    std::string ratio;
    for (const double share : shares)
      ratio += fmt::format("{}{:.0f}%", ratio.empty() ? "" : " : ", 100 * share);
    result.notes.push_back(fmt::format("the ratio is {}, and {}", ratio,
                                       is_fixed ? "is fixed" : "follows the measured times"));
    if (chosen) {
      result.notes.push_back(fmt::format("{} has proved faster alone, so for now it does it all",
                                         members_[*chosen].target.name));
    }
  } else {
    result = api::explain(*lead()->plan(), lead()->bands().get(), members_[member].target, inputs,
                          assembler);
    count_copies(result, *lead()->plan(), lead()->bands().get(), *members_[member].device, inputs);
    result.split = "frames";
    result.notes.push_back(
        is_fixed ? "split by frames: the devices take whole calls in turn, in the fixed ratio"
                 : "split by frames: each call goes to the device that will finish it first");
    result.notes.emplace_back("not by batch items, since there is no batch of independent items");
  }
  if (!is_by_rows_) result.notes.push_back("not by rows, since " + obstacle_);
  result.notes.push_back(fmt::format("the kernels are those of {}", members_[member].target.name));
  result.device = team_->name;
  return result;
}

}  // namespace pixweld::api
