#include "hunt/bisect/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "properties/diagnose/circumstance.hpp"
#include "properties/diagnose/hypotheses.hpp"

namespace kerncheck {
namespace {

/// On a fresh worker, as a finding was made. An older commit may not have the trial's algorithm yet.
Outcome outcome_of(TrialRunner& trial_runner, Trial trial, bool is_fresh = true) {
  if (is_fresh) trial_runner.backend().refresh_worker();
  return trial_runner.examine_stored(std::move(trial)).outcomes.front();
}

bool holds_up(const Outcome& outcome) { return !outcome.failure && !outcome.refusal; }

std::string outcome_text(const Outcome& outcome) {
  if (holds_up(outcome)) return "the case passes";
  const std::string text = outcome.failure
                               ? fmt::format("{}: {}", name_of(outcome.failure->kind), outcome.failure->message)
                               : "the case is unsupported: " + outcome.refusal.value_or("");
  return text.substr(0, text.find('\n'));
}

/// A message's first line without its addresses, line numbers and values, which change from commit to commit.
std::string gist_of(const Failure& failure) {
  static const std::regex number("0x[0-9a-f]+|-?[0-9][-+.0-9ei]*");
  constexpr size_t longest = 500;
  return std::regex_replace(failure.message.substr(0, std::min(longest, failure.message.find('\n'))), number, "#");
}

bool has_values(const Outcome& outcome) {
  return outcome.failure && outcome.failure->kind == FindingKind::wrong_result && !outcome.failure->got.empty();
}

/// But for rounding.
bool gives(const Trial& trial, const Outcome& outcome, const Values& values) {
  return has_values(outcome) && outcome.failure->got.size() == values.size() && could_be({trial, outcome}, values);
}

std::vector<Trial> controls_of(TrialRunner& trial_runner, const StoredFinding& finding) {
  std::vector<Trial> controls;
  for (const Condition& need : conditions_among(finding.needs)) {
    const std::vector<Case> cases = need.cases_without(finding.trial.problem);
    if (cases.empty()) continue;
    Trial control = with_open_data(finding.trial, cases.front());
    if (holds_up(outcome_of(trial_runner, control, false))) controls.push_back(std::move(control));
  }
  return controls;
}

}  // namespace

Fingerprint::RecordedRun::RecordedRun(TrialRunner& trial_runner, Trial to_run)
    : trial(std::move(to_run)), outcome(outcome_of(trial_runner, trial)) {
  // An intermittent fault may be wrong in the same way twice, and then in another.
  if (has_values(outcome) && trial.rounds == 1 && !trial.concurrent)
    repeats = gives(trial, outcome_of(trial_runner, trial), outcome.failure->got);
}

bool Fingerprint::RecordedRun::matches(const Outcome& other) const {
  if (!outcome.failure) return outcome.refusal && other.refusal;
  if (!other.failure || other.failure->kind != outcome.failure->kind) return false;
  if (repeats) return gives(trial, other, outcome.failure->got);
  switch (outcome.failure->kind) {
    case FindingKind::unwritten_output: return other.failure->wrong == outcome.failure->wrong;
    case FindingKind::input_modified:
    case FindingKind::out_of_bounds:
    case FindingKind::error:
    case FindingKind::crash: return gist_of(*other.failure) == gist_of(*outcome.failure);
    default: return true;
  }
}

std::optional<Fingerprint> Fingerprint::take(TrialRunner& trial_runner, const StoredFinding& finding) {
  const RecordedRun own(trial_runner, finding.trial);
  if (!own.outcome.failure) return std::nullopt;
  Fingerprint print;
  print.runs_.push_back(own);
  if (own.repeats) {
    Trial rounding = with_open_data(finding.trial, finding.trial.problem);
    rounding.probe = Probe::rounding;
    RecordedRun second(trial_runner, rounding);
    if (second.repeats) print.runs_.push_back(std::move(second));
  } else {
    print.controls_ = controls_of(trial_runner, finding);
  }
  if (own.repeats && finding.original != finding.trial.problem && finding.trial.earlier_calls.empty()) {
    RecordedRun original(trial_runner, with_open_data(finding.trial, finding.original));
    if (original.repeats) print.original_ = std::move(original);
  }
  return print;
}

bool Fingerprint::agrees_with(const StoredFinding& recorded) const {
  const RecordedRun& own = runs_.front();
  if (!recorded.is_diagnosed) return true;
  if (!may_sharpen_to(recorded.kind, own.outcome.failure->kind)) return false;
  const bool is_comparable = own.repeats && recorded.kind == FindingKind::wrong_result && !recorded.got.empty() &&
                             recorded.trial.probe && recorded.trial.problem == own.trial.problem;
  return !is_comparable || gives(own.trial, own.outcome, recorded.got);
}

std::string Fingerprint::description() const { return outcome_text(runs_.front().outcome); }

bool Fingerprint::is_present(TrialRunner& trial_runner, const Outcome& first) const {
  const auto shows = [&](const RecordedRun& run) { return run.matches(outcome_of(trial_runner, run.trial)); };
  // With no values to go by, a commit that crashes on everything would look the same.
  const auto fails_alike = [&](const Trial& control) {
    const Outcome outcome = outcome_of(trial_runner, control, false);
    return outcome.failure && outcome.failure->kind == first.failure->kind;
  };
  return runs_.front().matches(first) && std::all_of(runs_.begin() + 1, runs_.end(), shows) &&
         std::ranges::none_of(controls_, fails_alike);
}

Observation Fingerprint::learn_absence(TrialRunner& trial_runner) {
  const RecordedRun own(trial_runner, runs_.front().trial);
  if (original_ && outcome_of(trial_runner, original_->trial).failure) original_.reset();
  if (is_present(trial_runner, own.outcome)) return {CommitVerdict::bad, outcome_text(own.outcome)};
  if (holds_up(own.outcome)) return {CommitVerdict::good, outcome_text(own.outcome)};
  // A failure with no values says nothing of what the kernel would have computed.
  if (own.outcome.failure && !own.repeats)
    return {CommitVerdict::skip, "the case fails in another way: " + outcome_text(own.outcome)};
  // Its values on the finding's own few numbers may be the fault's by chance.
  at_good_end_ = own.repeats ? RecordedRun(trial_runner, runs_.back().trial) : own;
  return {CommitVerdict::good, (own.repeats ? "the case fails in another way: " : "") + outcome_text(own.outcome)};
}

Observation Fingerprint::compare(TrialRunner& trial_runner) const {
  const Outcome first = outcome_of(trial_runner, runs_.front().trial);
  if (holds_up(first)) return {CommitVerdict::good, outcome_text(first)};
  if (is_present(trial_runner, first)) return {CommitVerdict::bad, outcome_text(first)};
  if (at_good_end_ && at_good_end_->matches(outcome_of(trial_runner, at_good_end_->trial)))
    return {CommitVerdict::good, "as at the good end, " + outcome_text(first)};
  if (original_) {
    const Outcome larger = outcome_of(trial_runner, original_->trial);
    if (holds_up(larger)) return {CommitVerdict::good, "the case that it was first seen on passes"};
    if (original_->matches(larger))
      return {CommitVerdict::bad, "on the case that it was first seen on, " + outcome_text(larger)};
  }
  return {CommitVerdict::skip, (first.failure ? "the case fails in another way: " : "") + outcome_text(first)};
}

Observation Fingerprint::any_failure(TrialRunner& trial_runner) const {
  const Outcome outcome = outcome_of(trial_runner, runs_.front().trial);
  return {outcome.failure ? CommitVerdict::bad : CommitVerdict::good, outcome_text(outcome)};
}

}  // namespace kerncheck
