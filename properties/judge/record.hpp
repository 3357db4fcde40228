#pragma once

#include "properties/judge/judge.hpp"

namespace kerncheck {

/// For a trial with its own inputs. Its expected values were computed by some kernel, in the case's dtype, and have
/// that kernel's errors. If an honest one could have given them, they confirm the reference, which is then the answer.
/// Otherwise they take its place.
inline Judge judge_of_record(const Trial& trial, Probe probe) {
  Judge by_reference(trial.problem, trial.inputs.value(), probe);
  if (!trial.expected || by_reference.judge(*trial.expected, {}).passed()) return by_reference;
  return {trial.problem, *trial.inputs, probe, trial.expected};
}

}  // namespace kerncheck
