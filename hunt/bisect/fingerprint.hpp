#pragma once

#include "hunt/bisect/criterion.hpp"
#include "properties/run/trial_runner.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {

/// How one fault shows, in enough detail to tell it from another that fails the same case.
class Fingerprint {
 public:
  /// On a backend that has the fault. Nothing if it does not show.
  static std::optional<Fingerprint> take(TrialRunner& trial_runner, const StoredFinding& finding);

  /// Whether this is what a report recorded, as far as one can tell.
  [[nodiscard]] bool agrees_with(const StoredFinding& recorded) const;
  [[nodiscard]] std::string description() const;

  /// On the good end. If that refuses the case, or gets it wrong in its own way, so may any commit without the fault.
  Observation learn_absence(TrialRunner& trial_runner);

  [[nodiscard]] Observation compare(TrialRunner& trial_runner) const;

  /// Whether the finding's case fails at all.
  [[nodiscard]] Observation any_failure(TrialRunner& trial_runner) const;

 private:
  /// A trial, and what became of it.
  struct RecordedRun {
    Trial trial;
    Outcome outcome;
    /// Whether it gave the same wrong values twice, as one that reads stray memory may not.
    bool repeats = false;

    RecordedRun(TrialRunner& trial_runner, Trial to_run);
    [[nodiscard]] bool matches(const Outcome& other) const;
  };

  [[nodiscard]] bool is_present(TrialRunner& trial_runner, const Outcome& first) const;

  /// The finding's own trial, and then its case on data that no two mistakes share by chance.
  std::vector<RecordedRun> runs_;
  /// Cases that each lack one thing that the fault needs, and so pass.
  std::vector<Trial> controls_;
  /// The case that it was first seen on, for where another fault covers the shrunk one.
  std::optional<RecordedRun> original_;
  std::optional<RecordedRun> at_good_end_;
};

}  // namespace kerncheck
