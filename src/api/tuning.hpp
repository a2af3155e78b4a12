#pragma once

#include "api/compilation.hpp"
#include "pixweld/tuning.hpp"
#include "tune/budget.hpp"

namespace pixweld::api {

/// Tunes a traced function for these inputs, with a budget that began at `start`.
TuneReport tune_graph(const graph::OperatorGraph& graph, const std::vector<Tensor>& inputs,
                      const Destination& destination, const TuneOptions& options,
                      tuner::Clock::time_point start);

}  // namespace pixweld::api
