#pragma once

#include "properties/group/fault_groups.hpp"
#include "properties/group/open_failure.hpp"
#include "properties/run/avoided_cases.hpp"
#include "properties/run/earlier_failures.hpp"

namespace kerncheck {

/// Told how diagnoses go, as one may take a while.
class DiagnosisObserver {
 public:
  virtual ~DiagnosisObserver() = default;
  virtual void diagnosing(Op /*op*/, FindingKind /*kind*/) {}
  /// Before each of its experiments.
  virtual void still_diagnosing(Op /*op*/, FindingKind /*kind*/, Seconds /*so_far*/) {}
};

/// Takes each failure to its group: by a match with an earlier diagnosis, or else by a diagnosis of its own.
class Triage {
 public:
  /// `on_draft` gets the finding that a failure would make so far: when its diagnosis starts, and as that improves it.
  Triage(FaultGroups& groups, AvoidedCases& avoided, Domain domain, DiagnosisObserver& observer,
         std::function<void(const Finding&)> on_draft)
      : groups_(groups),
        avoided_(avoided),
        domain_(std::move(domain)),
        observer_(observer),
        on_draft_(std::move(on_draft)) {}

  /// When --time runs out. A failure that is not placed within the grace after it becomes a finding as it stands.
  Deadline end;

  /// Counts a failure of this shard, which `device` had. Gives failed or known.
  Verdict add(TrialRunner& device, SlotFailure failure, EarlierFailures& earlier);

 private:
  /// `earlier` is null if the failure is itself one of those.
  const GroupMember* place(TrialRunner& device, SlotFailure failure, EarlierFailures* earlier);
  /// Has the diagnosis that `experiments` are about to make keep `open`, the draft and the observer up to date.
  void follow(Experiments& experiments, OpenFailure& open, const CaseOrigin& origin);
  void avoid_if_costly(const FaultGroup& group, const Backend& backend);

  FaultGroups& groups_;
  AvoidedCases& avoided_;
  Domain domain_;
  DiagnosisObserver& observer_;
  std::function<void(const Finding&)> on_draft_;
};

}  // namespace kerncheck
