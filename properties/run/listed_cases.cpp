#include "properties/run/listed_cases.hpp"

#include "properties/judge/random_values.hpp"

namespace kerncheck {

ListedCases::ListedCases(const std::vector<LocatedTrial>& trials, const Domain& where, TrialSettings settings,
                         uint64_t seed)
    : trials_(trials), settings_(std::move(settings)), seed_(seed) {
  for (int64_t i = 0; i < std::ssize(trials); ++i) {
    if (where.contains(trials[i].trial.problem)) chosen_.push_back(i);
  }
}

SlotRun ListedCases::run(TrialRunner& trial_runner, int64_t slot) const {
  const Trial& listed = trials_[chosen_[slot]].trial;
  SlotRun result{.index = chosen_[slot], .as_given = listed.probe.has_value()};
  TrialRun& run = result.runs.emplace_back(TrialRun{settings_.applied_to(listed)});
  Trial& trial = run.trial;
  if (!result.as_given && trial.data_seed == 0)
    trial.data_seed = static_cast<uint32_t>(mix_bits(mix_bits(seed_) + result.index));
  const std::optional<Domain>& declared = trial_runner.backend().description().domain;
  if (declared && !declared->contains(trial.problem)) {
    run.outcomes = {Outcome{.refusal = declared->exclusion_of(trial.problem)}};
    return result;
  }
  const bool names_own_algorithm =
      listed.algorithm != preferred_algorithm && settings_.algorithm == preferred_algorithm;
  // A finding was made on a fresh worker.
  if (names_own_algorithm) trial_runner.backend().refresh_worker();
  run.outcomes = trial_runner.examine(trial);
  if (names_own_algorithm && run.was_refused()) {
    // It may come from another backend, or another version, that has other algorithms.
    trial.algorithm = preferred_algorithm;
    for (Trial& call : trial.earlier_calls) call.algorithm = preferred_algorithm;
    run.outcomes = trial_runner.examine(trial);
  }
  return result;
}

}  // namespace kerncheck
