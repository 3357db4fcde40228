#pragma once

#include <algorithm>

#include "properties/run/trial_runner.hpp"

namespace kerncheck {

struct TrialRun {
  Trial trial;
  std::vector<Outcome> outcomes;

  [[nodiscard]] bool was_refused() const {
    return std::ranges::all_of(outcomes, [](const Outcome& outcome) { return outcome.refusal.has_value(); });
  }
};

/// What happened in one slot, before anything is counted or diagnosed.
struct SlotRun {
  /// What a report calls it: the slot itself, or the case's position in its file.
  int64_t index = 0;
  /// The case came with its own data, and is not to be shrunk.
  bool as_given = false;
  std::vector<std::pair<Op, std::string>> refusals;
  /// The case that was taken, if one was, and then its twin.
  std::vector<TrialRun> runs;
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

  struct Glance {
    /// Of the case that `run` would take, if any.
    std::optional<Op> op;
    bool hung = false;
    /// Of its twin, which may be another.
    std::optional<Op> twin_op;
  };
  /// Costs less than `run`.
  virtual Glance glance(TrialRunner& trial_runner, int64_t slot) const = 0;

  /// Whether a run that was made ahead of its turn has a case that is by now not to be run.
  [[nodiscard]] virtual bool is_outdated(const SlotRun& /*run*/) const { return false; }
};

}  // namespace kerncheck
