// pixweld bench.
#include <algorithm>

#include "commands.hpp"
#include "job.hpp"
#include "json.hpp"
#include "stopwatch.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

/// Times `work` at least `least` times, and then until `budget_ms` is spent.
std::vector<double> timings(const std::function<void()>& work, std::size_t least,
                            double budget_ms) {
  std::vector<double> times;
  const Stopwatch total;
  while (times.size() < least || total.milliseconds() < budget_ms) {
    const Stopwatch stopwatch;
    work();
    times.push_back(stopwatch.milliseconds());
  }
  return times;
}

double median_ms(const std::function<void()>& work) {
  // The first runs fill pools and caches, and raise the device's clocks.
  timings(work, 2, 100);
  std::vector<double> times = timings(work, 7, 500);
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

}  // namespace

int bench(const Request& request) {
  const Job job = requested_job(request);
  std::vector<Tensor> resident;
  for (const Tensor& input : job.inputs) resident.push_back(job.pipeline.upload(input));

  // Some drivers finish compiling only in a kernel's first launch.
  const Stopwatch first_call;
  const std::vector<Tensor> first = job.pipeline(resident);
  wait_for(first);
  const double first_ms = first_call.milliseconds();

  std::vector<std::vector<std::byte>> buffers;
  for (const Tensor& result : first) buffers.emplace_back(bytes_in(result));
  const double on_device = median_ms([&] { wait_for(job.pipeline(resident)); });
  const double end_to_end = median_ms([&] {
    const std::vector<Tensor> results = job.pipeline(job.inputs);
    for (std::size_t i = 0; i < results.size(); ++i) results[i].read(buffers[i]);
  });
  const double compile_s = std::max(first_ms - on_device, 0.0) / 1000;

  if (request.json) {
    print_json({{"device", job.pipeline.device()},
                {"median_ms", on_device},
                {"end_to_end_ms", end_to_end},
                {"compile_s", compile_s}});
  } else {
    fmt::print("device      {}\n", job.pipeline.device());
    fmt::print("median      {:.3f} ms, with the data on the device\n", on_device);
    fmt::print("end to end  {:.3f} ms, from host memory and back\n", end_to_end);
    fmt::print("compiling   {:.3f} s\n", compile_s);
  }
  return kSuccess;
}

}  // namespace pixweld::cli
