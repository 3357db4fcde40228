#include "properties/diagnose/diagnose.hpp"

#include "ops/geometry.hpp"
#include "properties/diagnose/circumstance.hpp"
#include "properties/diagnose/data_circumstance.hpp"
#include "properties/diagnose/edge_reads.hpp"
#include "properties/diagnose/error_places.hpp"
#include "properties/diagnose/evidence.hpp"
#include "properties/diagnose/hypotheses.hpp"
#include "properties/diagnose/needs.hpp"
#include "properties/diagnose/replay.hpp"
#include "properties/diagnose/smaller_cases.hpp"
#include "properties/diagnose/stale_weights.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// Outputs with more values than this are left out of a finding.
constexpr size_t most_shown_outputs = 256;

/// While a hang is being shrunk, waits only many times as long as any answer has taken.
class ShortTimeout {
 public:
  ShortTimeout(Backend& backend, bool is_on) : backend_(backend), full_(backend.timeout()) {
    if (is_on) backend.set_timeout(std::min(full_, std::max(Seconds(0.05), 2 * backend.slowest_call())));
  }
  ShortTimeout(const ShortTimeout&) = delete;
  ShortTimeout& operator=(const ShortTimeout&) = delete;
  ~ShortTimeout() { backend_.set_timeout(full_); }

 private:
  Backend& backend_;
  Seconds full_;
};

/// More wrong outputs of the same case on full-mantissa data, which no mistake matches by chance.
std::vector<FailingTrial> more_samples(Experiments& experiments, const FailingTrial& failing,
                                       std::optional<Probe> probe = {}) {
  const size_t wanted = failing.kind() == FindingKind::precision ? 16 : 3;
  std::vector<FailingTrial> samples;
  if (operation_count(failing.problem()) > most_sample_work || needs_history(failing.trial)) return samples;
  Trial trial = with_open_data(failing.trial, failing.problem());
  trial.probe = probe.value_or(probe_for_samples(failing.failure().judge->probe()));
  for (size_t tries = 0; tries < 2 * wanted && samples.size() < wanted; ++tries, ++trial.data_seed) {
    std::optional<FailingTrial> sample = experiments.run(trial).failing;
    if (sample && is_about_values(sample->kind())) samples.push_back(std::move(*sample));
  }
  return samples;
}

/// A kernel that takes a wrong step through a tensor with gaps reads their guards, and that fits no mistake. With one
/// more element in place of the gaps, it reads values.
std::string mistake_without_gaps(Experiments& experiments, const FailingTrial& shrunk) {
  const Edit close_gaps = [](Draft& draft) {
    for (std::optional<StridePattern>& pattern : draft.patterns.items) {
      if (pattern) std::ranges::fill(pattern->gaps, 0);
    }
  };
  if (!edited(shrunk.problem(), close_gaps)) return "";
  for (const SizeLever& lever : strategy_of(shrunk.problem().op).shrinking.levers(shrunk.problem())) {
    const std::optional<Case> variant = edited(shrunk.problem(), both(close_gaps, lever.to(lever.value + 1)));
    if (lever.is_step || !variant) continue;
    const std::optional<FailingTrial> failing = try_instead(experiments, shrunk, *variant).failing;
    if (!failing || !failing->failure().judge) continue;
    const std::vector<FailingTrial> samples = more_samples(experiments, *failing);
    if (samples.size() > 2) return matching_mistake(samples);
  }
  return "";
}

bool has_more_than_a_sum(const Case& problem) {
  return std::ranges::any_of(std::array{Attribute::steps, Attribute::quantization, Attribute::padding_mode},
                             [&](Attribute attribute) { return values_of(attribute, problem) > Numbers{0}; });
}

/// The wrong outputs of a case of one element all lie on one side of a bend, a tie or a bound, where many mistakes
/// come to the same. A larger case has right ones too. Each size grows alone, as the backend may refuse some.
std::vector<FailingTrial> grown_samples(Experiments& experiments, const FailingTrial& shrunk) {
  // Enough for some dozens of outputs, and still within a millisecond.
  constexpr double most_work = 2000;
  const Strategy& strategy = strategy_of(shrunk.problem().op);
  FailingTrial grown = shrunk;
  const auto grow = [&](const Edit& edit) {
    const std::optional<Case> next = edited(grown.problem(), edit);
    if (!next || work_of(*next) > most_work || rank_of(*next) != rank_of(shrunk.problem())) return;
    if (try_instead(experiments, shrunk, *next).failing) grown.trial.problem = *next;
  };
  for (const Growth& growth : strategy.explaining.growths(shrunk.problem())) grow(growth(2));
  for (size_t i = 0; i < strategy.shrinking.levers(grown.problem()).size(); ++i) {
    const SizeLever lever = strategy.shrinking.levers(grown.problem())[i];
    if (!lever.is_step && lever.value > 0) grow(lever.to(lever.value + 2));
  }
  // Sums of one sign would again all lie on one side.
  const bool has_one_sign = shrunk.failure().judge->probe() == Probe::same_sign;
  return more_samples(experiments, grown, has_one_sign ? std::optional(Probe::rounding) : std::nullopt);
}

