#pragma once

#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// Enough rounds for a fault that shows one time in four to be missed less than once in 10,000.
constexpr int64_t rounds_for_intermittent = 32;

/// Makes a failure independent of the run that met it: the same trial if it fails on a fresh worker; else with more
/// rounds; else after the fewest of the calls in its history that bring it back. Nothing if none of that does.
/// If only a worker's first call fails, it sets the experiments to isolate.
std::optional<FailingTrial> isolate(Experiments& experiments, const FailingTrial& seen);

}  // namespace kerncheck
