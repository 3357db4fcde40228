#pragma once

#include "properties/diagnose/same_fault.hpp"
#include "properties/run/trial_runner.hpp"

namespace kerncheck {

/// The trial on another case, or on the same, with generated data and every probe.
Trial with_open_data(Trial trial, Case problem);

/// Runs the experiments of a diagnosis, inside the domain that the run was given.
class Experiments {
 public:
  Experiments(TrialRunner& trial_runner, Domain domain) : trial_runner_(trial_runner), domain_(std::move(domain)) {}

  struct Result {
    /// False if the case is outside the domain or refused, which says nothing about the fault.
    bool was_judged = false;
    std::optional<FailingTrial> failing;
  };

  /// Runs the trial as it is.
  Result run(const Trial& trial);
  std::optional<FailingTrial> run_on_fresh_worker(const Trial& trial);

  /// Looks for the fault that showed as `kind` in another trial. A small case gets several data seeds, as its few
  /// values may hide the fault by luck. Failures of an unrelated kind count as not judged.
  Result look_for(FindingKind kind, Trial trial);

  TrialRunner& trial_runner() { return trial_runner_; }

  /// While set, every experiment starts on a fresh worker.
  bool isolates = false;
  /// While set, small cases get many more data seeds: the fault shows only on some data.
  bool needs_luck = false;

 private:
  TrialRunner& trial_runner_;
  Domain domain_;
};

}  // namespace kerncheck
