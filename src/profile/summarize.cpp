#include "profile/summarize.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "ir/workload.hpp"
#include "profile/accounting.hpp"
#include "profile/ceilings.hpp"
#include "profile/describe.hpp"
#include "profile/evidence.hpp"
#include "profile/measuring.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::profiling {
namespace {

using runtime::at;

/// A kernel with this share of the time gets advice. So does the slowest one.
constexpr double kHotShare = 0.05;

double ratio_or_zero(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

/// One step of a plan on one device, over the whole recording.
struct Tally {
  /// That of its first launch.
  const runtime::Run* run = nullptr;
  const ir::Step* step = nullptr;
  /// Whether it is the host's step in a plan for a device.
  bool assists = false;
  double launches = 0;
  double ms = 0;
  /// For each launch: its time, and how long the device had been idle.
  std::vector<double> times{};
  std::vector<double> gaps{};
  /// Its launches' whole nodes, and the part of that work that is its own.
  ir::Amounts amounts{};
  double part = 1;

  [[nodiscard]] const ir::Workload* workload() const { return step->workload.get(); }
};

const char* rate_for(const Tally& tally) {
  const ir::Workload* workload = tally.workload();
  if (workload != nullptr && workload->on_matrix_units) return kMatrixRate;
  if ((workload != nullptr && workload->products > 0) ||
      tally.run->device->target().kind == ir::DeviceKind::kHost) {
    return kFusedRate;
  }
  return 2 * tally.amounts.integer_flops > tally.amounts.flops ? kIntegerRate : kUnfusedRate;
}

class Summarizer {
 public:
  explicit Summarizer(runtime::Recording recording) { details_->recording = std::move(recording); }

  Profile run() {
    account(recording(), profile_);
    tally_spans();
    share_out_nodes();
    for (const Tally& tally : tallies_) all_ms_ += tally.ms;
    for (const Tally& tally : tallies_) add_kernel(tally);
    name_devices();
    add_notes();
    profile_.details = details_;
    return std::move(profile_);
  }

 private:
  using StepKey = std::tuple<const runtime::Device*, const ir::Plan*, int>;

  [[nodiscard]] const runtime::Recording& recording() const { return details_->recording; }

  void tally_spans() {
    std::map<std::pair<int, int>, ir::Amounts> amounts;
    std::map<const runtime::Device*, double> busy_until;
    for (const runtime::Span& span : recording().spans) {
      int& place = details_->kernel_of_span.emplace_back(-1);
      double& busy = busy_until[recording().tracks[at(span.track)].device];
      const double gap = std::max(span.start - busy, 0.0);
      busy = std::max(busy, span.end);
      if (span.run < 0 || span.step < 0) continue;

      const runtime::Run& run = recording().runs[at(span.run)];
      const ir::Step& step = run.plan->steps[at(span.step)];
      const bool assists = span.activity == runtime::Activity::kHostStep;
      // The host's share of a launch, its border, runs beside it.
      if (assists && std::holds_alternative<ir::Launch>(step.work)) continue;
      const StepKey key{run.device, run.plan.get(), span.step};
      place = places_.try_emplace(key, static_cast<int>(tallies_.size())).first->second;
      if (at(place) == tallies_.size()) tallies_.push_back({&run, &step, assists});

      const auto [own, is_new] = amounts.try_emplace({span.run, span.step});
      if (is_new && step.workload != nullptr)
        own->second = ir::count_amounts(*step.workload, run.parameters);
      Tally& tally = tallies_[at(place)];
      tally.launches += 1;
      tally.ms += tally.times.emplace_back(std::max(span.end - span.start, 0.0));
      tally.gaps.push_back(gap);
      for (const auto field : {&ir::Amounts::bytes, &ir::Amounts::flops,
                               &ir::Amounts::integer_flops, &ir::Amounts::effort}) {
        tally.amounts.*field += own->second.*field;
      }
    }
  }

  /// The steps of one node share its work as they share its time, so each shows the node's rate.
  void share_out_nodes() {
    std::map<std::pair<const runtime::Device*, const ir::Workload*>, std::vector<Tally*>> nodes;
    for (Tally& tally : tallies_) nodes[{tally.run->device, tally.workload()}].push_back(&tally);
    for (const auto& [key, steps] : nodes) {
      double ms = 0;
      for (const Tally* step : steps) ms += step->ms;
      for (Tally* step : steps)
        step->part = ms > 0 ? step->ms / ms : 1 / static_cast<double>(steps.size());
    }
  }

  const Ceilings& ceilings_of(runtime::Device& device) {
    const auto place =
        at(static_cast<int>(std::ranges::find(devices_, &device) - devices_.begin()));
    if (place == devices_.size()) {
      devices_.push_back(&device);
      details_->ceilings.push_back(measure_ceilings(device));
    }
    return details_->ceilings[place];
  }

  void add_kernel(const Tally& tally) {
    const runtime::Run& run = *tally.run;
    KernelDetails details{
        .info = describe(*run.plan, *tally.step, run.device->target(), run.parameters),
        .sources = sources_of(tally)};
    const auto calls = static_cast<double>(std::max<std::int64_t>(profile_.calls, 1));
    const runtime::Device& device = tally.assists ? runtime::host_device() : *run.device;
    KernelProfile kernel{.name = details.info.name,
                         .ops = details.info.ops,
                         .device = device.info().name,
                         .launches = tally.launches / calls,
                         .ms = tally.ms / calls,
                         .share = ratio_or_zero(tally.ms, all_ms_),
                         .bytes = tally.part * tally.amounts.bytes / calls,
                         .flops = tally.part * tally.amounts.flops / calls};
    kernel.gb_per_s = ratio_or_zero(kernel.bytes, 1e6 * kernel.ms);
    kernel.gflop_per_s = ratio_or_zero(kernel.flops, 1e6 * kernel.ms);
    if (!tally.assists) compare_with_ceilings(tally, kernel, details);

    const Verdict verdict = verdict_on(tally, kernel, details);
    kernel.bound = verdict.bound;
    if (kernel.share >= kHotShare || &tally == &*std::ranges::max_element(tallies_, {}, &Tally::ms))
      kernel.advice = verdict.advice;
    profile_.kernels.push_back(std::move(kernel));
    details_->kernels.push_back(std::move(details));
  }

  [[nodiscard]] std::vector<int> sources_of(const Tally& tally) const {
    std::vector<int> sources;
    for (const int step : tally.step->sources) {
      // A table that was computed before the recording has no span.
      const auto found = places_.find({tally.run->device, tally.run->plan.get(), step});
      if (found != places_.end()) sources.push_back(found->second);
    }
    return sources;
  }

  void compare_with_ceilings(const Tally& tally, KernelProfile& kernel, KernelDetails& details) {
    const Ceilings& ceilings = ceilings_of(*tally.run->device);
    const double working_set = tally.amounts.bytes / tally.launches;
    const auto level = std::ranges::find_if(ceilings.levels, [&](const MemoryLevel& each) {
      return working_set <= each.capacity_bytes;
    });
    if (working_set > 0 && level != ceilings.levels.end()) {
      kernel.memory_level = level->name;
      kernel.bandwidth_fraction = ratio_or_zero(kernel.gb_per_s, level->gb_per_s);
    }
    const auto rate = std::ranges::find(ceilings.rates, rate_for(tally), &ArithmeticRate::name);
    if (rate == ceilings.rates.end()) return;
    details.rate = rate->name;
    kernel.arithmetic_fraction =
        ratio_or_zero(tally.part * tally.amounts.effort, 1e6 * tally.ms * rate->gflop_per_s);
  }

  Verdict verdict_on(const Tally& tally, const KernelProfile& kernel,
                     const KernelDetails& details) {
    if (tally.assists) return {"", "it runs on the host: " + details.info.schedule};
    const auto is_elsewhere = [&](const Tally& other) {
      return other.run->device != tally.run->device;
    };
    if (details.info.on_host && std::ranges::any_of(tallies_, is_elsewhere))
      return {"", "the host interprets its kernels: try the other device alone"};
    if (details.info.on_host)
      return {"", "use an OpenCL device, which compiles its kernels: --device gpu, or cpu"};
    const Ceilings& ceilings = ceilings_of(*tally.run->device);
    Evidence evidence = evidence_from_plan(*tally.run, *tally.step, details.info);
    evidence.ms = median_of(tally.times);
    evidence.gap_ms = median_of(tally.gaps);
    evidence.launch_ms = ceilings.launch_ms;
    evidence.empty_kernel_ms = ceilings.empty_kernel_ms;
    evidence.bandwidth_fraction = kernel.bandwidth_fraction;
    evidence.arithmetic_fraction = kernel.arithmetic_fraction;
    evidence.knows_arithmetic = is_counted(tally) && !details.rate.empty();
    // Other plans of the same operators are the same pipeline's, for other sizes.
    evidence.runs_alone = is_counted(tally) && tally.run->plan->steps.size() == 1 &&
                          std::ranges::any_of(tallies_, [&](const Tally& other) {
                            return other.run->plan != tally.run->plan &&
                                   other.run->device == tally.run->device &&
                                   other.step->ops != tally.step->ops;
                          });
    return judge(evidence);
  }

  static bool is_counted(const Tally& tally) {
    return tally.workload() != nullptr && tally.workload()->has_arithmetic;
  }

  void name_devices() {
    for (const runtime::Device* device : devices_)
      profile_.device += (profile_.device.empty() ? "" : " + ") + device->info().name;
  }

  void add_notes() {
    std::vector<std::string>& notes = profile_.notes;
    const auto append = [&](const std::vector<std::string>& more) {
      notes.insert(notes.end(), more.begin(), more.end());
    };
    append(recording().notes);
    if (tallies_.empty()) return;
    append(notes_on_totals(profile_));
    for (const Ceilings& ceilings : details_->ceilings) append(ceilings.notes);
    std::set<std::string> uncounted;
    for (const Tally& tally : tallies_) {
      if (!is_counted(tally)) uncounted.insert(tally.step->name);
    }
    if (uncounted.empty()) return;
    notes.push_back(fmt::format("FLOPs are unknown for {}, and so are bytes that are given as 0.",
                                fmt::join(uncounted, ", ")));
  }

  std::shared_ptr<Profile::Details> details_ = std::make_shared<Profile::Details>();
  Profile profile_;
  /// In the order of Profile::kernels, with their places in it.
  std::vector<Tally> tallies_;
  std::map<StepKey, int> places_;
  double all_ms_ = 0;
  /// In the order of Details::ceilings.
  std::vector<const runtime::Device*> devices_;
};

}  // namespace

Profile summarize(runtime::Recording recording) { return Summarizer(std::move(recording)).run(); }

}  // namespace pixweld::profiling