void explain_values(Experiments& experiments, const FailingTrial& shrunk, const FailingTrial& original,
                    Diagnosis& diagnosis) {
  Finding& finding = diagnosis.finding;
  std::vector<FailingTrial> samples = more_samples(experiments, shrunk);
  const bool is_precision = shrunk.kind() == FindingKind::precision;
  if (is_precision && !samples.empty()) finding.effective_precision = effective_precision(samples);
  samples.push_back(shrunk);
  const bool is_extended = has_more_than_a_sum(shrunk.problem());
  if (is_extended) std::ranges::move(grown_samples(experiments, shrunk), std::back_inserter(samples));
  const size_t with_shrunk_steps = samples.size();
  // On a minimal case many mistakes come to the same. The first failure tells them apart.
  if (original.failure().judge && is_about_values(original.kind()) &&
      (is_precision || operation_count(original.problem()) <= most_sample_work))
    samples.push_back(original);
  if (is_precision) {
    diagnosis.redeclaration = explaining_redeclaration(samples);
    if (diagnosis.redeclaration != nullptr) finding.explained_by = diagnosis.redeclaration->json;
  }
  // One function for a similar one, or a wrong sum under a small scale, makes small errors too.
  const bool may_be_mistake = shrunk.kind() == FindingKind::wrong_result || (is_precision && is_extended);
  if (!may_be_mistake || samples.size() <= 2 || operation_count(shrunk.problem()) > most_sample_work) return;
  finding.looks_like = matching_mistake(samples);
  // A mistake that speaks of a step cannot be held against a first failure with other steps.
  const bool has_other_steps = values_of(Attribute::steps, shrunk.problem()) > Numbers{0} &&
                               shrunk.problem().epilogue() != original.problem().epilogue();
  if (finding.looks_like.empty() && has_other_steps)
    finding.looks_like = matching_mistake(std::span(samples).first(with_shrunk_steps));
  if (finding.looks_like.empty()) finding.looks_like = mistake_without_gaps(experiments, shrunk);
  // A mistake that gives every value is no matter of bits.
  if (!finding.looks_like.empty()) finding.effective_precision.clear();
}

/// A kernel that declares a rule of requantization is held to that, and not to the definition's.
Values wanted_under(Requantization rule, const Judge& judge) {
  Values want = judge.want();
  if (rule == Requantization::any || values_of(Attribute::quantization, judge.problem()) <= Numbers{0}) return want;
  const reference::Epilogue epilogue(judge.problem(), judge.inputs());
  for (int64_t i = 0; i < std::ssize(want); ++i) {
    const WideScalar sum = judge.sums().sums[i];
    want[i] += Scalar(epilogue.apply(i, sum, reference::requantizers_of(rule).front()) - epilogue.apply(i, sum));
  }
  return want;
}

void record(const FailingTrial& failing, Finding& finding) {
  const Failure& failure = failing.failure();
  finding.kind = failure.kind;
  finding.trial = stored_trial(failing);
  finding.route = failing.outcome.route;
  finding.message = failure.message;
  finding.backend_output = failure.backend_output;
  finding.site = failure.site;
  finding.where = error_places(failing);
  if (!failure.got.empty() && failure.got.size() <= most_shown_outputs) {
    finding.want = wanted_under(failing.outcome.algorithm.requantization, *failure.judge);
    finding.got = failure.got;
  }
  add_evidence(failing.outcome, finding);
}

struct Replayable {
  ShrunkFailure shrunk;
  Replays replays;
};

/// A trial with its own data stays as it is, unless it fails only with more rounds or after earlier calls.
Replayable replayable_as_given(Experiments& experiments, FailingTrial seen) {
  // If it came first on its worker, or brings its own history, the run was its replay.
  const bool was_replayed = seen.failure().history.count == 0 || !seen.trial.earlier_calls.empty();
  const Replays replays = was_replayed ? Replays{1, 1} : try_replay(experiments, seen);
  if (auto isolated = replays.always_failed() ? std::nullopt : isolate(experiments, seen)) {
    FailingTrial failing = isolated->failing;
    const Replays surer = try_replay(isolated->experiments, failing);
    if (surer.failures > 0) return {{std::move(*isolated), std::move(failing)}, surer};
  }
  return {{{experiments, seen}, seen}, replays};
}

