#pragma once

#include "properties/trial_runner.hpp"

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

  /// Runs the trial as it is. It is not judged if that takes a new worker, and the time for those is spent.
  Result run(const Trial& trial);
  /// These two run whatever has been spent. They are for the few experiments that a finding cannot do without.
  Result run_regardless(const Trial& trial);
  std::optional<FailingTrial> run_on_fresh_worker(const Trial& trial);

  /// Looks for the fault that showed as `kind` in another trial. A small case gets several data seeds, as its few
  /// values may hide the fault by luck. Failures of an unrelated kind count as not judged.
  Result look_for(FindingKind kind, Trial trial);

  /// From now on, the time that goes into restarting workers is added to `account`, and limited with it. Null opens a
  /// new one. It must outlive the experiments that are charged to it.
  void charge_to(Seconds* account);
  [[nodiscard]] Seconds time_restarting() const { return account_ != nullptr ? *account_ : own_account_; }
  /// False once half of the time for restarts is spent: the rest is for finding the needs.
  bool may_shrink();
  /// Whether `run` has left out a trial for lack of that time.
  [[nodiscard]] bool is_out_of_restarts() const { return is_out_of_restarts_; }
  [[nodiscard]] bool was_cut_short() const { return is_out_of_restarts_ || has_stopped_shrinking_; }

  TrialRunner& trial_runner() { return trial_runner_; }

  /// While set, every experiment starts on a fresh worker.
  bool isolates = false;
  /// While set, small cases get many more data seeds: the fault shows only on some data.
  bool needs_luck = false;

 private:
  TrialRunner& trial_runner_;
  Domain domain_;
  Seconds* account_ = nullptr;
  Seconds own_account_{};
  bool is_out_of_restarts_ = false;
  bool has_stopped_shrinking_ = false;
};

}  // namespace kerncheck
