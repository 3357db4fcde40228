#include "properties/group/triage.hpp"

#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "properties/group/match.hpp"

namespace kerncheck {

/// High, since cases that are left out make a run differ from its shards.
constexpr int64_t most_crashes_of_one_fault = 200;
constexpr int64_t most_hangs_of_one_fault = 3;
constexpr int64_t most_losses_when_cut_short = 5;

/// The machine's stalls were taken off the wait, so even a hang that never recurs is the backend's.
static void mark_if_intermittent(Diagnosis& hang) {
  hang.finding.is_intermittent = hang.depends_on_state() || hang.finding.trial.rounds > 1;
  if (hang.recurs) return;
  // They were found under a shortened timeout, and the full one did not bear them out.
  hang.finding.needs.clear();
  hang.conditions.clear();
}

Verdict Triage::add(TrialRunner& device, SlotFailure failure, EarlierFailures& earlier) {
  const GroupMember* member = place(device, std::move(failure), &earlier);
  Finding& finding = member->group->diagnosis.finding;
  ++finding.occurrences;
  for (KnownList::Item* entry : member->entries) ++entry->result.failed;
  avoid_if_costly(*member->group, device.backend());
  return finding.known_reason ? Verdict::known : Verdict::failed;
}

const GroupMember* Triage::place(TrialRunner& device, SlotFailure failure, EarlierFailures* earlier) {
  FailingTrial& seen = failure.failing;
  const CaseOrigin& origin = failure.origin;
  const Op op = seen.problem().op;
  // A trial that asked for every algorithm goes on with the one that failed.
  if (seen.trial.algorithm == every_algorithm && !seen.outcome.algorithm.name.empty())
    seen.trial.algorithm = seen.outcome.algorithm.name;
  if (const GroupMember* known = groups_.add_if_recognised(seen, origin, device)) return known;
  Experiments experiments(device, domain_);
  const std::deque<GroupMember>& members = groups_.members();
  const auto try_match = [&] {
    return origin.as_given ? Match{nullptr, seen} : match_failure(experiments, members, seen);
  };
  Match match = try_match();
  try {
    // The whole run would have had the other shards' diagnoses too. But each look at a hang costs a timeout.
    while (match.member == nullptr && earlier != nullptr && seen.kind() != FindingKind::timeout) {
      std::vector<SlotFailure> foreign = earlier->next(device, op, origin.slot);
      if (foreign.empty()) break;
      const size_t count = members.size();
      for (SlotFailure& one : foreign) place(device, std::move(one), nullptr);
      if (members.size() > count) match = try_match();
    }
    if (match.member == nullptr && !origin.as_given)
      match.member = nearest_if_over_budget(device.backend(), members, match.remaining);
    if (match.member != nullptr) return match.member;

    on_diagnosis_(op, match.remaining.kind());
    experiments.charge_to(nullptr);
    Diagnosis diagnosis = diagnose(experiments, match.remaining, origin.as_given);
    if (diagnosis.finding.kind == FindingKind::timeout) mark_if_intermittent(diagnosis);
    const bool follows_all = earlier == nullptr || earlier->has_given_all(op, origin.slot);
    return &groups_.add(experiments, std::move(diagnosis), origin, follows_all);
  } catch (const Interrupted&) {
    // What was seen is worth keeping, shrunk or not.
    Diagnosis diagnosis = undiagnosed(seen, origin.index);
    diagnosis.finding.message += " (interrupted before it was shrunk)";
    diagnosis.finding.occurrences = earlier != nullptr ? 1 : 0;
    groups_.add_group(diagnosis, device);
    throw;
  }
}

void Triage::avoid_if_costly(const FaultGroup& group, const Backend& backend) {
  const Finding& finding = group.diagnosis.finding;
  const bool is_sticky_error = finding.kind == FindingKind::error && backend.description().memory != Memory::host;
  // A known crash is run all the same, as a new fault may hide among its cases.
  const bool loses_worker = (finding.kind == FindingKind::crash || is_sticky_error) && !finding.known_reason;
  const bool is_hang = finding.kind == FindingKind::timeout;
  const bool is_costly =
      is_hang || (loses_worker && (finding.occurrences >= most_crashes_of_one_fault || !restarts_are_cheap(backend)));
  // Its needs may be too few, and then far more cases would be left out than have the fault.
  if (group.diagnosis.was_cut_short && finding.occurrences < most_losses_when_cut_short) return;
  // With every algorithm asked for, the others still have to be judged.
  if (!is_costly || group.diagnosis.open_trial.algorithm != preferred_algorithm) return;
  // If it still happens, its needs were too narrow.
  const bool widens = is_hang && !finding.known_reason && finding.occurrences >= most_hangs_of_one_fault;
  const Op op = finding.trial.problem.op;
  const std::string reason =
      fmt::format("not run: it has all that the {} in {} needs", name_of(finding.kind), name_of(op));
  for (const Trigger& trigger : group.triggers) avoided_.add({op, widens ? essential(trigger) : trigger, reason});
}

}  // namespace kerncheck
