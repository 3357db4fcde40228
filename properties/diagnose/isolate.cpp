#include "properties/diagnose/diagnose.hpp"

namespace kerncheck {
namespace {

constexpr Seconds most_time_searching{30};

bool recurs(const std::optional<FailingTrial>& found, FindingKind kind) {
  return found && may_recur_as(kind, found->kind());
}

bool fails_every_time(Experiments& experiments, const FailingTrial& failing) {
  // The failure has cost a worker, and so would each try.
  if (experiments.trial_runner().backend().is_fresh()) return true;
  constexpr int tries = 6;
  for (int i = 0; i < tries; ++i) {
    if (!experiments.run(failing.trial).failing) return false;
  }
  return true;
}

bool is_first_call_only(Experiments& experiments, const FailingTrial& failing) {
  Trial repeated = failing.trial;
  repeated.rounds = rounds_for_intermittent;
  return !experiments.run(repeated).failing && experiments.run_on_fresh_worker(failing.trial) &&
         experiments.run_on_fresh_worker(failing.trial);
}

std::optional<FailingTrial> after_fewest_calls(Experiments& experiments, const FailingTrial& seen) {
  std::optional<FailingTrial> best;
  const auto brings_it_back = [&](std::vector<Trial> calls) {
    Trial trial = seen.trial;
    trial.earlier_calls = std::move(calls);
    std::optional<FailingTrial> found = experiments.run(trial).failing;
    if (!recurs(found, seen.kind())) return false;
    best = std::move(found);
    return true;
  };
  const History& history = seen.failure().history;
  for (size_t count = 1; !best && count < 2 * history.count; count *= 2) brings_it_back(history.last(count));
  if (!best) return best;

  // Delta debugging (Zeller and Hildebrandt, 2002): leave out ever smaller stretches.
  const auto deadline = std::chrono::steady_clock::now() + most_time_searching;
  for (int64_t stretch = std::ssize(best->trial.earlier_calls); stretch > 1;) {
    stretch = (stretch + 1) / 2;
    for (int64_t first = 0;
         first < std::ssize(best->trial.earlier_calls) && std::chrono::steady_clock::now() < deadline;) {
      std::vector<Trial> calls = best->trial.earlier_calls;
      calls.erase(calls.begin() + first, calls.begin() + std::min(first + stretch, std::ssize(calls)));
      if (calls.empty() || !brings_it_back(std::move(calls))) first += stretch;
    }
  }
  return best;
}

}  // namespace

std::optional<Reproduction> isolate(Experiments experiments, FailingTrial seen) {
  // A twin runs on one probe, but the experiments use them all.
  seen.trial.probe.reset();
  // Two runs that differ are a matter of chance, however often they have done so.
  std::optional<FailingTrial> found =
      seen.kind() == FindingKind::nondeterministic ? std::nullopt : experiments.run_on_fresh_worker(seen.trial);
  if (recurs(found, seen.kind())) {
    if (fails_every_time(experiments, *found)) return Reproduction{experiments, *found};
    experiments.isolates = is_first_call_only(experiments, *found);
    if (experiments.isolates) return Reproduction{experiments, *found, true};
  }
  Trial repeated = seen.trial;
  repeated.rounds = rounds_for_intermittent;
  if (auto again = experiments.run_on_fresh_worker(repeated); recurs(again, seen.kind())) found = std::move(again);
  if (!recurs(found, seen.kind())) found = after_fewest_calls(experiments, seen);
  return found ? std::optional(Reproduction{experiments, *found}) : std::nullopt;
}

}  // namespace kerncheck
