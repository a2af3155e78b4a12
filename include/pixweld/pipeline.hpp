#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pixweld/explanation.hpp"
#include "pixweld/tensor.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

class FileResults;
struct MapOptions;
struct SaveOptions;
struct TuneOptions;
struct TuneReport;

/// One device's part in a call that several devices share.
struct DeviceShare {
  std::string device;
  /// Its part of the work, from 0 to 1. A device that was left out of the call has 0.
  double share = 0;
  /// How long it worked on that part, transfers included. 0 where the call didn't wait for it.
  double ms = 0;
};

/// A function of tensors, traced once for each set of input shapes and compiled as one graph.
/// Any number of threads may call one pipeline.
class Pipeline {
 public:
  using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  /// The device is chosen, and a wrong name refused, at each call. So making a pipeline loads no
  /// driver, and the process may still fork.
  explicit Pipeline(Function function, const CompileOptions& options = {});

  /// Queues the work and returns its results. Plain numbers among the inputs are run-time values.
  /// A call waits when it has kernels to compile, or when a few earlier ones are unfinished. One
  /// that runs in bands, or that several devices divide, waits for its results.
  /// Inside another pipeline's trace, the function becomes part of that graph.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;
  /// For a function of one tensor with one result.
  Tensor operator()(const Tensor& input) const;

  /// Calls a function of one tensor on each file (pixweld/file_results.hpp). Files are decoded on
  /// other threads, and may be of any sizes. If the function calls a model whose batch size is
  /// open, that model runs on a batch of them at a time.
  [[nodiscard]] FileResults map(std::vector<std::string> paths, const MapOptions& options) const;
  [[nodiscard]] FileResults map(std::vector<std::string> paths) const;

  /// Writes the graph of a call with such inputs as one ONNX file, with its constants, models and
  /// precision, for load() (pixweld/saving.hpp). The file appears whole or not at all. The function
  /// is also traced with other sizes, to find those that the file can leave open.
  void save(const std::string& path, const std::vector<Tensor>& inputs,
            const SaveOptions& options) const;
  void save(const std::string& path, const std::vector<Tensor>& inputs) const;
  /// That file's contents.
  [[nodiscard]] std::vector<std::byte> to_bytes(const std::vector<Tensor>& inputs,
                                                const SaveOptions& options) const;
  [[nodiscard]] std::vector<std::byte> to_bytes(const std::vector<Tensor>& inputs) const;

  /// Plans a call with such inputs, without building or running it. Where a model's shapes
  /// depend on data, it runs up to the last such place.
  [[nodiscard]] Explanation explain(const std::vector<Tensor>& inputs,
                                    const ExplainOptions& options = {}) const;
  /// The name of the device that it runs on: "host" for the host executor.
  [[nodiscard]] std::string device() const;
  /// Each device's part in the latest call, in the order of a name such as "cpu+gpu". Empty before
  /// the first call, and for a pipeline on one device.
  [[nodiscard]] std::vector<DeviceShare> shares() const;
  /// The tensor with its values on this pipeline's device, so that calls transfer nothing. One
  /// that is too large for the device's buffers stays in host memory, and runs in bands.
  [[nodiscard]] Tensor upload(const Tensor& tensor) const;
  /// As asarray(), but into reused memory that the device reaches with no further copy on the host.
  /// It is the fastest way in for a frame that may change as soon as this returns.
  [[nodiscard]] Tensor copy_of(const ArrayView& array) const;

 private:
  friend TuneReport tune(const Pipeline& pipeline, const std::vector<Tensor>& inputs,
                         const TuneOptions& options);
  [[nodiscard]] const CompileOptions& options() const;

  struct State;
  std::shared_ptr<State> state_;
};

Pipeline compile(Pipeline::Function function, const CompileOptions& options = {});
Pipeline compile(std::function<Tensor(const Tensor&)> function, const CompileOptions& options = {});

/// Counters for the whole process.
struct Stats {
  /// OpenCL programs made ready to run, whether from source or from the binary cache.
  std::int64_t kernels_compiled = 0;
  /// Kernel launches, and steps of the host executor.
  std::int64_t launches = 0;
  /// Bytes moved between the host and devices.
  std::int64_t bytes_copied = 0;
};

Stats stats();

}  // namespace pixweld
#pragma GCC visibility pop
