#include "properties/group/fault_groups.hpp"

#include <algorithm>

#include "properties/diagnose/smaller_cases.hpp"

namespace kerncheck {
namespace {

bool is_clearer(const Finding& finding, const Finding& before) {
  if (finding.unsure_replays.has_value() != before.unsure_replays.has_value()) return !finding.unsure_replays;
  return finding.kind == before.kind ? complexity(finding.trial.problem) < complexity(before.trial.problem)
                                     : finding.kind == FindingKind::out_of_bounds;
}

}  // namespace

bool FaultGroup::shows_with(Experiments& experiments, const Diagnosis& member, const std::string& algorithm) {
  Trial trial = member.open_trial;
  if (trial.algorithm == algorithm && devices.contains(&experiments.trial_runner())) return true;
  trial.algorithm = algorithm;
  if (!experiments.look_for(member.finding.kind, trial).failing) return false;
  devices.insert(&experiments.trial_runner());
  return true;
}

const GroupMember& FaultGroups::add(Experiments& experiments, Diagnosis diagnosis, const CaseOrigin& origin,
                                    bool follows_all) {
  Finding& finding = diagnosis.finding;
  finding.found_at = origin.index;
  finding.occurrences = 0;
  const std::vector<KnownList::Item*> entries = known_.matching(finding);
  if (!entries.empty()) finding.known_reason = entries.front()->finding().reason;
  FaultGroup* group = origin.as_given ? nullptr : group_of_same_fault(experiments, diagnosis);
  if (group == nullptr) {
    group = &add_group(diagnosis, experiments.trial_runner());
    group->provenance.is_shared = follows_all && !diagnosis.depends_on_state() && finding.kind != FindingKind::timeout;
  } else {
    ++group->provenance.diagnoses;
    group->devices.insert(&experiments.trial_runner());
    if (diagnosis.recurs && is_clearer(finding, group->diagnosis.finding)) {
      finding.occurrences = group->diagnosis.finding.occurrences;
      group->diagnosis = diagnosis;
    }
  }
  group->time_restarting += diagnosis.time_restarting;
  std::vector<Finding>& variants = group->provenance.variants;
  const auto is_alike = [&](const Finding& old) { return old.kind == finding.kind && old.needs == finding.needs; };
  if (diagnosis.recurs && std::ranges::none_of(variants, is_alike)) variants.push_back(finding);

  GroupMember& member =
      members_.emplace_back(GroupMember{group, diagnosis, entries, !entries.empty() || become_known_});
  // The needs of one shrunk case are often narrower than the entry, and every other variant would be shrunk anew.
  for (const KnownList::Item* entry : entries) {
    if (!entry->conditions.empty() && entry->circumstances.empty()) add_trigger(member, entry->conditions);
  }
  if (!diagnosis.depends_on_state()) add_trigger(member, diagnosis.conditions);
  return member;
}

const GroupMember* FaultGroups::add_if_recognised(const FailingTrial& failing, const CaseOrigin& origin,
                                                  const TrialRunner& device) {
  const Algorithm& algorithm = failing.outcome.algorithm;
  std::vector<KnownList::Item*> entries;
  if (auto* entry = known_.recognising(failing.kind(), failing.problem(), algorithm.name, failing.failure().message))
    entries.push_back(entry);
  if (entries.empty() && !failing.outcome.broken_promise) return nullptr;
  const std::string& reason = entries.empty() ? algorithm.promised.value().reason : entries.front()->finding().reason;
  const auto found = std::ranges::find_if(members_, [&](const GroupMember& member) {
    const Finding& finding = member.diagnosis.finding;
    return member.entries == entries && finding.known_reason == reason &&
           finding.trial.problem.op == failing.problem().op;
  });
  if (found != members_.end()) return &*found;
  Diagnosis diagnosis = undiagnosed(failing, origin.index);
  diagnosis.finding.known_reason = reason;
  // It has no triggers, and so accounts for no other failure.
  return &members_.emplace_back(GroupMember{&add_group(diagnosis, device), diagnosis, entries, true});
}

const GroupMember& FaultGroups::add_unfinished(Diagnosis diagnosis, const CaseOrigin& origin,
                                               const TrialRunner& device) {
  diagnosis.finding.found_at = origin.index;
  return members_.emplace_back(GroupMember{&add_group(diagnosis, device), diagnosis});
}

FaultGroup& FaultGroups::add_group(const Diagnosis& diagnosis, const TrialRunner& device) {
  const int64_t index = diagnosis.finding.found_at;
  const int64_t rank =
      std::ranges::count(groups_, index, [](const FaultGroup& old) { return old.provenance.first_case; });
  return groups_.emplace_back(FaultGroup{diagnosis, {.first_case = index, .rank = rank}, {&device}});
}

FaultGroup* FaultGroups::group_of_same_fault(Experiments& experiments, const Diagnosis& diagnosis) {
  for (FaultGroup& group : groups_) {
    const Likeness likeness =
        likeness_of({diagnosis.finding, diagnosis.depends_on_state()},
                    {group.diagnosis.finding, group.diagnosis.depends_on_state()}, group.triggers);
    if (likeness == Likeness::same || (likeness == Likeness::same_cause &&
                                       group.shows_with(experiments, group.diagnosis, diagnosis.open_trial.algorithm)))
      return &group;
  }
  return nullptr;
}

void FaultGroups::add_trigger(GroupMember& member, const Trigger& trigger) {
  const auto has_it = [&](const GroupMember& other) {
    return other.group == member.group && other.entries == member.entries &&
           other.diagnosis.finding.kind == member.diagnosis.finding.kind &&
           std::ranges::count(other.triggers, trigger) != 0;
  };
  if (std::ranges::any_of(members_, has_it)) return;
  member.group->triggers.push_back(trigger);
  member.triggers.push_back(trigger);
}

}  // namespace kerncheck
