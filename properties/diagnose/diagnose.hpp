#pragma once

#include "properties/diagnose/needs.hpp"
#include "properties/diagnose/precision.hpp"

// From a failure to its finding, in three steps: isolate, shrink, explain.
namespace kerncheck {

/// Enough rounds for a fault that shows one time in four to be missed less than once in 10,000.
constexpr int64_t rounds_for_intermittent = 32;
/// A case with more operations is not run on many sets of data, nor held against the hypotheses.
constexpr double most_sample_work = 2e5;

/// A failure that can be brought back at will, by these experiments.
struct Reproduction {
  Experiments experiments;
  FailingTrial failing;
  /// Whether only a worker's first call fails.
  bool needs_fresh_worker = false;
};

/// Makes a failure independent of the run that met it: the same trial if it fails on a fresh worker; else with more
/// rounds; else after the fewest of the calls in its history that bring it back. Nothing if none of that does.
std::optional<Reproduction> isolate(Experiments experiments, FailingTrial seen);

struct ShrunkFailure {
  /// The simplest case, with its data left open.
  Reproduction open;
  /// That case on the simplest data.
  FailingTrial pinned;
  int64_t steps = 0;
};

ShrunkFailure shrink_failure(Reproduction isolated);

struct Diagnosis {
  Finding finding;
  /// Those of the finding's needs that are about its case.
  Trigger conditions;
  const Redeclaration* redeclaration = nullptr;
  /// The shrunk trial with its data left open, to try on other algorithms.
  Trial open_trial;
  /// False if the failure could not be made to happen again.
  bool recurs = true;
  /// What restarting workers took, and whether that time ran out, so that its conditions may be too few.
  Seconds time_restarting{};
  bool was_cut_short = false;

  [[nodiscard]] bool depends_on_state() const { return !recurs || !open_trial.earlier_calls.empty(); }
};

/// What the failure needs, and what its values look like. `seen` is how the run met it.
Diagnosis explain_failure(ShrunkFailure shrunk, const FailingTrial& seen);

/// The failure as it was seen, with no experiment.
Diagnosis undiagnosed(const FailingTrial& seen, int64_t index);

/// All three steps. A trial that came `as_given`, with its own data, is only explained.
Diagnosis diagnose(Experiments& experiments, const FailingTrial& seen, bool as_given);

}  // namespace kerncheck
