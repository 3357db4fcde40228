#include "properties/run/plan_reuse.hpp"

#include <fmt/format.h>

#include "ops/geometry.hpp"
#include "properties/edit/case_edit.hpp"
#include "properties/large/large_run.hpp"
#include "properties/run/plan_calls.hpp"
#include "properties/run/trial_runner.hpp"

// The trial runner's part that runs one plan many times.
namespace kerncheck {
namespace {

struct ReuseRow {
  /// One case in so many, of those with at most so much work.
  uint64_t period;
  double most_work;
  int64_t uses;
};

/// Up to here, a call costs little more than its request and answer.
constexpr double cheap_work = 2e4;
/// Some domains have no cheap case.
constexpr double modest_work = 1e6;
/// Loading and reading back an element costs about as much as so many multiply-adds.
constexpr double work_per_element = 10;

/// Each number of uses is a little past a size that rings, pools and counters have.
constexpr std::array<ReuseRow, 5> reuse_rows{{{384, cheap_work, 1100},
                                              {64, cheap_work, 300},
                                              {400, modest_work, 300},
                                              {32, cheap_work, 40},
                                              {100, modest_work, 40}}};

}  // namespace

int64_t drawn_plan_uses(const Trial& trial) {
  const Case& problem = trial.problem;
  double elements = 0;
  for (const Role role : roles_of(problem)) elements += elements_in(problem, role);
  // An empty case may get no further than an early return.
  if (operation_count(problem) == 0) return 0;
  const double work = std::max(work_of(problem), work_per_element * elements);
  for (const auto& [period, most_work, uses] : reuse_rows) {
    if (work <= most_work && mix_bits(trial.data_seed + (period << 32U)) % period == 0) return uses;
  }
  return 0;
}

void TrialRunner::reuse_plan(const Trial& trial, Judges& judges, Outcome& outcome) {
  // With constant inputs, the probes have had a plan each, and the uses are those of one more.
  const bool needs_own_plan = !plan_.constants().empty();
  const int64_t runs_of_others = needs_own_plan ? outcome.runs : 0;
  const auto uses = [&] { return outcome.runs - runs_of_others; };
  if (uses() >= trial.uses || is_judged_as_large(trial)) return;
  // Only data that the backend has got right, so that a failure is the reuse's.
  std::vector<ProbeOrder> orders;
  for (const Probe probe : probes_of(trial, outcome.algorithm, false))
    orders.push_back(order_of(trial, probe, outcome.algorithm));
  if (needs_own_plan) {
    orders = {order_of(trial, trial.probe.value_or(Probe::rounding), outcome.algorithm)};
    if (std::optional<ProbeOrder> other = for_same_plan(trial, orders[0])) orders.push_back(std::move(*other));
    if (!succeeded(backend_.release(), outcome)) return;
    note_stray_access();
    if (!is_prepared(plan_.open(trial.problem, outcome.algorithm.name), outcome)) return;
  }
  std::vector<Values> accepted(orders.size());
  outcome.had_plan_reuse = true;
  const int64_t first_use = uses() + 1;
  std::vector<size_t> turns;
  // Mostly other data than the last, and in no period that a ring of buffers could share.
  for (int64_t use = first_use; use <= trial.uses; ++use)
    turns.push_back(((turns.empty() ? 0 : turns.back()) + (mix_bits(use) % 4 == 0 ? 2 : 1)) % orders.size());
  const auto inputs_of = [&](int64_t i) -> const Operands& { return judge_of(judges, orders[turns[i]])->inputs(); };
  PlanCalls calls(*this, std::ssize(turns), inputs_of, false);
  while (calls.latest() + 1 < std::ssize(turns) && !outcome.failure && !outcome.refusal) {
    std::optional<Values> got = calls.next(outcome);
    const int64_t use = first_use + calls.latest();
    const size_t turn = turns[calls.latest()];
    const std::shared_ptr<const Judge> judge = judge_of(judges, orders[turn]);
    if (got && *got != accepted[turn]) {
      const Judgement judgement = judge->judge(*got, outcome.algorithm, score_limit);
      if (!judgement.passed()) outcome.failure = explain(*judge, judgement, *got, trial);
      accepted[turn] = std::move(*got);
    }
    if (!outcome.failure) continue;
    outcome.failure->message += fmt::format(", in use {} of one plan, on inputs that it had got right", use);
    outcome.failure->judge = judge;
    outcome.failure->plan_use = use;
  }
}

}  // namespace kerncheck
