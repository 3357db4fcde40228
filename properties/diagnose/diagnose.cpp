#include "properties/diagnose/diagnose.hpp"

#include "ops/geometry.hpp"
#include "properties/diagnose/error_places.hpp"
#include "properties/diagnose/hypotheses.hpp"
#include "properties/diagnose/isolate.hpp"
#include "properties/diagnose/shrink.hpp"
#include "properties/evidence.hpp"
#include "properties/known/circumstance.hpp"

namespace kerncheck {
namespace {

/// Outputs with more values than this are left out of a finding.
constexpr size_t most_shown_outputs = 256;
/// Each hypothesis costs a run of the reference on each sample.
constexpr double most_sample_work = 2e5;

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
std::vector<FailingTrial> more_samples(Experiments& experiments, const FailingTrial& failing) {
  const size_t wanted = failing.kind() == FindingKind::precision ? 16 : 3;
  std::vector<FailingTrial> samples;
  if (operation_count(failing.problem()) > most_sample_work || !failing.trial.earlier_calls.empty()) return samples;
  Trial trial = failing.trial;
  trial.inputs.reset();
  trial.expected.reset();
  trial.probe = failing.failure().judge->probe() == Probe::same_sign ? Probe::same_sign : Probe::rounding;
  for (size_t tries = 0; tries < 2 * wanted && samples.size() < wanted; ++tries, ++trial.data_seed) {
    std::optional<FailingTrial> sample = experiments.run(trial).failing;
    if (sample && is_about_values(sample->kind())) samples.push_back(std::move(*sample));
  }
  return samples;
}

void explain_values(Experiments& experiments, const FailingTrial& shrunk, const FailingTrial& original,
                    Diagnosis& diagnosis) {
  std::vector<FailingTrial> samples = more_samples(experiments, shrunk);
  const bool is_precision = shrunk.kind() == FindingKind::precision;
  if (is_precision && !samples.empty()) diagnosis.finding.effective_precision = effective_precision(samples);
  samples.push_back(shrunk);
  // On a minimal case many mistakes come to the same. The first failure tells them apart.
  if (original.failure().judge && is_about_values(original.kind()) &&
      (is_precision || operation_count(original.problem()) <= most_sample_work))
    samples.push_back(original);
  if (is_precision) {
    diagnosis.redeclaration = explaining_redeclaration(samples);
    if (diagnosis.redeclaration != nullptr) diagnosis.finding.explained_by = diagnosis.redeclaration->json;
  } else if (shrunk.kind() == FindingKind::wrong_result && samples.size() > 2 &&
             operation_count(shrunk.problem()) <= most_sample_work) {
    diagnosis.finding.looks_like = matching_mistake(samples);
  }
}

/// A fault seen under concurrent callers may have nothing to do with them.
void drop_needless_rivals(Experiments& experiments, FailingTrial& failing) {
  if (!failing.trial.concurrent) return;
  Trial alone = failing.trial;
  alone.concurrent = false;
  if (std::optional<FailingTrial> found = experiments.run_regardless(alone).failing) {
    failing = std::move(*found);
  } else {
    failing.trial.rounds = rounds_for_intermittent;
  }
}

/// A gross error may be small on one set of data by chance.
void look_for_gross_error(Experiments& experiments, FailingTrial& failing) {
  constexpr int tries = 8;
  Trial trial = failing.trial;
  for (int i = 0; i < tries && failing.kind() == FindingKind::precision && failing.failure().judge; ++i) {
    ++trial.data_seed;
    std::optional<FailingTrial> found = experiments.run(trial).failing;
    if (found && found->kind() == FindingKind::wrong_result) failing = std::move(*found);
  }
}

bool passes_on_other_data(Experiments& experiments, const FailingTrial& failing) {
  // Small cases are where luck counts, and where trying costs nothing.
  if (operation_count(failing.problem()) > most_sample_work) return false;
  if (failing.kind() == FindingKind::nondeterministic) return true;
  constexpr int tries = 24;
  Trial trial = failing.trial;
  for (int i = 0; i < tries && is_about_values(failing.kind()); ++i) {
    ++trial.data_seed;
    const std::optional<FailingTrial> found = experiments.run(trial).failing;
    if (!found || found->kind() != failing.kind()) return true;
  }
  return false;
}

/// Shrinks on one worker, which is quick; and again on fresh ones if state left by the experiments misled it.
int64_t shrink_soundly(Experiments& experiments, FailingTrial& failing) {
  const FailingTrial isolated = failing;
  int64_t steps = shrink_case(experiments, failing);
  if (!failing.trial.earlier_calls.empty() || experiments.isolates) return steps;
  experiments.needs_luck = passes_on_other_data(experiments, failing);
  if (experiments.needs_luck) steps += shrink_case(experiments, failing);
  if (experiments.run_on_fresh_worker(failing.trial)) return steps;
  failing = isolated;
  experiments.isolates = true;
  return shrink_case(experiments, failing);
}

void record(const FailingTrial& failing, Finding& finding) {
  const Failure& failure = failing.failure();
  finding.kind = failure.kind;
  finding.trial = failing.trial;
  if (!failing.outcome.algorithm.name.empty()) finding.trial.algorithm = failing.outcome.algorithm.name;
  for (Trial& call : finding.trial.earlier_calls) {
    if (call.problem == failing.problem()) call.algorithm = finding.trial.algorithm;
  }
  finding.route = failing.outcome.route;
  finding.message = failure.message;
  finding.backend_output = failure.backend_output;
  finding.where = error_places(failing);
  if (!failure.got.empty() && failure.got.size() <= most_shown_outputs) {
    finding.want = failure.judge->want();
    finding.got = failure.got;
  }
  add_evidence(failing.outcome, finding);
}

}  // namespace

Diagnosis undiagnosed(const FailingTrial& seen) {
  Diagnosis diagnosis{.finding = {.original = seen.problem()}, .open_trial = seen.trial};
  record(seen, diagnosis.finding);
  return diagnosis;
}

Diagnosis diagnose(Experiments& experiments, const FailingTrial& seen, bool as_given) {
  Backend& backend = experiments.trial_runner().backend();
  Diagnosis diagnosis;
  Finding& finding = diagnosis.finding;
  finding.original = seen.problem();
  finding.original_where = error_places(seen);
  FailingTrial failing = seen;
  {
    const ShortTimeout short_timeout(backend, seen.kind() == FindingKind::timeout);
    if (!as_given) {
      // A twin runs on one probe, but the experiments use them all.
      failing.trial.probe.reset();
      std::optional<FailingTrial> isolated = isolate(experiments, failing);
      diagnosis.recurs = isolated.has_value();
      failing = std::move(isolated).value_or(seen);
    }
    if (!diagnosis.recurs) {
      record(seen, finding);
      finding.message += experiments.was_cut_short()
                             ? " (seen once: a fresh worker did not bring it back, and restarts took too long to try "
                               "all of the calls before it)"
                             : " (seen once: neither a fresh worker nor the same calls again brought it back)";
      return diagnosis;
    }
    const bool needs_fresh_worker = experiments.isolates;
    if (!as_given) {
      drop_needless_rivals(experiments, failing);
      look_for_gross_error(experiments, failing);
      finding.shrink_steps = shrink_soundly(experiments, failing);
      // A fault of any long sum would otherwise shrink to another case for each way of making one.
      if (auto gathered = with_sum_gathered(experiments, failing);
          gathered && gathered->problem() != failing.problem()) {
        failing = std::move(*gathered);
        finding.shrink_steps += 1 + shrink_soundly(experiments, failing);
      }
    }
    diagnosis.open_trial = failing.trial;
    // A record may fail only because its expected values are wrong, and then no experiment can fail.
    if (!failing.trial.expected) diagnosis.conditions = needed_conditions(experiments, failing);
    if (failing.failure().judge && is_about_values(failing.kind()))
      explain_values(experiments, failing, seen, diagnosis);
    if (!as_given) shrink_data(experiments, failing);
    for (const Condition& condition : diagnosis.conditions) finding.needs.push_back(condition.text());
    std::ranges::move(needed_circumstances(experiments, failing), std::back_inserter(finding.needs));
    if (needs_fresh_worker) finding.needs.emplace_back(circumstance::fresh_worker);
  }
  experiments.isolates = false;
  experiments.needs_luck = false;
  if (failing.kind() == FindingKind::timeout && !as_given) {
    // Only the full limit makes it a hang.
    std::optional<FailingTrial> confirmed = experiments.run_on_fresh_worker(failing.trial);
    if (!confirmed) confirmed = experiments.run_on_fresh_worker(seen.trial);
    diagnosis.recurs = confirmed.has_value();
    failing = std::move(confirmed).value_or(seen);
  }
  record(failing, finding);
  diagnosis.was_cut_short = experiments.was_cut_short();
  if (diagnosis.was_cut_short)
    finding.message += " (shrinking was cut short, as restarting the worker took too long; it may have more needs)";
  backend.refresh_worker();
  return diagnosis;
}

}  // namespace kerncheck
