#include "properties/diagnose/replay.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/limits.hpp"
#include "ops/trial_json.hpp"
#include "properties/diagnose/shrink.hpp"

namespace kerncheck {
namespace {

/// A trial that fails half of the time gets through these once in 32.
constexpr int64_t most_replay_tries = 5;
/// No further try is started after this. Loading a framework takes longer, and so does a hang.
constexpr Seconds time_for_replay_tries{0.5};

FailingTrial with_more_rounds(FailingTrial failing) {
  int64_t& rounds = failing.trial.rounds;
  rounds = needs_many_calls(failing.trial) ? std::min(4 * rounds, most_trial_rounds) : rounds_for_intermittent;
  return failing;
}

/// Data that was pinned on a used worker may have failed only for what the worker had kept from the other probes.
std::optional<FailingTrial> pinned_on_fresh_workers(Reproduction open) {
  std::optional<FailingTrial> failing = open.experiments.run_on_fresh_worker(open.failing.trial);
  if (!failing || !may_recur_as(open.failing.kind(), failing->kind())) return std::nullopt;
  open.experiments.isolates = true;
  shrink_data(open.experiments, *failing);
  return failing;
}

}  // namespace

Trial stored_trial(const FailingTrial& failing) {
  Trial trial = failing.trial;
  if (!failing.outcome.algorithm.name.empty()) trial.algorithm = failing.outcome.algorithm.name;
  for (Trial& call : trial.earlier_calls) {
    if (call.problem == trial.problem) call.algorithm = trial.algorithm;
  }
  return trial;
}

Replays try_replay(Experiments& experiments, FailingTrial& failing) {
  const Trial stored = trial_from_json(parse_json(to_text(trial_to_json(stored_trial(failing)))));
  const FindingKind kind = failing.kind();
  const int64_t tries = kind == FindingKind::timeout ? 1 : most_replay_tries;
  const auto end = std::chrono::steady_clock::now() + time_for_replay_tries;
  Replays replays;
  while (replays.tries == 0 || (replays.tries < tries && std::chrono::steady_clock::now() < end)) {
    // A replay has nothing of what this run's trial runner remembers.
    TrialRunner runner = experiments.trial_runner().alike(experiments.trial_runner().backend());
    experiments.on_experiment();
    std::optional<FailingTrial> found = Experiments(runner, {}).run_on_fresh_worker(stored);
    ++replays.tries;
    if (!found || !(may_recur_as(kind, found->kind()) || may_recur_as(found->kind(), kind))) continue;
    ++replays.failures;
    if (kind == FindingKind::timeout) failing.outcome = std::move(found->outcome);
  }
  return replays;
}

Replays make_replayable(ShrunkFailure& shrunk, const FailingTrial& isolated, const FailingTrial& seen) {
  Experiments& experiments = shrunk.open.experiments;
  const FailingTrial& open = shrunk.open.failing;
  // With no time left for restarts, it must do that this very trial has failed as a worker's first.
  if (experiments.was_cut_short() && shrunk.pinned.failure().history.count == 0 && !shrunk.pinned.trial.inputs &&
      open.kind() != FindingKind::timeout)
    return {1, 1};

  Replays best = try_replay(experiments, shrunk.pinned);
  const auto take_if_surer = [&](FailingTrial candidate) {
    if (best.always_failed()) return false;
    const Replays replays = try_replay(experiments, candidate);
    if (replays.failures * best.tries <= best.failures * replays.tries) return false;
    best = replays;
    shrunk.pinned = std::move(candidate);
    return true;
  };
  if (!best.always_failed() && shrunk.pinned.trial.probe && !open.trial.probe) {
    if (std::optional<FailingTrial> pinned = pinned_on_fresh_workers(shrunk.open)) take_if_surer(std::move(*pinned));
    take_if_surer(open);
  }
  take_if_surer(with_more_rounds(open));
  if (best.failures == 0 && (take_if_surer(isolated) || take_if_surer(with_history(seen)))) {
    shrunk.open.failing = shrunk.pinned;
    shrunk.steps = 0;
  }
  return best;
}

void note_replays(Replays replays, Finding& finding) {
  if (replays.always_failed()) return;
  finding.unsure_replays = replays;
  finding.message += replays.tries == 0 ? " (its replay has not been tried)"
                                        : fmt::format(" (its replay failed {} of {} times on a fresh worker)",
                                                      replays.failures, replays.tries);
}

}  // namespace kerncheck
