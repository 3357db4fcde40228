#include <fmt/format.h>

#include <algorithm>

#include "ops/case_text.hpp"
#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/large/large_run.hpp"
#include "properties/run/plan_calls.hpp"
#include "properties/run/same_bits.hpp"
#include "properties/run/trial_runner.hpp"

// The trial runner's part that judges a case in full, probe by probe, and says what is wrong with an output.
namespace kerncheck {
namespace {

std::string element_name(const Case& problem, int64_t index) {
  const Role role = output_role(problem.op);
  return fmt::format("{}[{}]", name_of(role), fmt::join(coordinates_of(index, shape_of(problem, role)), ","));
}

std::string mismatch_text(const Judge& judge, const Judgement& judgement, const Values& got) {
  if (judgement.wrong.empty())
    return fmt::format("the rms error scores {:.3g}, over the limit of {}", judgement.errors.score, score_limit);
  const DType dtype = dtype_of(judge.problem(), output_role(judge.problem().op));
  std::string text = fmt::format(
      "{} is {}, not {}", element_name(judge.problem(), judgement.worst), scalar_text(got[judgement.worst], dtype),
      scalar_text(judgement.wanted.value_or(round_to(dtype, judge.exact()[judgement.worst])), dtype));
  if (!judgement.is_gross && std::isfinite(judgement.errors.score))
    text += fmt::format(" (score {:.3g}, limit {})", judgement.errors.score, score_limit);
  return text;
}

Failure nondeterminism(const Case& problem, const Values& first, const Values& second) {
  int64_t index = 0;
  while (have_same_bits({first[index]}, {second[index]})) ++index;
  const DType dtype = dtype_of(problem, output_role(problem.op));
  return {.kind = FindingKind::nondeterministic,
          .message = fmt::format("declared deterministic, but {} was {} and then, on the same inputs, {}",
                                 element_name(problem, index), scalar_text(first[index], dtype),
                                 scalar_text(second[index], dtype)),
          .got = second};
}

}  // namespace

void TrialRunner::run_probes(const Trial& trial, Judges& judges, Outcome& outcome) {
  if (is_judged_as_large(trial)) return run_large_probes(trial, outcome);
  const std::vector<Probe> probes = probes_of(trial, outcome.algorithm, options_.non_finite);
  std::vector<ProbeOrder> orders;
  for (size_t i = 0; i < probes.size(); ++i) {
    const ProbeOrder order = order_of(trial, probes[i], outcome.algorithm);
    // The last ordinary one runs twice: a kernel must give a right answer again, and the same one if it says so.
    orders.insert(orders.end(), i + 1 == probes_before_repeat(probes) ? 2 : 1, order);
    if (std::optional<ProbeOrder> other = for_same_plan(trial, order)) orders.push_back(std::move(*other));
  }

  make_judges(judges, orders);
  const auto inputs_of = [&](int64_t i) -> const Operands& { return judge_of(judges, orders[i])->inputs(); };
  PlanCalls calls(*this, std::ssize(orders), inputs_of, trial.concurrent);
  std::optional<Values> previous;
  for (size_t next = 0; next < orders.size(); ++next) {
    std::optional<Values> got = calls.next(outcome);
    const int64_t i = calls.latest();
    const Probe probe = orders[i].probe;
    const std::shared_ptr<const Judge> judge = judge_of(judges, orders[i]);
    const bool follows_same_probe = i > 0 && orders[i - 1].probe == probe;
    const bool is_repeat = follows_same_probe && orders[i - 1] == orders[i];
    outcome.had_non_finite |= probe == Probe::non_finite;
    if (got && !(is_repeat && have_same_bits(*got, *previous))) {
      const bool is_measured = !has_whole_numbers(probe) && !is_value_probe(probe);
      const double worst_so_far = outcome.errors ? outcome.errors->score : 0;
      const Judgement judgement = judge->judge(*got, outcome.algorithm, is_measured ? worst_so_far : score_limit);
      if (is_measured || (probe != Probe::non_finite && !judgement.passed()))
        keep_worst(outcome.errors ? *outcome.errors : outcome.errors.emplace(), judgement.errors);
      outcome.output_rounding = std::max(outcome.output_rounding, judgement.output_rounding);
      if (judgement.passed()) narrow_to(outcome.requantizations, judgement.requantizations);
      if (!judgement.passed()) {
        outcome.failure = explain(*judge, judgement, *got, trial);
        if (is_repeat) outcome.failure->message += ", when the plan ran again on inputs that it had got right";
      } else if (is_repeat && outcome.algorithm.deterministic) {
        outcome.failure = nondeterminism(trial.problem, *previous, *got);
      }
    }
    if (outcome.failure) {
      outcome.failure->judge = judge;
      if (follows_same_probe && !is_repeat) outcome.failure->call_before = judge_of(judges, orders[i - 1]);
      outcome.failure->passed_probes.assign(probes.begin(), std::ranges::find(probes, orders[next].probe));
    }
    if (outcome.failure || outcome.refusal) return;
    previous = std::move(got);
  }
}

void TrialRunner::hold_to_promise(const Trial& trial, Judges& judges, Outcome& outcome) {
  Outcome held{.algorithm = outcome.algorithm, .runs = outcome.runs};
  held.algorithm.accumulator = outcome.algorithm.promised->accumulator;
  run_probes(trial, judges, held);
  if (!held.failure) return;
  if (held.failure->kind == FindingKind::precision || held.failure->kind == FindingKind::wrong_result) {
    held.failure->kind = FindingKind::precision;
    held.failure->message +=
        fmt::format(": right for sums in {}, but {} was promised",
                    name_of(accumulator_of(outcome.algorithm, trial.problem)), name_of(*held.algorithm.accumulator));
    outcome.broken_promise = std::move(held.failure);
  } else {
    outcome.failure = std::move(held.failure);
  }
}

Failure TrialRunner::explain(const Judge& judge, const Judgement& judgement, const Values& got, const Trial& trial) {
  Failure failure{.kind = judgement.is_gross ? FindingKind::wrong_result : FindingKind::precision,
                  .message = mismatch_text(judge, judgement, got),
                  .backend_output = backend_.recent_output(),
                  .got = got,
                  .wrong = judgement.wrong};
  const Role output = output_role(trial.problem.op);
  const DType dtype = dtype_of(trial.problem, output);
  const auto is_poison = [&](int64_t i) {
    return Arena::is_output_poison(dtype, failure.got[i]) || std::isnan(modulus(failure.got[i]));
  };
  const bool was_poisoned = judge.inputs()[output].empty() && !is_in_place(trial.problem);
  const bool shows_poison = std::ranges::any_of(failure.wrong, is_poison);
  if (!was_poisoned || !(shows_poison || (is_integer(dtype) && judgement.is_gross))) return failure;
  // A later call of the same series has lost the worker.
  if (!backend_.has_plan()) return failure;

  // The poison was either left alone or read. Finite values in its place tell which.
  Operands inputs = judge.inputs();
  inputs[output] = finite_old_output(trial.problem);
  Outcome second;
  const std::optional<Values> again = run_once(inputs, trial.concurrent, second);
  if (!again) return failure;
  const auto is_untouched = [&](int64_t i) {
    const Scalar now = (*again)[i];
    return is_poison(i) && now != round_to(dtype, judge.exact()[i]) &&
           (now.real() == inputs[output][i].real() || (is_complex(dtype) && now.imag() == inputs[output][i].imag()));
  };
  if (const auto first = std::ranges::find_if(failure.wrong, is_untouched); first != failure.wrong.end()) {
    failure.kind = FindingKind::unwritten_output;
    failure.message = fmt::format("{} was never written", element_name(trial.problem, *first));
  } else if (std::ranges::all_of(*again, is_finite) && shows_poison && *again != failure.got) {
    failure.message += ": the old output was read";
    if (!values_of(Attribute::beta, trial.problem).empty()) failure.message += " although beta is 0";
  } else if (!is_integer(dtype) && !is_range_probe(judge.probe())) {
    failure.message += ": perhaps read from outside a tensor, or from workspace that was not set";
  }
  return failure;
}

}  // namespace kerncheck
