#include "properties/run/earlier_failures.hpp"

namespace kerncheck {
namespace {

/// A fault that is very rare must not make one shard of many take as long as the whole run.
constexpr double most_shares_looked_at = 4;
constexpr double slots_always_affordable = 5000;

}  // namespace

LookBack::LookBack(const CaseSource& source, Triage& triage, SlotRange own, std::function<bool()> is_out_of_time)
    : source_(source),
      triage_(triage),
      own_(own),
      is_out_of_time_(std::move(is_out_of_time)),
      budget_(std::max(slots_always_affordable,
                       most_shares_looked_at * static_cast<double>(own.end) / static_cast<double>(own.step))) {}

Triage::Hindsight LookBack::advance(TrialRunner& trial_runner, Op op, int64_t end) {
  const size_t diagnoses = triage_.diagnosis_count();
  for (int64_t& slot = next_[op]; slot < end;) {
    if (!take_in(trial_runner, op, slot)) {
      budget_ = -1;
      return Triage::Hindsight::given_up;
    }
    ++slot;
    if (triage_.diagnosis_count() != diagnoses) return Triage::Hindsight::new_diagnosis;
  }
  return Triage::Hindsight::complete;
}

bool LookBack::take_in(TrialRunner& trial_runner, Op op, int64_t slot) {
  if (budget_ < 0 || is_out_of_time_()) return false;
  if (slot == std::ssize(glances_)) {
    const bool is_own = slot % own_.step == own_.first;
    const CaseSource::Glance glance = is_own ? CaseSource::Glance{} : source_.glance(trial_runner, slot);
    if (glance.hung) return false;
    glances_.push_back(glance);
    if (!is_own) --budget_;
  }
  if (glances_[slot].op != op && glances_[slot].twin_op != op) return true;
  SlotRun foreign = source_.run(trial_runner, slot);
  for (TrialRun& run : foreign.runs) {
    for (Outcome& outcome : run.outcomes) {
      if (outcome.refusal || !outcome.failure) continue;
      if (outcome.failure->kind == FindingKind::timeout) return false;
      // The other op has its own place in the slots.
      if (run.trial.problem.op != op) continue;
      triage_.add({run.trial, std::move(outcome)}, {trial_runner, foreign.index, foreign.as_given, false});
    }
  }
  return true;
}

}  // namespace kerncheck