/// Nothing if the failure cannot be brought back.
std::optional<Replayable> shrunk_and_replayable(Experiments& experiments, const FailingTrial& seen) {
  std::optional<ShortTimeout> timeout(std::in_place, experiments.trial_runner().backend(),
                                      seen.kind() == FindingKind::timeout);
  const std::optional<Reproduction> isolated = isolate(experiments, seen);
  if (!isolated) return std::nullopt;
  experiments.on_progress(isolated->failing);
  ShrunkFailure shrunk = shrink_failure(*isolated);
  // Only the full limit makes it a hang.
  timeout.reset();
  const Replays replays = make_replayable(shrunk, isolated->failing, seen);
  if (replays.failures == 0) return std::nullopt;
  experiments.on_progress(shrunk.pinned);
  return Replayable{std::move(shrunk), replays};
}

}  // namespace

Diagnosis explain_failure(ShrunkFailure shrunk, const FailingTrial& seen) {
  Experiments& experiments = shrunk.open.experiments;
  const FailingTrial& failing = shrunk.open.failing;
  Diagnosis diagnosis{.open_trial = failing.trial};
  Finding& finding = diagnosis.finding;
  finding.shrink_steps = shrunk.steps;
  // A record may fail only because its expected values are wrong, and then no experiment can fail.
  if (!failing.trial.expected) diagnosis.conditions = needed_conditions(experiments, failing, seen.problem());
  // The pinned failure is on ordinary data wherever that shows the fault too.
  const bool tells_most = failing.failure().judge && failing.failure().judge->probe() != Probe::saturated;
  const FailingTrial& in_full = tells_most ? failing : shrunk.pinned;
  if (in_full.failure().judge && is_about_values(in_full.kind())) explain_values(experiments, in_full, seen, diagnosis);
  if (is_about_values(failing.kind()) && !failing.trial.expected && !experiments.is_out_of_restarts()) {
    // Shrinking may have taken away a bias that the plan keeps as well.
    std::string stale = stale_weights_text(experiments.trial_runner(), std::array{failing.trial, seen.trial});
    if (!stale.empty()) finding.looks_like = std::move(stale);
  }
  for (const Condition& condition : diagnosis.conditions) finding.needs.push_back(condition.text());
  std::ranges::move(needed_circumstances(experiments, shrunk.pinned), std::back_inserter(finding.needs));
  if (shrunk.open.needs_fresh_worker) finding.needs.emplace_back(circumstance::fresh_worker);
  record(shrunk.pinned, finding);
  return diagnosis;
}

Diagnosis undiagnosed(const FailingTrial& seen, int64_t index) {
  Diagnosis diagnosis{.finding = {.original = seen.problem(), .found_at = index, .occurrences = 0},
                      .open_trial = seen.trial};
  record(seen, diagnosis.finding);
  return diagnosis;
}

Diagnosis unfinished(const FailingTrial& lead, const FailingTrial& seen, std::string_view why, Replays replays) {
  Diagnosis diagnosis = undiagnosed(lead, 0);
  Finding& finding = diagnosis.finding;
  finding.original = seen.problem();
  finding.was_cut_short = true;
  finding.message += why;
  note_replays(replays, finding);
  return diagnosis;
}

Diagnosis diagnose(Experiments& experiments, const FailingTrial& seen, bool as_given) {
  Backend& backend = experiments.trial_runner().backend();
  experiments.second_try = with_end_kept_on_boundary(seen.failure());
  Diagnosis diagnosis{.recurs = false};
  Finding& finding = diagnosis.finding;
  if (std::optional<Replayable> found =
          as_given ? replayable_as_given(experiments, seen) : shrunk_and_replayable(experiments, seen)) {
    const ShortTimeout timeout(backend, seen.kind() == FindingKind::timeout);
    diagnosis = explain_failure(std::move(found->shrunk), seen);
    note_replays(found->replays, finding);
    finding.was_cut_short = experiments.was_cut_short();
    if (finding.was_cut_short)
      finding.message += " (shrinking was cut short, as its fresh workers took too long; it may have more needs)";
  } else {
    record(seen, finding);
    finding.unsure_replays = Replays{.tries = 1};
    finding.message += experiments.was_cut_short()
                           ? " (seen once: a fresh worker did not bring it back, and restarts took too long to try all "
                             "of the calls before it)"
                           : " (seen once: neither a fresh worker nor the same calls again brought it back)";
  }
  finding.original = seen.problem();
  finding.original_where = error_places(seen);
  diagnosis.time_restarting = experiments.time_restarting();
  backend.refresh_worker();
  return diagnosis;
}

}  // namespace kerncheck
