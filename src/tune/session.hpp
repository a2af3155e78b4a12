#pragma once

#include "pixweld/tuning.hpp"
#include "tune/budget.hpp"
#include "tune/variant.hpp"

namespace pixweld::tuner {

/// Tunes the job, with a budget that began at `start`.
TuneReport tune(Job job, const TuneOptions& options, Clock::time_point start);

}  // namespace pixweld::tuner
