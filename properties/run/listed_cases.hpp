#pragma once

#include "properties/run/case_source.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {

/// The trials of a file that lie in `where`, one to a slot.
class ListedCases : public CaseSource {
 public:
  ListedCases(const std::vector<LocatedTrial>& trials, const Domain& where, TrialSettings settings, uint64_t seed);

  [[nodiscard]] int64_t size() const { return std::ssize(chosen_); }

  SlotRun run(TrialRunner& trial_runner, int64_t slot) const override;
  SlotPreview preview(TrialRunner& /*trial_runner*/, int64_t slot) const override {
    return {trials_[chosen_[slot]].trial.problem.op};
  }

 private:
  const std::vector<LocatedTrial>& trials_;
  std::vector<int64_t> chosen_;
  TrialSettings settings_;
  uint64_t seed_;
};

}  // namespace kerncheck
