#include "tune/builder.hpp"

#include "base/check.hpp"
#include "base/types.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::tuner {

Builder::Builder(runtime::OpenClDevice& device, Budget& budget)
    : device_(&device), budget_(&budget) {
  // One core is left for the thread that launches and times. Drivers hold a lock for much of a
  // build, so further threads would only make each build longer, and the budget harder to keep.
  constexpr int kMostThreads = 4;
  const int count = device.description().builds_in_parallel
                        ? std::clamp(host::thread_count() - 1, 1, kMostThreads)
                        : 1;
  for (int thread = 0; thread < count; ++thread) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Builder::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

std::shared_ptr<runtime::Program> Builder::build_now(const ir::Program& source) {
  if (refuses_) throw Stopped();
  std::shared_ptr<runtime::Program> program;
  budget_->spend(Work::kBuild, [&] {
    program = device_->resources().programs.build({&source, 1})[0];
  });
  const std::lock_guard lock(mutex_);
  built_[Hasher().add(source.source).finish()] = program;
  return program;
}

Built Builder::build(std::shared_ptr<const Variant> variant) {
  const std::shared_ptr<const ir::Plan> plan = variant->plan;
  const std::size_t count = plan->programs.size();
  Built built{.variant = std::move(variant),
              .programs = runtime::Programs(count),
              .errors = std::vector<std::string>(count)};
  std::vector<std::future<std::shared_ptr<runtime::Program>>> results(count);
  for (std::size_t index = 0; index < count; ++index) {
    const Hash key = Hasher().add(plan->programs[index].source).finish();
    const std::lock_guard lock(mutex_);
    built.programs[index] = built_[key].lock();
    if (built.programs[index] != nullptr) continue;
    const auto task = [this, plan, index] { return build_now(plan->programs[index]); };
    results[index] = tasks_.emplace_back(task).get_future();
    queued_.notify_one();
  }
  for (std::size_t index = 0; index < count; ++index) {
    try {
      if (results[index].valid()) built.programs[index] = results[index].get();
    } catch (const DeviceError& error) {
      built.errors[index] = error.what();
    }
  }
  return built;
}

}  // namespace pixweld::tuner
