#include "properties/run/trial_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/judge/record.hpp"
#include "properties/large/large_run.hpp"

namespace kerncheck {
namespace {

constexpr int rival_threads = 3;
/// Far more than a cache has entries, and little memory.
constexpr size_t calls_kept = 10'000;

/// `prepare` has the tensors' addresses before their guards are written, so it is asked again once they are. It may use
/// the tensors themselves as it likes.
void check_guards_of_refused_plan(Backend& backend, Outcome& outcome) {
  const Case problem = backend.arena().problem();
  if (is_large(problem) || outcome.omission != Omission::refused) return;
  backend.arena().load({});
  if (backend.prepare(problem, outcome.algorithm.name).status == CallStatus::ok) backend.release();
  const std::optional<MemoryFault> fault = backend.arena().collect().second;
  if (!fault || fault->kind != FindingKind::out_of_bounds) return;
  outcome.refusal.reset();
  outcome.failure =
      Failure{fault->kind, fault->message + ", in a prepare that it then refused", backend.recent_output()};
}

std::vector<Judge> drawn_judges(const Trial& trial, const std::vector<ProbeOrder>& orders) {
  const Case& problem = trial.problem;
  std::vector<Judge> judges;
  if (trial.inputs) {
    for (const ProbeOrder& order : orders) judges.push_back(judge_of_record(trial, order.probe));
    return judges;
  }
  std::vector<std::pair<Operands, Probe>> data;
  data.reserve(orders.size());
  for (const ProbeOrder& order : orders) data.emplace_back(probe_data(problem, order), order.probe);
  judges = Judge::for_each_of(problem, std::move(data));
  for (size_t i = 0; i < orders.size(); ++i) {
    constexpr int most_draws = 5;
    ProbeOrder order = orders[i];
    for (int draw = 1; draw < most_draws && order.probe == Probe::exact && judges[i].proves_little(); ++draw) {
      order.seed += uint64_t{1} << 32U;
      judges[i] = Judge(problem, probe_data(problem, order), order.probe);
    }
  }
  return judges;
}

}  // namespace

Judge drawn_judge(const Trial& trial, ProbeOrder order) {
  return std::move(drawn_judges(trial, {std::move(order)})[0]);
}

/// The right answers for a trial's probes, each worked out once however many algorithms need it.
class TrialRunner::Judges {
 public:
  explicit Judges(const Trial& trial) : trial_(trial) {}

  /// Makes those that are lacking together, which is quicker than one by one.
  void make(std::span<const ProbeOrder> orders) {
    std::vector<ProbeOrder> lacking;
    for (const ProbeOrder& order : orders) {
      if (std::ranges::count(made_, order, &Made::first) + std::ranges::count(lacking, order) == 0)
        lacking.push_back(order);
    }
    if (lacking.empty()) return;
    std::vector<Judge> judges = drawn_judges(trial_, lacking);
    for (size_t i = 0; i < judges.size(); ++i)
      made_.emplace_back(lacking[i], std::make_shared<Judge>(std::move(judges[i])));
  }

  std::shared_ptr<const Judge> get(const ProbeOrder& order) {
    make({&order, 1});
    return std::ranges::find(made_, order, &Made::first)->second;
  }

