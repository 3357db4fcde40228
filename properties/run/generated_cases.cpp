#include "properties/run/generated_cases.hpp"

#include "properties/generate/slots.hpp"

namespace kerncheck {

void GeneratedCases::learn(TrialRunner& trial_runner) {
  // A backend that hangs or crashes would make learning slow, and the run itself reports that soon enough.
  constexpr int most_lost_workers = 3;
  int lost_workers = 0;
  learn_refusals(generator_, [&](const Case& problem) {
    if (lost_workers >= most_lost_workers) return true;
    const bool accepts = !trial_runner.evaluate({.problem = problem, .algorithm = settings_.algorithm}).first.refusal;
    lost_workers += trial_runner.backend().is_fresh() ? 1 : 0;
    return accepts;
  });
  // The first call that is judged must be the worker's first.
  trial_runner.backend().refresh_worker();
}

std::optional<Trial> GeneratedCases::fill(SlotRun& result, const Attempt& attempt) const {
  // For one slot: draws in all, and draws that the backend is asked about.
  constexpr int64_t most_draws = 5000;
  constexpr size_t most_refusals = 300;
  for (int64_t draw = 0; draw < most_draws && result.refusals.size() < most_refusals; ++draw) {
    std::optional<Slot> drawn = generator_.draw(result.origin.slot, draw);
    if (!drawn) continue;
    TrialRun run{settings_.applied_to(drawn->trial)};
    const std::optional<std::string> avoided = avoided_.reason_for(run.trial.problem);
    run.outcomes = avoided ? std::vector{Outcome{.refusal = avoided}} : attempt(run.trial);
    if (!run.was_refused()) {
      result.runs.push_back(std::move(run));
      return std::move(drawn->twin);
    }
    result.refusals.emplace_back(run.trial.problem.op, *run.outcomes.front().refusal);
  }
  return std::nullopt;
}

SlotRun GeneratedCases::run(TrialRunner& trial_runner, int64_t slot) const {
  SlotRun result{{slot}};
  const std::optional<Trial> twin = fill(result, [&](const Trial& trial) { return trial_runner.examine(trial); });
  const auto failed = [](const Outcome& outcome) { return outcome.failure.has_value(); };
  if (twin && std::ranges::none_of(result.runs.front().outcomes, failed) && !avoided_.reason_for(twin->problem)) {
    const Trial trial = settings_.applied_to(*twin);
    result.runs.push_back({trial, trial_runner.examine(trial)});
  }
  return result;
}

SlotPreview GeneratedCases::preview(TrialRunner& trial_runner, int64_t slot) const {
  SlotRun result{{slot}};
  const std::optional<Trial> twin = fill(result, [&](const Trial& trial) {
    // `evaluate` tries one algorithm alone, and has no way with large cases.
    const Outcome outcome = trial_runner.evaluate(trial).first;
    return outcome.refusal ? trial_runner.examine(trial) : std::vector{outcome};
  });
  if (result.runs.empty()) return {};
  const std::optional<Failure>& failure = result.runs.front().outcomes.front().failure;
  return {result.runs.front().trial.problem.op, twin ? std::optional(twin->problem.op) : std::nullopt,
          failure && failure->kind == FindingKind::timeout};
}

bool GeneratedCases::is_outdated(const SlotRun& run) const {
  return std::ranges::any_of(run.runs,
                             [&](const TrialRun& one) { return avoided_.reason_for(one.trial.problem).has_value(); });
}

}  // namespace kerncheck
