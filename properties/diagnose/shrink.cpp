#include "properties/diagnose/shrink.hpp"

#include <rapidcheck.h>

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/diagnose/smaller_cases.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// Experiments for one shrink. Nearly all end within a few hundred.
constexpr int64_t most_experiments = 3000;
/// Inputs with more values than this are made again from the data seed.
constexpr size_t most_kept_values = 256;
constexpr size_t most_simplified_values = 40;

std::vector<Case*> cases_in(Trial& trial) {
  std::vector<Case*> cases{&trial.problem};
  for (Trial& call : trial.earlier_calls) cases.push_back(&call.problem);
  return cases;
}

double total_complexity(Trial& trial) {
  double total = 0;
  for (const Case* problem : cases_in(trial)) total += complexity(*problem);
  return total;
}

/// Calls that collide in a cache must shrink together, so each edit is tried on all of them, and then on each alone.
std::vector<Trial> smaller_sequences(Trial larger) {
  const double limit = total_complexity(larger) - 1e-9;
  const std::vector<Case*> originals = cases_in(larger);
  std::vector<Trial> trials;
  const auto add = [&](const Case& model, const Edit& edit, bool to_all) {
    Trial trial = larger;
    for (Case* problem : cases_in(trial)) {
      const bool is_alike = family_id(problem->op) == family_id(model.op) && rank_of(*problem) == rank_of(model);
      if (to_all ? is_alike : *problem == model) *problem = edited(*problem, edit).value_or(*problem);
    }
    if (total_complexity(trial) < limit) trials.push_back(std::move(trial));
  };
  for (const bool to_all : {true, false}) {
    for (const Case* model : originals) {
      for (const Edit& edit : shrinking_edits(*model)) add(*model, edit, to_all);
    }
  }
  return trials;
}

std::vector<Trial> smaller_trials(const Trial& larger) {
  if (!larger.earlier_calls.empty()) return smaller_sequences(larger);
  std::vector<Trial> trials;
  for (Case& problem : smaller_cases(larger.problem)) trials.emplace_back(larger).problem = std::move(problem);
  return trials;
}

bool take_if_same_fault(Experiments& experiments, FailingTrial& failing, const Trial& trial) {
  std::optional<FailingTrial> found = experiments.run(trial).failing;
  if (!found || found->kind() != failing.kind()) return false;
  failing = std::move(*found);
  return true;
}

void pin_probe(Experiments& experiments, FailingTrial& failing) {
  Trial pinned = failing.trial;
  pinned.probe = failing.failure().judge->probe();
  const std::vector<Probe> passed = failing.failure().passed_probes;
  if (take_if_same_fault(experiments, failing, pinned)) return;
  for (const Probe probe : passed) {
    pinned.earlier_calls.push_back(
        {.problem = pinned.problem, .data_seed = pinned.data_seed, .probe = probe, .algorithm = pinned.algorithm});
    if (take_if_same_fault(experiments, failing, pinned)) return;
  }
}

void simplify_values(Experiments& experiments, FailingTrial& failing, Role role) {
  const Case problem = failing.problem();
  const auto try_values = [&](const Values& values) {
    Trial trial = failing.trial;
    if (values == (*trial.inputs)[role]) return true;
    (*trial.inputs)[role] = values;
    return take_if_same_fault(experiments, failing, trial);
  };
  const size_t count = (*failing.trial.inputs)[role].size();
  if (count == 0 || try_values(Values(count, 1))) return;
  // Elements that are tied to others cannot change alone.
  if (strategy_of(problem.op).drawing.has_tied_inputs(problem.op) ||
      is_broadcast(shape_of(problem, role), strides_of(problem, role)))
    return;
  for (size_t i = 0; i < count; ++i) {
    for (const Scalar plain : {Scalar(1), Scalar(-1), Scalar(0), Scalar(2), Scalar(0, 1)}) {
      Values values = (*failing.trial.inputs)[role];
      values[i] = plain;
      if (round_to(dtype_of(problem, role), plain) == plain && try_values(values)) break;
    }
  }
}

}  // namespace

int64_t shrink_case(Experiments& experiments, FailingTrial& failing) {
  std::vector<std::vector<Case>> tried;
  const auto still_fails = [&](Trial trial) {
    std::vector<Case> cases;
    for (const Case* problem : cases_in(trial)) cases.push_back(*problem);
    if (std::ssize(tried) >= most_experiments || std::ranges::count(tried, cases) != 0 || !experiments.may_shrink())
      return false;
    tried.push_back(std::move(cases));
    trial.data_seed = failing.trial.data_seed;
    std::optional<FailingTrial> found = experiments.look_for(failing.kind(), std::move(trial)).failing;
    if (!found || !may_sharpen_to(failing.kind(), found->kind())) return false;
    failing = std::move(*found);
    return true;
  };
  const auto shrinkable = rc::shrinkable::shrinkRecur(
      failing.trial, [](const Trial& larger) { return rc::seq::fromContainer(smaller_trials(larger)); });
  return rc::shrinkable::findLocalMin(shrinkable, still_fails).second;
}

void shrink_data(Experiments& experiments, FailingTrial& failing) {
  if (!failing.failure().judge || failing.kind() == FindingKind::timeout) return;
  if (!failing.trial.probe) pin_probe(experiments, failing);
  // An error may come before the run this time.
  if (!failing.failure().judge) return;
  const Operands inputs = failing.failure().judge->inputs();
  size_t count = 0;
  for (const Values& values : inputs.items) count += values.size();
  if (!failing.trial.probe || count > most_kept_values) return;
  failing.trial.inputs = inputs;
  const bool is_cheap =
      failing.trial.earlier_calls.empty() && failing.trial.rounds == 1 && failing.kind() != FindingKind::crash;
  if (!is_cheap || count > most_simplified_values || failing.trial.probe != Probe::exact) return;
  for (const Role role : roles_of(failing.problem())) simplify_values(experiments, failing, role);
}

}  // namespace kerncheck
