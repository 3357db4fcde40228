#include "properties/triage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/interrupt.hpp"
#include "properties/combine/same_fault.hpp"
#include "properties/diagnose/smaller_cases.hpp"

namespace kerncheck {
namespace {

/// For each op: beyond this many diagnoses, a failure joins the nearest finding of its kind unshrunk.
constexpr int most_diagnoses = 16;
/// Timeouts that never recur are put down to the machine, until there are more than this.
constexpr int most_stalls = 2;
/// High, since cases that are left out make a run differ from its shards.
constexpr int64_t most_crashes_of_one_fault = 200;
constexpr int64_t most_hangs_of_one_fault = 3;
constexpr int64_t most_losses_when_cut_short = 5;

bool restarts_are_cheap(const Backend& backend) {
  constexpr Seconds affordable_time_starting{15};
  return backend.time_starting() < affordable_time_starting;
}

bool restarts_are_cheap(Experiments& experiments) { return restarts_are_cheap(experiments.trial_runner().backend()); }

bool depends_on_state(const Diagnosis& diagnosis) {
  return !diagnosis.recurs || !diagnosis.open_trial.earlier_calls.empty();
}

/// Whether a failure of this kind can be the fault of a finding.
bool may_show_as(const Finding& finding, const FailingTrial& failing) {
  if (finding.trial.problem.op != failing.problem().op) return false;
  if (finding.kind == FindingKind::precision) return failing.kind() == FindingKind::precision;
  return may_sharpen_to(failing.kind(), finding.kind) ||
         (is_about_values(finding.kind) && is_about_values(failing.kind()));
}

bool is_clearer(const Finding& finding, const Finding& before) {
  return finding.kind == before.kind ? complexity(finding.trial.problem) < complexity(before.trial.problem)
                                     : finding.kind == FindingKind::out_of_bounds;
}

}  // namespace

Triage::Triage(KnownList& known, Domain domain, std::function<void(const FailingTrial&)> on_new)
    : known_(known), domain_(std::move(domain)), on_new_(std::move(on_new)) {}

Verdict Triage::add(FailingTrial failing, const Origin& origin) {
  // A trial that asked for every algorithm goes on with the one that failed.
  if (failing.trial.algorithm == every_algorithm && !failing.outcome.algorithm.name.empty())
    failing.trial.algorithm = failing.outcome.algorithm.name;
  Experiments experiments(origin.trial_runner, domain_);
  const FailingTrial seen = failing;
  Sighting* sighting = sighting_by_message(failing, origin);
  if (sighting == nullptr && !origin.as_given) sighting = earlier_sighting(experiments, failing);
  try {
    Hindsight hindsight = origin.look_back ? Hindsight::new_diagnosis : Hindsight::complete;
    while (sighting == nullptr && hindsight == Hindsight::new_diagnosis) {
      // Each look at a hang costs a timeout.
      hindsight = seen.kind() == FindingKind::timeout ? Hindsight::given_up : origin.look_back();
      if (hindsight != Hindsight::new_diagnosis || origin.as_given) continue;
      failing = seen;
      sighting = earlier_sighting(experiments, failing);
    }
    if (sighting == nullptr && !origin.as_given) sighting = sighting_for_lack_of_budget(experiments, failing);
    if (sighting == nullptr) {
      on_new_(failing);
      experiments.charge_to(nullptr);
      Diagnosis diagnosis = diagnose(experiments, failing, origin.as_given);
      if (!diagnosis.recurs && failing.kind() == FindingKind::timeout && ++stalls_ <= most_stalls)
        return Verdict::passed;
      sighting = &record(experiments, std::move(diagnosis), origin, hindsight == Hindsight::complete);
      sighting->group->time_restarting += experiments.time_restarting();
    }
  } catch (const Interrupted&) {
    // What was seen is worth keeping, shrunk or not.
    Diagnosis diagnosis = undiagnosed(seen);
    diagnosis.finding.message += " (interrupted before it was shrunk)";
    diagnosis.finding.found_at = origin.index;
    diagnosis.finding.occurrences = origin.is_own ? 1 : 0;
    new_group(diagnosis, origin);
    throw;
  }
  Group& group = *sighting->group;
  if (origin.is_own) {
    ++group.diagnosis.finding.occurrences;
    for (KnownList::Item* entry : sighting->entries) ++entry->result.failed;
    avoid_if_costly(group, origin.trial_runner.backend());
  }
  return group.diagnosis.finding.known_reason ? Verdict::known : Verdict::failed;
}

Triage::Sighting* Triage::sighting_by_message(const FailingTrial& failing, const Origin& origin) {
  KnownList::Item* entry =
      known_.recognising(failing.kind(), failing.problem(), failing.outcome.algorithm.name, failing.failure().message);
  if (entry == nullptr) return nullptr;
  const auto found = std::ranges::find(sightings_, std::vector{entry}, &Sighting::entries);
  if (found != sightings_.end()) return &*found;
  Diagnosis diagnosis = undiagnosed(failing);
  diagnosis.finding.found_at = origin.index;
  diagnosis.finding.occurrences = 0;
  diagnosis.finding.known_reason = entry->finding().reason;
  // It has no ways, and so accounts for no failure with another message.
  return &sightings_.emplace_back(Sighting{&new_group(diagnosis, origin), diagnosis, {entry}, true});
}

Triage::Sighting* Triage::earlier_sighting(Experiments& experiments, FailingTrial& failing) {
  Sighting* sighting = sighting_by_experiment(experiments, failing);
  return sighting != nullptr ? sighting : sighting_by_state(experiments, failing);
}

Triage::Sighting* Triage::sighting_by_experiment(Experiments& experiments, FailingTrial& failing) {
  // An experiment may replace the failing trial with the same failure less one condition, which then starts over.
  int restarts_left = 8;
  for (size_t next = 0; next < sightings_.size();) {
    Sighting& sighting = sightings_[next++];
    if (sighting.diagnosis.finding.trial.problem.op != failing.problem().op) continue;
    const Case before = failing.problem();
    if (accounts_for(experiments, sighting, failing)) return &sighting;
    if (failing.problem() != before && restarts_left-- > 0) next = 0;
  }
  return nullptr;
}

bool Triage::accounts_for(Experiments& experiments, const Sighting& sighting, FailingTrial& failing) {
  const Diagnosis& diagnosis = sighting.diagnosis;
  const bool is_as_imprecise = diagnosis.redeclaration != nullptr && is_about_values(failing.kind()) &&
                               explains(*diagnosis.redeclaration, failing);
  if (is_as_imprecise && !sighting.is_strict && failing.kind() == FindingKind::precision) return true;
  if (!is_as_imprecise && !may_show_as(diagnosis.finding, failing)) return false;
  // A fault that is known in one algorithm is news in another.
  const std::string& algorithm = failing.trial.algorithm;
  const auto takes_it = [&](const KnownList::Item* entry) { return entry->takes_algorithm(algorithm); };
  if (!sighting.entries.empty() && algorithm != preferred_algorithm && std::ranges::none_of(sighting.entries, takes_it))
    return false;
  return std::ranges::any_of(sighting.ways,
                             [&](const auto& way) { return is_due_to(experiments, sighting, way, failing); });
}

bool Triage::is_due_to(Experiments& experiments, const Sighting& sighting, const std::vector<Condition>& way,
                       FailingTrial& failing) {
  // Each look at a hang costs a timeout.
  const bool is_hang = failing.kind() == FindingKind::timeout;
  experiments.charge_to(&sighting.group->time_restarting);
  if (!all_hold(is_hang && sighting.entries.empty() ? essential(way) : way, failing.problem()) ||
      !fails_here(experiments, *sighting.group, sighting.diagnosis, failing.trial.algorithm))
    return false;
  if (is_hang || (failing.kind() == FindingKind::crash && !restarts_are_cheap(experiments))) return true;
  // If it fails without one of the fault's needs too, that is another fault.
  for (const Condition& condition : way) {
    std::optional<FailingTrial> remaining;
    const std::optional<bool> goes_away = goes_away_without(experiments, failing, condition, {}, &remaining);
    if (remaining) failing = std::move(*remaining);
    if (goes_away) return *goes_away;
  }
  return true;
}

bool Triage::fails_here(Experiments& experiments, Group& group, const Diagnosis& diagnosis,
                        const std::string& algorithm) {
  Trial trial = diagnosis.open_trial;
  if (trial.algorithm == algorithm && group.trial_runners.contains(&experiments.trial_runner())) return true;
  trial.algorithm = algorithm;
  if (!experiments.look_for(diagnosis.finding.kind, trial).failing) return false;
  group.trial_runners.insert(&experiments.trial_runner());
  return true;
}

Triage::Sighting* Triage::sighting_by_state(Experiments& experiments, const FailingTrial& failing) {
  // A known finding that depends on state must not take in failures that its entry does not speak of.
  // Only a diagnosis tells whether a failure has the circumstances that an entry names.
  const auto speaks_of_it = [&](const KnownList::Item* entry) {
    return all_hold(entry->conditions, failing.problem()) &&
           (entry->circumstances.empty() || !restarts_are_cheap(experiments));
  };
  const auto found = std::ranges::find_if(sightings_, [&](const Sighting& sighting) {
    return depends_on_state(sighting.diagnosis) && may_show_as(sighting.diagnosis.finding, failing) &&
           (sighting.entries.empty() || std::ranges::any_of(sighting.entries, speaks_of_it));
  });
  if (found == sightings_.end()) return nullptr;
  return restarts_are_cheap(experiments) && experiments.run_on_fresh_worker(failing.trial) ? nullptr : &*found;
}

Triage::Sighting* Triage::sighting_for_lack_of_budget(Experiments& experiments, const FailingTrial& failing) {
  int diagnoses = 0;
  Sighting* nearest = nullptr;
  const auto unmet = [&](const Sighting& sighting) {
    return std::ranges::count_if(sighting.diagnosis.conditions,
                                 [&](const Condition& c) { return !c.holds(failing.problem()); });
  };
  for (Sighting& sighting : sightings_) {
    // A failure that was not looked into must never pass as a known one.
    if (!may_show_as(sighting.diagnosis.finding, failing) || !sighting.entries.empty()) continue;
    ++diagnoses;
    if (nearest == nullptr || unmet(sighting) < unmet(*nearest)) nearest = &sighting;
  }
  return diagnoses >= (restarts_are_cheap(experiments) ? most_diagnoses : 2) ? nearest : nullptr;
}

Triage::Sighting& Triage::record(Experiments& experiments, Diagnosis diagnosis, const Origin& origin,
                                 bool knows_the_past) {
  Finding& finding = diagnosis.finding;
  finding.found_at = origin.index;
  finding.occurrences = 0;
  const std::vector<KnownList::Item*> entries = known_.matching(finding);
  if (!entries.empty()) finding.known_reason = entries.front()->finding().reason;
  Group* group = origin.as_given ? nullptr : group_of_same_fault(experiments, diagnosis);
  if (group == nullptr) {
    group = &new_group(diagnosis, origin);
    group->lineage.is_shared = knows_the_past && !depends_on_state(diagnosis) && finding.kind != FindingKind::timeout;
  } else {
    ++group->lineage.diagnoses;
    group->trial_runners.insert(&origin.trial_runner);
    if (diagnosis.recurs && is_clearer(finding, group->diagnosis.finding)) {
      finding.occurrences = group->diagnosis.finding.occurrences;
      group->diagnosis = diagnosis;
    }
  }
  std::vector<Finding>& variants = group->lineage.variants;
  const auto is_alike = [&](const Finding& other) {
    return other.kind == finding.kind && other.needs == finding.needs;
  };
  if (diagnosis.recurs && std::ranges::none_of(variants, is_alike)) variants.push_back(finding);

  Sighting& sighting =
      sightings_.emplace_back(Sighting{group, diagnosis, entries, !entries.empty() || origin.becomes_known});
  const auto add_way = [&](const std::vector<Condition>& way) {
    const auto has_it = [&](const Sighting& other) {
      return other.group == group && other.entries == entries && other.diagnosis.finding.kind == finding.kind &&
             std::ranges::count(other.ways, way) != 0;
    };
    if (std::ranges::any_of(sightings_, has_it)) return;
    group->ways.push_back(way);
    sighting.ways.push_back(way);
  };
  // The needs of one shrunk case are often narrower than the entry, and every other variant would be shrunk anew.
  for (const KnownList::Item* entry : entries) {
    if (!entry->conditions.empty() && entry->circumstances.empty()) add_way(entry->conditions);
  }
  if (!depends_on_state(diagnosis)) add_way(diagnosis.conditions);
  return sighting;
}

Triage::Group& Triage::new_group(const Diagnosis& diagnosis, const Origin& origin) {
  const int64_t rank =
      std::ranges::count_if(groups_, [&](const Group& group) { return group.lineage.first_case == origin.index; });
  return groups_.emplace_back(Group{diagnosis, {.first_case = origin.index, .rank = rank}, {&origin.trial_runner}});
}

Triage::Group* Triage::group_of_same_fault(Experiments& experiments, const Diagnosis& diagnosis) {
  const Finding& finding = diagnosis.finding;
  for (Group& group : groups_) {
    const Finding& other = group.diagnosis.finding;
    if (other.trial.problem.op != finding.trial.problem.op || other.known_reason != finding.known_reason) continue;
    if (finding.known_reason && other.kind == finding.kind) return &group;
    if (depends_on_state(diagnosis) || depends_on_state(group.diagnosis)) {
      if (other.kind == finding.kind && depends_on_state(diagnosis) == depends_on_state(group.diagnosis)) return &group;
      continue;
    }
    if (have_one_cause(finding, diagnosis.conditions, other, group.diagnosis.conditions, group.ways) &&
        fails_here(experiments, group, group.diagnosis, diagnosis.open_trial.algorithm))
      return &group;
  }
  return nullptr;
}

void Triage::avoid_if_costly(const Group& group, const Backend& backend) {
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
  const std::scoped_lock lock(avoided_mutex_);
  // If it still happens, its needs were too narrow.
  const bool widens = is_hang && !finding.known_reason && finding.occurrences >= most_hangs_of_one_fault;
  for (const std::vector<Condition>& way : group.ways)
    avoided_.push_back({finding.trial.problem.op, finding.kind, widens ? essential(way) : way});
}

std::optional<std::string> Triage::reason_to_avoid(const Case& problem) const {
  const std::scoped_lock lock(avoided_mutex_);
  const auto found = std::ranges::find_if(
      avoided_, [&](const Avoided& a) { return a.op == problem.op && all_hold(a.conditions, problem); });
  if (found == avoided_.end()) return std::nullopt;
  return fmt::format("not run: it has all that the {} in {} needs", name_of(found->kind), name_of(problem.op));
}

std::vector<Triage::Fault> Triage::faults() const {
  std::vector<Fault> faults;
  for (const Group& group : groups_) {
    if (group.diagnosis.finding.occurrences > 0)
      faults.push_back({group.diagnosis.finding, group.lineage, group.trial_runners});
  }
  return faults;
}

}  // namespace kerncheck
