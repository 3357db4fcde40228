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
  SlotRun result{{slot, chosen_[slot], listed.probe.has_value()}};
  TrialRun& run = result.runs.emplace_back(TrialRun{settings_.applied_to(listed)});
  Trial& trial = run.trial;
  if (!result.origin.as_given && trial.data_seed == 0)
    trial.data_seed = static_cast<uint32_t>(mix_bits(mix_bits(seed_) + result.origin.index));
  const int64_t stalls_before = trial_runner.backend().stalls();
  if (listed.algorithm != preferred_algorithm && settings_.algorithm == preferred_algorithm) {
    // A finding was made on a fresh worker.
    trial_runner.backend().refresh_worker();
    run = trial_runner.examine_stored(trial);
  } else {
    run.outcomes = trial_runner.examine(trial);
  }
  result.stalls = trial_runner.backend().stalls() - stalls_before;
  return result;
}

}  // namespace kerncheck
