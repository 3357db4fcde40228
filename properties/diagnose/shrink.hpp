#pragma once

#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// Makes the case, and any earlier calls, as simple as they can be while the fault stays. Returns the steps taken.
int64_t shrink_case(Experiments& experiments, FailingTrial& failing);

/// Pins the probe and, if they are few, makes the values plain and keeps them in the trial. Where the probe fails only
/// after the plan has run others, those become earlier calls.
void shrink_data(Experiments& experiments, FailingTrial& failing);

}  // namespace kerncheck
