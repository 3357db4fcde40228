#include "properties/diagnose/isolate.hpp"

namespace kerncheck {
namespace {

constexpr Seconds most_time_searching{30};

bool is_same_fault(const std::optional<FailingTrial>& found, FindingKind kind) {
  return found && (may_sharpen_to(kind, found->kind()) || (is_about_values(kind) && is_about_values(found->kind())));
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
    if (!is_same_fault(found, seen.kind())) return false;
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

std::optional<FailingTrial> isolate(Experiments& experiments, const FailingTrial& seen) {
  // Two runs that differ are a matter of chance, however often they have done so.
  std::optional<FailingTrial> found =
      seen.kind() == FindingKind::nondeterministic ? std::nullopt : experiments.run_on_fresh_worker(seen.trial);
  if (is_same_fault(found, seen.kind()) && fails_every_time(experiments, *found)) return found;

  if (is_same_fault(found, seen.kind()) && is_first_call_only(experiments, *found)) {
    experiments.isolates = true;
    return found;
  }

  Trial repeated = seen.trial;
  repeated.rounds = rounds_for_intermittent;
  if (std::optional<FailingTrial> again = experiments.run_on_fresh_worker(repeated); is_same_fault(again, seen.kind()))
    return again;
  if (is_same_fault(found, seen.kind())) return found;
  return after_fewest_calls(experiments, seen);
}

}  // namespace kerncheck
