#pragma once

#include <deque>

#include "properties/diagnose/diagnose.hpp"
#include "properties/known/known_list.hpp"
#include "properties/run/case_source.hpp"

namespace kerncheck {

/// The diagnoses of one fault in one op. It becomes one finding.
struct FaultGroup {
  /// The clearest of them.
  Diagnosis diagnosis;
  Provenance provenance;
  /// Those that it has shown on.
  std::set<const TrialRunner*> devices;
  /// Those of all its members.
  std::vector<Trigger> triggers;
  /// In its diagnoses, and in holding later failures against them.
  Seconds time_restarting{};

  /// Whether `member`, one of its diagnoses, also fails with this algorithm on the experiments' device.
  bool shows_with(Experiments& experiments, const Diagnosis& member, const std::string& algorithm);
};

/// A diagnosis in its group.
struct GroupMember {
  FaultGroup* group;
  Diagnosis diagnosis;
  std::vector<KnownList::Item*> entries;
  /// Whether it accounts only for failures that have its conditions, and not for all that are as imprecise.
  bool is_strict = false;
  /// Those that no like member had yet.
  std::vector<Trigger> triggers;
};

/// Groups diagnoses, so that one fault is one finding for each op, and two faults are two.
class FaultGroups {
 public:
  /// With `become_known`, the findings are to become entries of the list, and are held as strictly as they then will
  /// be.
  FaultGroups(KnownList& known, bool become_known) : known_(known), become_known_(become_known) {}

  /// `follows_all` if every earlier failure of its op has been grouped, other shards' too.
  const GroupMember& add(Experiments& experiments, Diagnosis diagnosis, const CaseOrigin& origin, bool follows_all);
  /// For a failure that needs no diagnosis, as its algorithm has given its cause or an entry knows its message.
  /// Null for any other.
  const GroupMember* add_if_recognised(const FailingTrial& failing, const CaseOrigin& origin,
                                       const TrialRunner& device);
  /// For a diagnosis that was not finished. It is taken for no other fault, known or not, and accounts for no failure.
  const GroupMember& add_unfinished(Diagnosis diagnosis, const CaseOrigin& origin, const TrialRunner& device);

  /// Both oldest first.
  [[nodiscard]] const std::deque<FaultGroup>& groups() const { return groups_; }
  [[nodiscard]] const std::deque<GroupMember>& members() const { return members_; }

 private:
  FaultGroup& add_group(const Diagnosis& diagnosis, const TrialRunner& device);
  FaultGroup* group_of_same_fault(Experiments& experiments, const Diagnosis& diagnosis);
  void add_trigger(GroupMember& member, const Trigger& trigger);

  KnownList& known_;
  bool become_known_;
  std::deque<FaultGroup> groups_;
  std::deque<GroupMember> members_;
};

}  // namespace kerncheck
