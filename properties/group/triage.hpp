#pragma once

#include "properties/group/fault_groups.hpp"
#include "properties/run/avoided_cases.hpp"
#include "properties/run/earlier_failures.hpp"

namespace kerncheck {

/// Takes each failure to its group: by a match with an earlier diagnosis, or else by a diagnosis of its own.
class Triage {
 public:
  /// `on_diagnosis` is told when one starts, as it may take a while.
  Triage(FaultGroups& groups, AvoidedCases& avoided, Domain domain, std::function<void(Op, FindingKind)> on_diagnosis)
      : groups_(groups), avoided_(avoided), domain_(std::move(domain)), on_diagnosis_(std::move(on_diagnosis)) {}

  /// Counts a failure of this shard, which `device` had. Gives failed or known.
  Verdict add(TrialRunner& device, SlotFailure failure, EarlierFailures& earlier);

 private:
  /// `earlier` is null if the failure is itself one of those.
  const GroupMember* place(TrialRunner& device, SlotFailure failure, EarlierFailures* earlier);
  void avoid_if_costly(const FaultGroup& group, const Backend& backend);

  FaultGroups& groups_;
  AvoidedCases& avoided_;
  Domain domain_;
  std::function<void(Op, FindingKind)> on_diagnosis_;
};

}  // namespace kerncheck
