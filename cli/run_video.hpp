#pragma once

#include <string>

#include "pixweld/pipeline.hpp"
#include "run.hpp"

namespace pixweld::cli {

/// Runs the chain over videos. Decoding, the device and encoding all work at the same time.
class VideoRun {
 public:
  explicit VideoRun(Run& run) : run_(run) {}

  void process(const std::string& input);

 private:
  /// For videos of this format, which share their kernels.
  const Pipeline& pipeline_for(const VideoFormat& format);

  Run& run_;
  std::map<std::pair<YuvMatrix, YuvRange>, Pipeline> pipelines_;
};

}  // namespace pixweld::cli
