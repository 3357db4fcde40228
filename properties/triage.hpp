#pragma once

#include <deque>
#include <mutex>

#include "properties/diagnose/diagnose.hpp"
#include "properties/known/known_list.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// Sorts failures into findings, so that one fault is one finding for each op, and two faults are two.
///
/// A failure is held against the earlier diagnoses of its op, oldest first, and the first that accounts for it decides.
/// Later ones never change that, so a shard that knows the first few agrees with a run that knows them all.
class Triage {
 public:
  /// `on_new` is told when a failure is about to be diagnosed, which may take a while.
  Triage(KnownList& known, Domain domain, std::function<void(const FailingTrial&)> on_new);

  /// What came of looking at the cases before a failure that are other shards'.
  enum class Hindsight { new_diagnosis, complete, given_up };

  struct Origin {
    /// That of the device on which it failed, for the experiments.
    TrialRunner& trial_runner;
    int64_t index = 0;
    bool as_given = false;
    /// False for a case of another shard, which shapes the findings but is not counted.
    bool is_own = true;
    /// Adds earlier failures of other shards, up to the next that takes a diagnosis. Null if there are none.
    std::function<Hindsight()> look_back;
    /// Its finding is to become a known one, so it must be sorted as strictly as it then will be.
    bool becomes_known = false;
  };

  /// Gives failed or known; or passed for a timeout that did not happen again, which a stalled machine can cause.
  Verdict add(FailingTrial failing, const Origin& origin);

  /// Why the case should not be run, if it should not: it would only repeat a hang or crash, at the cost of a worker.
  /// May be called from any thread.
  [[nodiscard]] std::optional<std::string> reason_to_avoid(const Case& problem) const;

  [[nodiscard]] size_t diagnosis_count() const { return sightings_.size(); }

  struct Fault {
    Finding finding;
    Lineage lineage;
    /// Those that it has shown on.
    std::set<const TrialRunner*> trial_runners;
  };
  /// Those that a case of this shard has shown.
  [[nodiscard]] std::vector<Fault> faults() const;

 private:
  struct Group {
    /// The clearest of its sightings'.
    Diagnosis diagnosis;
    Lineage lineage;
    std::set<const TrialRunner*> trial_runners;
    /// Those of all its sightings.
    std::vector<std::vector<Condition>> ways;
    /// In its diagnoses, and in holding later failures against them.
    Seconds time_restarting{};
  };

  /// A failure that was diagnosed.
  struct Sighting {
    Group* group;
    Diagnosis diagnosis;
    std::vector<KnownList::Item*> entries;
    /// Whether it accounts only for failures that have its conditions, and not for all that are as imprecise.
    bool is_strict = false;
    /// Conditions under which the fault shows, that no like sighting had yet.
    std::vector<std::vector<Condition>> ways;
  };

  struct Avoided {
    Op op;
    FindingKind kind;
    std::vector<Condition> conditions;
  };

  Sighting* sighting_by_message(const FailingTrial& failing, const Origin& origin);
  Sighting* earlier_sighting(Experiments& experiments, FailingTrial& failing);
  Sighting* sighting_by_experiment(Experiments& experiments, FailingTrial& failing);
  Sighting* sighting_by_state(Experiments& experiments, const FailingTrial& failing);
  Sighting* sighting_for_lack_of_budget(Experiments& experiments, const FailingTrial& failing);
  static bool accounts_for(Experiments& experiments, const Sighting& sighting, FailingTrial& failing);
  static bool is_due_to(Experiments& experiments, const Sighting& sighting, const std::vector<Condition>& way,
                        FailingTrial& failing);
  static bool fails_here(Experiments& experiments, Group& group, const Diagnosis& diagnosis,
                         const std::string& algorithm);

  Sighting& record(Experiments& experiments, Diagnosis diagnosis, const Origin& origin, bool knows_the_past);
  Group& new_group(const Diagnosis& diagnosis, const Origin& origin);
  Group* group_of_same_fault(Experiments& experiments, const Diagnosis& diagnosis);
  void avoid_if_costly(const Group& group, const Backend& backend);

  KnownList& known_;
  Domain domain_;
  std::function<void(const FailingTrial&)> on_new_;
  std::deque<Group> groups_;
  std::deque<Sighting> sightings_;
  int stalls_ = 0;
  mutable std::mutex avoided_mutex_;
  std::vector<Avoided> avoided_;
};

}  // namespace kerncheck