 private:
  using Made = std::pair<ProbeOrder, std::shared_ptr<const Judge>>;
  const Trial& trial_;
  std::vector<Made> made_;
};

std::shared_ptr<const Judge> TrialRunner::judge_of(Judges& judges, const ProbeOrder& order) {
  return judges.get(order);
}

void TrialRunner::make_judges(Judges& judges, std::span<const ProbeOrder> orders) { judges.make(orders); }

ProbeOrder TrialRunner::order_of(const Trial& trial, Probe probe, const Algorithm& algorithm) const {
  return with_held_constants(probe_order(trial, probe, algorithm, !backend_.description().ignores_non_hermitian));
}

ProbeOrder TrialRunner::with_held_constants(ProbeOrder order) const {
  if (constants_seed_ && order.probe == Probe::rounding) order.held = {plan_.constants(), *constants_seed_};
  return order;
}

std::optional<ProbeOrder> TrialRunner::for_same_plan(const Trial& trial, ProbeOrder order) const {
  if (plan_.constants().empty() || order.probe != Probe::rounding || trial.inputs || constants_seed_)
    return std::nullopt;
  order.held = {plan_.constants(), order.seed};
  // No trial has a seed of more than 32 bits.
  order.seed += uint64_t{1} << 32U;
  return order;
}

std::vector<Outcome> TrialRunner::examine(const Trial& trial) {
  if (trial.earlier_calls.empty()) return examine_alone(trial, false, false);
  backend_.refresh_worker();
  // So that it goes as it will in a replay.
  accepted_.clear();
  bool plan_is_kept = false;
  for (size_t i = 0; i < trial.earlier_calls.size(); ++i) {
    const Trial& call = trial.earlier_calls[i];
    const Trial& next = i + 1 < trial.earlier_calls.size() ? trial.earlier_calls[i + 1] : trial;
    const bool keeps_plan =
        next.problem == call.problem && next.algorithm == call.algorithm && call.algorithm != every_algorithm;
    const Outcome outcome = examine_alone(call, plan_is_kept, keeps_plan).back();
    plan_is_kept = keeps_plan && !outcome.refusal && !outcome.failure;
  }
  return examine_alone(trial, plan_is_kept, false);
}

TrialRun TrialRunner::examine_stored(Trial trial) {
  TrialRun run{trial, examine(trial)};
  if (!run.was_refused() || trial.algorithm == preferred_algorithm) return run;
  trial.algorithm = preferred_algorithm;
  for (Trial& call : trial.earlier_calls) call.algorithm = preferred_algorithm;
  return {trial, examine(trial)};
}

std::vector<Outcome> TrialRunner::examine_once(const Trial& trial, bool plan_is_kept, bool keeps_plan) {
  if (std::optional<Outcome> refused = set_up_memory(trial, is_judged_as_large(trial))) return {std::move(*refused)};
  // Another thread may be reading a History of the log, so it is copied where it would grow.
  if (backend_.is_fresh() || log_->size() == log_->capacity()) {
    log_ = std::make_shared<std::vector<Trial>>(History{log_, log_->size()}.last(backend_.is_fresh() ? 0 : calls_kept));
    log_->reserve(2 * log_->size() + 1);
  }
  log_->emplace_back(trial).earlier_calls.clear();
  stage_ = Stage::supports;
  if (!plan_is_kept) {
    Reply offer = backend_.supports(trial.problem, trial.algorithm);
    if (Outcome before_any; !succeeded(offer, before_any)) {
      check_refusal(trial.problem, before_any);
      return with_history({before_any});
    }
    offered_ = std::move(offer.algorithms);
  }

  Judges judges(trial);
  std::vector<Outcome> outcomes;
  stage_ = Stage::prepare;
  for (const Algorithm& algorithm : offered_) {
    Outcome& outcome = outcomes.emplace_back(Outcome{.algorithm = algorithm});
    const auto is_sound = [&] { return !outcome.failure && !outcome.refusal; };
    stray_access_.reset();
    if (!plan_is_kept && !is_prepared(plan_.open(trial.problem, algorithm.name), outcome)) {
      blame_stray_access(outcome);
      continue;
    }
    for (int64_t round = 0; round < trial.rounds && is_sound(); ++round) {
      // A refusal in a later round is then a withdrawal, also where nothing came before, as in a replay.
      if (round == 1) remember_accepted(trial, outcome);
      run_probes(trial, judges, outcome);
    }
    if (is_sound()) reuse_plan(trial, judges, outcome);
    if (algorithm.promised && is_sound()) hold_to_promise(trial, judges, outcome);
    blame_stray_access(outcome);
    if (!keeps_plan && is_sound() && succeeded(backend_.release(), outcome))
      run_with_ends_unmapped(trial, judges, outcome);
    remember_accepted(trial, outcome);
  }
  if (std::ranges::all_of(outcomes, [](const Outcome& outcome) { return outcome.refusal.has_value(); }))
    check_refusal(trial.problem, outcomes.front());
  return with_history(std::move(outcomes));
}

std::optional<std::string> TrialRunner::exceeds_memory(const Trial& trial) const {
  return exceeds_memory(trial.problem, is_judged_as_large(trial));
}

Outcome TrialRunner::examine_plan(const Trial& trial, const Algorithm& algorithm, std::function<Reply()> run) {
  Judges judges(trial);
  Outcome outcome{.algorithm = algorithm};
  run_ = std::move(run);
  run_probes(trial, judges, outcome);
  run_ = nullptr;
  return outcome;
}

Outcome TrialRunner::reexamine_plan(const Case& problem, uint32_t data_seed, const Algorithm& algorithm,
                                    std::function<Reply()> run) {
  const Trial trial{.problem = problem, .data_seed = data_seed, .probe = Probe::rounding};
  if (!is_quicker_to_project(problem)) return examine_plan(trial, algorithm, std::move(run));
  Outcome outcome{.algorithm = algorithm};
  run_ = std::move(run);
  run_large_probes(trial, outcome);
  run_ = nullptr;
  return outcome;
}

std::vector<Outcome> TrialRunner::with_history(std::vector<Outcome> outcomes) const {
  for (Outcome& outcome : outcomes) {
    if (outcome.failure) outcome.failure->history = history();
  }
  return outcomes;
}

void TrialRunner::blame_late_refusal(Outcome& outcome) {
  if (!outcome.refusal || outcome.omission != Omission::refused || outcome.runs == 0) return;
  outcome.failure = Failure{FindingKind::error, "it stopped accepting a case that it had just run: " + *outcome.refusal,
                            backend_.recent_output()};
  outcome.refusal.reset();
}

bool TrialRunner::is_prepared(const Reply& reply, Outcome& outcome) {
  outcome.plan = plan_.prepared().plan;
  if (reply.status == CallStatus::ok) {
    outcome.route = plan_.prepared().route;
    return true;
  }
  stage_ = Stage::prepare;
  succeeded(reply, outcome);
  blame_late_refusal(outcome);
  if (outcome.refusal) check_guards_of_refused_plan(backend_, outcome);
  if (outcome.failure && plan_.has_changed_constant()) outcome.failure->kind = FindingKind::input_modified;
  return false;
}

bool TrialRunner::call(bool concurrent, Outcome& outcome, bool resident) {
  return went_well(run_ ? run_() : backend_.run(concurrent ? rival_threads : 0, resident), concurrent, outcome);
}

bool TrialRunner::went_well(const Reply& reply, bool concurrent, Outcome& outcome) {
  stage_ = Stage::run;
  note_stray_access();
  outcome.had_guard_pages = backend_.arena().page_plan_offset().has_value();
  if (!succeeded(reply, outcome) && outcome.failure) return false;
  if (reply.workspace_overrun) {
    outcome.refusal.reset();
    const bool is_explained = reply.status == CallStatus::ok && !reply.message.empty();
    outcome.failure = Failure{FindingKind::out_of_bounds,
                              is_explained ? reply.message : "a write outside the workspace that prepare asked for",
                              backend_.recent_output()};
  } else if (outcome.refusal) {
    blame_late_refusal(outcome);
  } else if (concurrent && reply.rivals == 0) {
    outcome.refusal = "this backend's worker cannot run concurrent callers";
    outcome.omission = Omission::no_concurrency;
  }
  if (outcome.refusal || outcome.failure) return false;
  ++outcome.runs;
  return true;
}

std::optional<Values> TrialRunner::run_once(const Operands& inputs, bool concurrent, Outcome& outcome) {
  if (!is_prepared(plan_.load(inputs), outcome)) return std::nullopt;
  if (!call(concurrent, outcome) && !outcome.refusal) return std::nullopt;
  return output_of(backend_.arena().collect(), outcome);
}

std::optional<Values> TrialRunner::output_of(Arena::Collected&& collected, Outcome& outcome) {
  auto& [got, memory_fault] = collected;
  if (!memory_fault) return outcome.refusal ? std::nullopt : std::optional(std::move(got));
  if (std::exchange(outcome.refusal, std::nullopt)) memory_fault->message += ", in a call that it then refused";
  outcome.failure =
      Failure{.kind = memory_fault->kind, .message = memory_fault->message, .backend_output = backend_.recent_output()};
  return std::nullopt;
}

bool TrialRunner::succeeded(const Reply& reply, Outcome& outcome) {
  if (reply.status == CallStatus::ok) return true;
  if (reply.status == CallStatus::unsupported) {
    outcome.refusal = reply.message;
    return false;
  }
  if (const Arena& arena = backend_.arena();
      stage_ != Stage::supports && arena.wanted_gaps() && !arena.stray_access()) {
    outcome.refusal = "it reads or allocates all that its tensors span, which with these strides is too much";
    outcome.omission = Omission::no_vast_strides;
    return false;
  }
  FindingKind kind = FindingKind::error;
  if (reply.status == CallStatus::crash) kind = FindingKind::crash;
  if (reply.status == CallStatus::timeout) kind = FindingKind::timeout;
  outcome.failure =
      Failure{.kind = kind, .message = reply.message, .backend_output = backend_.recent_output(), .site = reply.site};
  if (reply.has_illegal_address) blame_illegal_address(*outcome.failure);
  return false;
}

std::pair<Outcome, Values> TrialRunner::evaluate(const Trial& trial) {
  if (std::optional<Outcome> refused = set_up_memory(trial, false)) return {std::move(*refused), Values{}};
  Outcome outcome;
  std::optional<Values> got = evaluate_unchecked(trial, outcome);
  remember_accepted(trial, outcome);
  check_refusal(trial.problem, outcome);
  return {outcome, std::move(got).value_or(Values{})};
}

std::optional<Values> TrialRunner::evaluate_unchecked(const Trial& trial, Outcome& outcome) {
  stage_ = Stage::supports;
  const Reply offer = backend_.supports(trial.problem, trial.algorithm);
  if (!succeeded(offer, outcome)) return std::nullopt;
  outcome.algorithm = offer.algorithms.front();
  stage_ = Stage::prepare;
  if (!is_prepared(plan_.open(trial.problem, outcome.algorithm.name), outcome)) return std::nullopt;
  const ProbeOrder order{trial.probe.value_or(Probe::exact), trial.data_seed};
  return run_once(trial.inputs ? *trial.inputs : probe_data(trial.problem, order), false, outcome);
}

}  // namespace kerncheck
