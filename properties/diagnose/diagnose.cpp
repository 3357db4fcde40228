#include "properties/diagnose/diagnose.hpp"

#include "ops/geometry.hpp"
#include "properties/diagnose/error_places.hpp"
#include "properties/diagnose/hypotheses.hpp"
#include "properties/diagnose/isolate.hpp"
#include "properties/diagnose/shrink.hpp"
#include "properties/known/circumstance.hpp"

namespace kerncheck {
namespace {

/// Outputs with more values than this are left out of a finding.
constexpr size_t most_shown_outputs = 256;
/// Each hypothesis costs a run of the reference on each sample.
constexpr double most_sample_work = 2e5;

/// While a hang is being shrunk, waits only many times as long as any answer has taken.
class Impatience {
 public:
  Impatience(Backend& backend, bool is_on) : backend_(backend), full_(backend.timeout()) {
    if (is_on) backend.set_timeout(std::min(full_, std::max(Seconds(0.05), 2 * backend.slowest_call())));
  }
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience() { backend_.set_timeout(full_); }

 private:
  Backend& backend_;
  Seconds full_;
};

/// More wrong outputs of the same case on full-mantissa data, which no mistake matches by chance.
std::vector<Evidence> more_samples(Laboratory& laboratory, const Evidence& evidence) {
  const size_t wanted = evidence.kind() == FindingKind::precision ? 16 : 3;
  std::vector<Evidence> samples;
  if (operation_count(evidence.problem()) > most_sample_work || !evidence.trial.earlier_calls.empty()) return samples;
  Trial trial = evidence.trial;
  trial.inputs.reset();
  trial.expected.reset();
  trial.probe = evidence.failure().judge->probe() == Probe::same_sign ? Probe::same_sign : Probe::rounding;
  for (size_t tries = 0; tries < 2 * wanted && samples.size() < wanted; ++tries, ++trial.data_seed) {
    std::optional<Evidence> sample = laboratory.run(trial).evidence;
    if (sample && is_about_values(sample->kind())) samples.push_back(std::move(*sample));
  }
  return samples;
}

void explain_values(Laboratory& laboratory, const Evidence& shrunk, const Evidence& original, Diagnosis& diagnosis) {
  std::vector<Evidence> samples = more_samples(laboratory, shrunk);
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
void drop_needless_rivals(Laboratory& laboratory, Evidence& evidence) {
  if (!evidence.trial.concurrent) return;
  Trial alone = evidence.trial;
  alone.concurrent = false;
  if (std::optional<Evidence> found = laboratory.run(alone).evidence) {
    evidence = std::move(*found);
  } else {
    evidence.trial.rounds = rounds_for_intermittent;
  }
}

/// A gross error may be small on one set of data by chance.
void look_for_gross_error(Laboratory& laboratory, Evidence& evidence) {
  constexpr int tries = 8;
  Trial trial = evidence.trial;
  for (int i = 0; i < tries && evidence.kind() == FindingKind::precision && evidence.failure().judge; ++i) {
    ++trial.data_seed;
    std::optional<Evidence> found = laboratory.run(trial).evidence;
    if (found && found->kind() == FindingKind::wrong_result) evidence = std::move(*found);
  }
}

bool passes_on_other_data(Laboratory& laboratory, const Evidence& evidence) {
  // Small cases are where luck counts, and where trying costs nothing.
  if (operation_count(evidence.problem()) > most_sample_work) return false;
  if (evidence.kind() == FindingKind::nondeterministic) return true;
  constexpr int tries = 24;
  Trial trial = evidence.trial;
  for (int i = 0; i < tries && is_about_values(evidence.kind()); ++i) {
    ++trial.data_seed;
    const std::optional<Evidence> found = laboratory.run(trial).evidence;
    if (!found || found->kind() != evidence.kind()) return true;
  }
  return false;
}

/// Shrinks on one worker, which is quick; and again on fresh ones if state left by the experiments misled it.
int64_t shrink_soundly(Laboratory& laboratory, Evidence& evidence) {
  const Evidence isolated = evidence;
  int64_t steps = shrink_case(laboratory, evidence);
  if (!evidence.trial.earlier_calls.empty() || laboratory.isolates) return steps;
  laboratory.needs_luck = passes_on_other_data(laboratory, evidence);
  if (laboratory.needs_luck) steps += shrink_case(laboratory, evidence);
  if (laboratory.run_on_fresh_worker(evidence.trial)) return steps;
  evidence = isolated;
  laboratory.isolates = true;
  return shrink_case(laboratory, evidence);
}

void record(const Evidence& evidence, Finding& finding) {
  const Failure& failure = evidence.failure();
  finding.kind = failure.kind;
  finding.trial = evidence.trial;
  if (!evidence.outcome.algorithm.name.empty()) finding.trial.algorithm = evidence.outcome.algorithm.name;
  for (Trial& call : finding.trial.earlier_calls) {
    if (call.problem == evidence.problem()) call.algorithm = finding.trial.algorithm;
  }
  finding.route = evidence.outcome.route;
  finding.message = failure.message;
  finding.backend_output = failure.backend_output;
  finding.where = error_places(evidence);
  if (failure.got.empty() || failure.got.size() > most_shown_outputs) return;
  finding.want = failure.judge->want();
  finding.got = failure.got;
}

}  // namespace

Diagnosis diagnose(Laboratory& laboratory, const Evidence& seen, bool as_given) {
  Backend& backend = laboratory.examiner().backend();
  Diagnosis diagnosis;
  Finding& finding = diagnosis.finding;
  finding.original = seen.problem();
  finding.original_where = error_places(seen);
  Evidence evidence = seen;
  {
    const Impatience impatience(backend, seen.kind() == FindingKind::timeout);
    if (!as_given) {
      // A twin runs on one probe, but the experiments use them all.
      evidence.trial.probe.reset();
      std::optional<Evidence> isolated = isolate(laboratory, evidence);
      diagnosis.recurs = isolated.has_value();
      evidence = std::move(isolated).value_or(seen);
    }
    if (!diagnosis.recurs) {
      record(seen, finding);
      finding.message += " (seen once: neither a fresh worker nor the same calls again brought it back)";
      return diagnosis;
    }
    const bool needs_fresh_worker = laboratory.isolates;
    if (!as_given) {
      drop_needless_rivals(laboratory, evidence);
      look_for_gross_error(laboratory, evidence);
      finding.shrink_steps = shrink_soundly(laboratory, evidence);
      // A fault of any long sum would otherwise shrink to another case for each way of making one.
      if (auto gathered = with_sum_gathered(laboratory, evidence);
          gathered && gathered->problem() != evidence.problem()) {
        evidence = std::move(*gathered);
        finding.shrink_steps += 1 + shrink_soundly(laboratory, evidence);
      }
    }
    diagnosis.open_trial = evidence.trial;
    // A record may fail only because its expected values are wrong, and then no experiment can fail.
    if (!evidence.trial.expected) diagnosis.conditions = needed_conditions(laboratory, evidence);
    if (evidence.failure().judge && is_about_values(evidence.kind()))
      explain_values(laboratory, evidence, seen, diagnosis);
    if (!as_given) shrink_data(laboratory, evidence);
    for (const Condition& condition : diagnosis.conditions) finding.needs.push_back(condition.text());
    std::ranges::move(needed_circumstances(laboratory, evidence), std::back_inserter(finding.needs));
    if (needs_fresh_worker) finding.needs.emplace_back(circumstance::fresh_worker);
  }
  laboratory.isolates = false;
  laboratory.needs_luck = false;
  if (evidence.kind() == FindingKind::timeout && !as_given) {
    // Only the full limit makes it a hang.
    std::optional<Evidence> confirmed = laboratory.run_on_fresh_worker(evidence.trial);
    if (!confirmed) confirmed = laboratory.run_on_fresh_worker(seen.trial);
    diagnosis.recurs = confirmed.has_value();
    evidence = std::move(confirmed).value_or(seen);
  }
  record(evidence, finding);
  backend.refresh_worker();
  return diagnosis;
}

}  // namespace kerncheck
