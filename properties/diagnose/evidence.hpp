#pragma once

#include "properties/run/trial_runner.hpp"

// What a finding keeps so that it can be studied where the failure cannot be made to happen again.
namespace kerncheck {

/// From the output of a large case that has just failed. `wrong` is an element that is, or empty.
OutputSample sample_output(const TensorView& output, Probe probe, const Dims& wrong);

/// Sets the declaration, plan and evidence of a finding that is otherwise complete, from the outcome that it shows.
void add_evidence(const Outcome& outcome, Finding& finding);

}  // namespace kerncheck
