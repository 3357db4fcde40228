#pragma once

#include "properties/run/trial_runner.hpp"

namespace kerncheck {

struct SlotRange {
  int64_t first;
  int64_t end;
  int64_t step;
};

/// Where a run met a case.
struct CaseOrigin {
  int64_t slot = 0;
  /// What a report calls it: the slot itself, or the case's position in its file.
  int64_t index = slot;
  /// The case came with its own data, and is not to be shrunk.
  bool as_given = false;
};

/// A draw that was not judged.
struct Refusal {
  Op op;
  std::string reason;
  Omission omission = Omission::refused;
};

/// What happened in one slot, before anything is counted or diagnosed.
struct SlotRun {
  CaseOrigin origin;
  std::vector<Refusal> refusals;
  /// The case that was taken, if one was, and then its twin.
  std::vector<TrialRun> runs;
  /// Late answers that were put down to the machine.
  int64_t stalls = 0;
  /// The case again with other data, if it took long to compile for.
  std::vector<TrialRun> repeats;
  /// If a job ran it: those of that worker's description, which its runs may have added to.
  std::vector<std::string> caveats;
  /// The case that the plan had here, if it was too slow to run.
  std::optional<Case> slow_extreme;
  /// As in Slot.
  bool replaces_slow_case = false;
};

struct SlotFailure {
  FailingTrial failing;
  CaseOrigin origin;
};

/// The ops of the case that a slot would take, if any, and of its twin.
struct SlotPreview {
  std::optional<Op> op;
  std::optional<Op> twin_op;
  bool hangs = false;
};

/// What the options of a run add to each of its trials.
struct TrialSettings {
  /// A name, preferred_algorithm or every_algorithm.
  std::string algorithm;
  bool concurrent = false;

  [[nodiscard]] Trial applied_to(Trial trial) const {
    if (algorithm != preferred_algorithm) trial.algorithm = algorithm;
    trial.concurrent |= concurrent;
    return trial;
  }
};

/// The cases of a run, of all its shards, by slot. Called from several threads, each with its own trial runner.
class CaseSource {
 public:
  virtual ~CaseSource() = default;

  virtual SlotRun run(TrialRunner& trial_runner, int64_t slot) const = 0;
  /// Costs less than `run`.
  virtual SlotPreview preview(TrialRunner& trial_runner, int64_t slot) const = 0;

  /// Whether a run that was made ahead of its turn has a case that is by now not to be run.
  [[nodiscard]] virtual bool is_outdated(const SlotRun& /*run*/) const { return false; }
};

}  // namespace kerncheck
