// Where a pipeline's time goes, why, and what to change. docs/profiling.md has the method.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pixweld/pipeline.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

class Model;

/// One kernel's launches, or one step's runs on the host. Amounts are for one call.
struct KernelProfile {
  std::string name;
  /// The operators and ONNX nodes fused into it.
  std::vector<std::string> ops;
  std::string device;
  double launches = 0;
  double ms = 0;
  /// Its part of all the kernels' time, from 0 to 1.
  double share = 0;
  /// The least that it must read and write.
  double bytes = 0;
  /// Arithmetic operations, on integers too. A multiply-add is two. 0 where they are not known.
  double flops = 0;
  double gb_per_s = 0;
  double gflop_per_s = 0;
  /// The nearest level that its data fits in, such as "L2" or "memory".
  std::string memory_level{};
  /// What it reached of that level's measured bandwidth, and of the measured arithmetic rate.
  double bandwidth_fraction = 0;
  double arithmetic_fraction = 0;
  /// "memory", "arithmetic", "launches" or "occupancy"; empty for a step on the host.
  std::string bound{};
  /// For a kernel that takes much of the time: one thing to change.
  std::string advice{};
};

/// Times are for one call, and the five after `wall_ms` divide it: what overlaps counts once.
struct Profile {
  std::string device;
  /// How many calls were recorded.
  std::int64_t calls = 0;
  /// By the host's clock.
  double wall_ms = 0;
  double kernel_ms = 0;
  /// Copies to and from devices, with the host's copies through pinned memory.
  double transfer_ms = 0;
  /// Steps that run on the host, in a plan for a device.
  double host_ms = 0;
  /// The devices wait while the host queues commands, or the driver starts them.
  double launch_ms = 0;
  /// The devices have nothing to do.
  double idle_ms = 0;
  /// Planning and building kernels, in all.
  double compile_s = 0;
  /// In the order of their first launches.
  std::vector<KernelProfile> kernels{};
  std::vector<std::string> notes{};

  /// The timeline, for write_trace() and write_html(). Its contents are private.
  struct Details;
  std::shared_ptr<const Details> details{};
};

struct ProfileOptions {
  /// How many calls to record; 0 for up to 200, or as many as take half a second.
  std::int64_t calls = 0;
  /// Called between calls, about 20 times a second. It may throw.
  std::function<void()> while_waiting{};
};

/// Warms the pipeline up, and records calls that each take these inputs from where they are and
/// bring the results to the host.
Profile profile(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                const ProfileOptions& options = {});
/// For a model that runs by itself, with its own options.
Profile profile(const Model& model, const std::vector<Tensor>& inputs,
                const ProfileOptions& options = {});

/// Records all that the process runs, on any thread, until stop(). Only one may record at a time.
class Profiler {
 public:
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Waits for the work that is queued.
  Profile stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The profile as a table for people, and as one line of JSON.
std::string to_string(const Profile& profile);
std::string to_json(const Profile& profile);
/// A Chrome trace, which Perfetto opens. Like the page, it appears whole or not at all.
void write_trace(const std::string& path, const Profile& profile);
/// One page that needs no other file.
void write_html(const std::string& path, const Profile& profile);

}  // namespace pixweld
#pragma GCC visibility pop
