// pixweld devices --check: a few pipelines on a device and on the host executor, and a report.
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "devices.hpp"
#include "messages.hpp"
#include "pixweld/pixweld.hpp"
#include "tensors.hpp"

namespace pixweld::cli {
namespace {

struct Probe {
  std::string name;
  std::function<Tensor(const Tensor&)> function;
  /// As a part of the largest value.
  double tolerance = 0;
  Precision precision = Precision::kFp32;
};

Tensor to_unit(const Tensor& image) { return cast(image, DType::kFloat32) / 255.0; }

Tensor product_of(const Tensor& image) {
  const Tensor matrix = to_unit(gray(image));
  return matmul(matrix, transpose(matrix));
}

/// One for each schedule, and for each feature of OpenCL C that a driver may get wrong.
std::vector<Probe> probes() {
  return {
      {"packed bytes", [](const Tensor& image) { return gray(image); }},
      {"fused stencils", [](const Tensor& image) { return edges(image); }},
      {"gathers", [](const Tensor& image) { return resize(image, {.width = 77, .height = 50}); }},
      {"local memory", [](const Tensor& image) { return box_blur(image, {.size = 21}); }},
      {"histogram", [](const Tensor& image) { return histogram(gray(image)); }},
      {"scans", [](const Tensor& image) { return integral(gray(image)); }},
      {"connected edges",
       [](const Tensor& image) { return canny(gray(image), {.low = 300, .high = 600}); }},
      {"reductions", [](const Tensor& image) { return mean(to_unit(image)); }, 1e-5},
      {"maths functions",
       [](const Tensor& image) {
         const Tensor x = to_unit(image) + 0.5;
         return exp(sin(x)) * log(x) / sqrt(x) + tanh(x);
       },
       1e-5},
      {"matrix product", product_of, 1e-5},
      {"matrix product in fp16", product_of, 1e-2, Precision::kFp16},
  };
}

/// No side is a multiple of a vector's or a work-group's.
Tensor noise_image() {
  const Shape shape{131, 203, 3};
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every report has one image.
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(shape[0] * shape[1] * shape[2]));
  std::ranges::generate(pixels, [&] { return static_cast<std::uint8_t>(random() >> 8U); });
  return asarray(pixels, shape);
}

/// Empty if the two agree.
std::string disagreement(const Tensor& found, const Tensor& wanted, double tolerance) {
  const std::vector<double> ours = values_as<double>(found, DType::kFloat64);
  const std::vector<double> hosts = values_as<double>(wanted, DType::kFloat64);
  double largest = 0;
  for (const double value : hosts) largest = std::max(largest, std::abs(value));
  std::vector<std::size_t> wrong;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    const bool is_near = std::abs(ours[index] - hosts[index]) <= tolerance * largest;
    if (!is_near) wrong.push_back(index);
  }
  if (wrong.empty()) return {};
  return fmt::format("{} of {} values differ; value {} is {:.9g}, and the host's {:.9g}",
                     wrong.size(), hosts.size(), wrong[0], ours[wrong[0]], hosts[wrong[0]]);
}

Json outcome_of(const Probe& probe, CompileOptions options, const Tensor& image) {
  const Tensor wanted = compile(probe.function, {.device = "host"})(image);
  options.precision = probe.precision;
  Json outcome{{"name", probe.name}, {"passed", false}};
  try {
    const Pipeline pipeline = compile(probe.function, options);
    const Explanation plan = pipeline.explain({image});
    outcome["kernels"] = plan.kernels.size();
    outcome["host_steps"] = plan.host_steps.size();
    const std::string error = disagreement(pipeline(image), wanted, probe.tolerance);
    outcome["passed"] = error.empty();
    if (!error.empty()) outcome["error"] = error;
  } catch (const DeviceError& error) {
    outcome["error"] = error.what();
  }
  return outcome;
}

void print_outcome(const Json& outcome) {
  std::string remark = outcome.value("error", "");
  if (outcome["passed"] == true) {
    remark = counted(outcome["kernels"], "kernel");
    if (outcome["host_steps"] != 0) remark += ", " + counted(outcome["host_steps"], "host step");
  }
  fmt::print("{:6}  {:22}  {}\n", outcome["passed"] == true ? "ok" : "FAILED",
             outcome.value("name", ""), remark);
  // If the driver crashes in the next one, this shows how far it got.
  std::fflush(stdout);
}

std::string system_text() {
  utsname system{};
  if (uname(&system) != 0) return "unknown";
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

bool check_device(const DeviceInfo& device, const Request& request) {
  CompileOptions options = request.compile;
  options.device = std::to_string(device.index);
  const Tensor image = noise_image();
  Json report = describe_device(device);
  report["pixweld"] = PIXWELD_VERSION;
  report["system"] = system_text();
  report["compiled_for"] = compile(probes()[0].function, options).explain({image}).device;
  if (!request.json) {
    fmt::print("pixweld {} on {}\nDevice {}: {} ({})\nDriver: {}, {}\nLimits: {}\n\n",
               PIXWELD_VERSION, system_text(), device.index, report.value("compiled_for", ""),
               device.type, device.platform, device.driver, detail::device_limits(device));
  }
  std::size_t failures = 0;
  for (const Probe& probe : probes()) {
    const Json outcome = outcome_of(probe, options, image);
    if (outcome["passed"] == false) ++failures;
    if (!request.json) print_outcome(outcome);
    report["checks"].push_back(outcome);
  }
  report["passed"] = failures == 0;
  if (request.json) {
    print_json(report);
  } else {
    fmt::print("\n{} of {} checks failed.\n\n", failures, probes().size());
  }
  return failures == 0;
}

}  // namespace

int check_devices(const std::vector<DeviceInfo>& chosen, const Request& request) {
  const auto is_opencl = [](const DeviceInfo& device) { return device.type != "host"; };
  if (std::ranges::none_of(chosen, is_opencl)) {
    if (!request.compile.device.empty()) reject("--check compares an OpenCL device with the host");
    throw DeviceError("there is no OpenCL device to check; install a driver");
  }
  bool passed = true;
  for (const DeviceInfo& device : chosen) {
    if (is_opencl(device)) passed &= check_device(device, request);
  }
  return passed ? kSuccess : kSystemFailure;
}

}  // namespace pixweld::cli
