#pragma once

#include "properties/group/fault_groups.hpp"

// Putting a failure down to an earlier diagnosis, which costs far less than one of its own.
namespace kerncheck {

struct Match {
  /// Null if none accounts for the failure.
  const GroupMember* member = nullptr;
  /// What is left to diagnose then: the failure, less the needs of other faults that it turned out to do without.
  FailingTrial remaining;
};

/// The oldest member that accounts for the failure. Later ones never change that, so a shard that knows the first few
/// agrees with a run that knows them all.
Match match_failure(Experiments& experiments, const std::deque<GroupMember>& members, FailingTrial failing);

/// If the failure's op and kind have had as many diagnoses as they may: the nearest of them. Otherwise null.
const GroupMember* nearest_if_over_budget(const Backend& backend, const std::deque<GroupMember>& members,
                                          const FailingTrial& failing);

bool restarts_are_cheap(const Backend& backend);

}  // namespace kerncheck
