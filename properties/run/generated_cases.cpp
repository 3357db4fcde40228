#include "properties/run/generated_cases.hpp"

#include "properties/generate/slots.hpp"
#include "properties/run/patience.hpp"
#include "properties/run/plan_reuse.hpp"

namespace kerncheck {
namespace {

/// An interpreter can afford only the shortest of the long uses of a plan, and those rarely.
int64_t interpreted_plan_uses(int64_t drawn) {
  constexpr int64_t affordable = 40;
  return drawn > affordable ? affordable : 0;
}

}  // namespace

std::vector<FailingTrial> GeneratedCases::learn(TrialRunner& trial_runner) {
  // A backend that hangs or crashes would make learning slow, and the run itself reports that soon enough.
  constexpr size_t most_lost_workers = 3;
  constexpr double most_work_to_interpret = 2000;
  std::vector<FailingTrial> losses;
  learn_refusals(generator_, [&](const Case& problem) {
    if (losses.size() >= most_lost_workers) return true;
    // A small case shows as well what is refused.
    if (trial_runner.backend().description().is_interpreted && work_of(problem) > most_work_to_interpret) return true;
    const Trial trial{.problem = problem, .algorithm = settings_.algorithm};
    const Outcome outcome = trial_runner.evaluate(trial).first;
    if (outcome.failure && trial_runner.backend().is_fresh()) losses.push_back({trial, outcome});
    return !outcome.refusal;
  });
  // The first call that is judged must be the worker's first.
  trial_runner.backend().refresh_worker();
  return losses;
}

std::optional<Trial> GeneratedCases::fill(SlotRun& result, Backend& backend, const Attempt& attempt) const {
  // For one slot: draws in all, and draws that the backend is asked about.
  constexpr int64_t most_draws = 5000;
  constexpr size_t most_refusals = 300;
  for (int64_t draw = 0; draw < most_draws && result.refusals.size() < most_refusals; ++draw) {
    std::optional<Slot> drawn = generator_.draw(result.origin.slot, draw);
    if (!drawn) continue;
    TrialRun run{settings_.applied_to(drawn->trial)};
    run.trial.uses = drawn_plan_uses(run.trial);
    if (backend.description().is_interpreted) run.trial.uses = interpreted_plan_uses(run.trial.uses);
    const ScopedPatience patience(backend, result.refusals.size());
    const std::optional<std::string> avoided = avoided_.reason_for(run.trial.problem);
    run.outcomes = avoided ? std::vector{Outcome{.refusal = avoided, .omission = Omission::would_lose_worker}}
                           : attempt(run.trial);
    if (!run.was_refused()) {
      result.runs.push_back(std::move(run));
      result.replaces_slow_case = drawn->replaces_slow_case;
      return std::move(drawn->twin);
    }
    const Outcome& outcome = run.outcomes.front();
    result.refusals.push_back({run.trial.problem.op, *outcome.refusal, outcome.omission});
  }
  return std::nullopt;
}

SlotRun GeneratedCases::run(TrialRunner& trial_runner, int64_t slot) const {
  SlotRun result{.origin = {slot}, .slow_extreme = generator_.slow_extreme(slot)};
  Backend& backend = trial_runner.backend();
  const int64_t stalls_before = backend.stalls();
  const Seconds compiling_before = backend.time_compiling();
  const std::optional<Trial> twin =
      fill(result, backend, [&](const Trial& trial) { return trial_runner.examine(trial); });
  const Seconds compiling = backend.time_compiling() - compiling_before;
  const auto failed = [](const Outcome& outcome) { return outcome.failure.has_value(); };
  const bool has_passed = !result.runs.empty() && std::ranges::none_of(result.runs.front().outcomes, failed);
  // Before the twin, as a backend may keep only its latest kernel.
  if (has_passed && repeats_) result.repeats = repeats_->after(result.runs.front().trial, compiling, trial_runner);
  if (has_passed && twin && !avoided_.reason_for(twin->problem)) {
    // It may be a few times the work of its case.
    constexpr size_t refusals_allowed_for = 6;
    const ScopedPatience patience(backend, result.refusals.size() + refusals_allowed_for);
    const Trial trial = settings_.applied_to(*twin);
    result.runs.push_back({trial, trial_runner.examine(trial)});
  }
  result.stalls = backend.stalls() - stalls_before;
  return result;
}

SlotPreview GeneratedCases::preview(TrialRunner& trial_runner, int64_t slot) const {
  SlotRun result{{slot}};
  const std::optional<Trial> twin = fill(result, trial_runner.backend(), [&](const Trial& trial) {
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
