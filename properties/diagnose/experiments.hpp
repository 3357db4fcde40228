#pragma once

#include "properties/run/trial_runner.hpp"

namespace kerncheck {

/// A trial that failed, and how.
struct FailingTrial {
  Trial trial;
  Outcome outcome;

  [[nodiscard]] const Case& problem() const { return trial.problem; }
  [[nodiscard]] const Failure& failure() const { return outcome.failure.value(); }
  [[nodiscard]] FindingKind kind() const { return failure().kind; }
};

/// The kinds that are about the output's values. One fault may show as any of them, by the case and the data.
bool is_about_values(FindingKind kind);

/// Whether a fault that showed as `before` may show as `after` on a simpler case.
bool may_sharpen_to(FindingKind before, FindingKind after);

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
